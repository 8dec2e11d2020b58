// Helpers for tests of batches.
import { spawnSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { ScriptedReply } from '@orca/probes/simulator';
import type { BatchSummary } from '@orca/protocol';
import { fleet } from './background.ts';
import { type WorldOptions, write } from './harness.ts';

/** Every name that a file `uses` must be one that `names` has. */
const CHECK =
  'for name in $(cat *.uses 2>/dev/null); do grep -qx $name names || { echo "no such name: $name"; exit 1; }; done';
export const FILES = {
  'check.sh': CHECK,
  names: 'total\n',
  log: 'start\n',
  'test/a.test.js': 'test("a", () => {});\n',
};

type Replies = Record<string, (ScriptedReply | (() => Promise<ScriptedReply>))[]>;

/** A task's prompt is "Do NAME." Unless `replies` says otherwise, it writes NAME.txt. */
export async function batches(replies: Replies, options: WorldOptions = {}) {
  const play = (prompt: string, step: number) => {
    const name = /^Do (\S+)\./m.exec(prompt)?.[1] ?? '';
    const reply = (replies[name] ?? [write(`${name}.txt`, name)])[step];
    return typeof reply === 'function' ? reply() : reply;
  };
  const w = await fleet(play, { git: true, files: FILES, ...options });
  const summary = async (id: string): Promise<BatchSummary> => JSON.parse(await w.ok(['ps', id, '--json']));
  return {
    ...w,
    summary,
    states: async (id: string) => Object.fromEntries((await summary(id)).tasks.map(({ name, state }) => [name, state])),
    /** Whether `command` passes in a fresh clone of the batch's branch. */
    async passesInClone(id: string, command: string) {
      const clone = mkdtempSync(join(w.root, 'clone-'));
      w.git('clone', '-q', '--no-local', '--branch', (await summary(id)).branch, '.', clone);
      return spawnSync('sh', ['-ec', command], { cwd: clone, env: w.env }).status === 0;
    },
    /** `tasks` are as in "b after a", with any more of a task's first lines below that. */
    async batch(tasks: string[], flags: string[] = []) {
      const sections = tasks.map((task) => {
        const [first = '', ...lines] = task.split('\n');
        const [name, after = ''] = first.split(' after ');
        return [`## ${name}`, `after: ${after}`, ...lines, `Do ${name}.\n`].join('\n');
      });
      w.put('../backlog.md', sections.join('\n'));
      return (
        await w.ok(['batch', '../backlog.md', '--verifier', 'sh check.sh', '--mode', 'full-auto', ...flags])
      ).trim();
    },
  };
}
