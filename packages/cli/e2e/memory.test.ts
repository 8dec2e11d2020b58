import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { like, play, results } from './guards.ts';
import { call, type World, world } from './harness.ts';

const remember = (text: string) => call('remember', { text });
const system = (w: World) => w.simulator.requests.at(-1)?.body.messages[0]?.content as string;
const fileOf = (w: World) => join(w.home, 'runtime/memory', readdirSync(join(w.home, 'runtime/memory'))[0] ?? '');

it('is shown in the outcome, and read by new sessions on that project only', async () => {
  const w = await world(play(remember('Use\npnpm.'), remember('Use pnpm.')), {
    git: true,
    files: { 'sub/a': '', '../other/a': '' },
    appendOnly: false,
  });
  const { stderr } = await w.orca(['exec', 'go']);
  expect(stderr.match(/remembered: Use pnpm\./g)).toHaveLength(1);
  expect(system(w)).not.toContain('pnpm');
  expect(w.read(fileOf(w))).toBe('- Use pnpm.\n');

  const id = (await w.orca(['spawn', 'go', '--cwd', 'sub'])).stdout.trim();
  await w.orca(['wait', id]);
  expect(system(w)).toContain('- Use pnpm.');
  await w.exec(['go', '--cwd', '../other']);
  expect(system(w)).not.toContain('pnpm');

  w.put(join(w.home, 'config.toml'), 'memory = false');
  await w.exec(['go']);
  expect(JSON.stringify(w.simulator.requests.at(-1)?.body)).not.toMatch(/pnpm|"remember"/);
});

it.each([
  ['suggest', 3],
  ['plan', 0],
])('is not changed unasked in %s', async (mode, code) => {
  const w = await world(play(remember('Use pnpm.')));
  expect((await w.exec(['go', '--mode', mode])).code).toBe(code);
  expect(w.exists(join(w.home, 'runtime/memory'))).toBe(false);
});

it('is not changed by a child, whose outcome the user does not see', async () => {
  const w = await world(play(call('delegate_task', { task: 'Note it' }), remember('Use pnpm.')), { appendOnly: false });
  expect(results(await w.exec(['go']))).toEqual([like(/no tool named "remember"/)]);
  expect(w.exists(join(w.home, 'runtime/memory'))).toBe(false);
});
