// The demo's repository, with one real bug, and the replies that stand in for the model.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ScriptedReply } from '@orca/probes/simulator';

const FILES = {
  'package.json': '{ "name": "shop", "type": "module", "scripts": { "test": "node --test" } }\n',
  'cart.js': `export function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}
`,
  'cart.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from './cart.js';

test('counts every unit of an item', () => {
  assert.equal(total([{ price: 3, quantity: 2 }, { price: 4, quantity: 1 }]), 10);
});
`,
};

/** `mended` leaves the bug out, since a batch starts only from a commit that passes. */
export function createShop(folder: string, { mended = false, more = {} as Record<string, string> } = {}): void {
  mkdirSync(folder);
  for (const [name, text] of Object.entries({ ...FILES, ...more }))
    writeFileSync(join(folder, name), mended ? text.replace('item.price', 'item.price * item.quantity') : text);
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  const steps = [
    ['init', '--quiet', '--initial-branch=main'],
    ['config', 'user.name', 'Orca demo'],
    ['config', 'user.email', 'demo@example.invalid'],
    ['add', '.'],
    ['commit', '--quiet', '--message=Add the cart'],
  ];
  for (const args of steps) execFileSync('git', args, { cwd: folder, env });
}

const STEPS = ['Reproduce the failure', 'Fix total()', 'Run the tests again'];

function plan(done: number): object {
  return {
    plan: STEPS.map((step, at) => ({
      step,
      status: at < done ? 'completed' : at === done ? 'in_progress' : 'pending',
    })),
  };
}

export const FIX_THE_TEST = {
  prompt: 'Fix the failing test',
  verifier: 'node --test',
  replies: [
    {
      reasoning: 'I should see the failure for myself before changing anything.',
      calls: [
        // Flags in place of `status`, as DeepSeek has been seen to write them.
        {
          name: 'update_plan',
          arguments: { plan: STEPS.map((step, at) => ({ step, [at ? 'pending' : 'in_progress']: true })) },
        },
        { name: 'bash', arguments: { command: 'node --test' } },
      ],
    },
    {
      reasoning: 'It expects 10 and gets 7, so a quantity is being ignored somewhere.',
      calls: [
        { name: 'read_file', arguments: { file_path: 'cart.js' } },
        { name: 'read_file', arguments: { path: 'cart.test.js' } },
      ],
    },
    {
      text: '`total` adds each price once, whatever the quantity.',
      calls: [
        {
          name: 'edit_file',
          arguments: {
            path: 'cart.js',
            old_string: 'sum + item.price',
            new_string: 'sum + item.price * item.quantity',
          },
        },
        { name: 'bash', arguments: { command: 'node --test' } },
        { name: 'update_plan', arguments: plan(3) },
      ],
    },
    {
      text: '`total()` in `cart.js` ignored quantities. It now multiplies each price by its quantity, and the test passes.',
    },
  ] satisfies ScriptedReply[],
};
