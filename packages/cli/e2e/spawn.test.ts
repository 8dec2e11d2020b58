import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { fleet } from './background.ts';
import { like } from './guards.ts';
import { BIN, type Result, until } from './harness.ts';

const TASKS = Array.from({ length: 12 }, (_, at) => `Job ${at}`);
const start = () => fleet(() => undefined, { files: { a: '' }, git: true });
type Fleet = Awaited<ReturnType<typeof start>>;

function listing(w: Fleet, folder: string): string[] {
  const path = join(w.home, 'runtime', folder);
  return existsSync(path) ? readdirSync(path) : [];
}

/** Every task that is a session or is named, and every id that is not both printed and listed. */
async function account(w: Fleet, { stdout, stderr }: Omit<Result, 'code'>) {
  const sessions = await w.ps();
  const named = [...stderr.matchAll(/^Not started: task \d+, (.*)$/gm)].map(([, task]) => task);
  const kept = [
    stdout,
    w.git('for-each-ref'),
    ...['worktrees', 'sessions', 'intents'].flatMap((each) => listing(w, each)),
  ];
  const ids = new Set(kept.join('\n').match(/\b[\da-f]{10}\b/g));
  return {
    tasks: [...sessions.map(({ title }) => title), ...named].sort(),
    orphans: [...ids].filter((id) => !stdout.includes(id) || !sessions.some((session) => session.id === id)),
  };
}
const WHOLE = { tasks: TASKS.toSorted(), orphans: [] };

describe('an interrupted spawn', () => {
  it('names each task that a dead daemon did not start, and leaves nothing of it', async () => {
    const w = await start();
    await w.ok(['daemon', 'start']);
    const { pid } = await w.status();
    const spawning = w.start(['spawn', ...TASKS]);
    await until(() => listing(w, 'worktrees').length > 0);
    await w.kill(pid);
    expect(await account(w, await spawning.done)).toEqual(WHOLE);
  });

  it('prints the ids after Ctrl-C', async () => {
    const w = await start();
    const spawning = w.start(['spawn', ...TASKS]);
    await until(() => listing(w, 'worktrees').length > 0);
    spawning.child.kill('SIGINT');
    expect(await account(w, await spawning.done)).toEqual(WHOLE);
  });

  it('accounts for every task with 64 file descriptors', async () => {
    const w = await start();
    const args = ['-c', 'ulimit -n 64; exec "$@"', 'sh', process.execPath, BIN, 'spawn', ...TASKS];
    const result = spawnSync('sh', args, { cwd: w.cwd, env: w.env, encoding: 'utf8' });
    await w.orca(['wait']);
    expect(await account(w, result)).toEqual(WHOLE);
  });
});

it('refuses a task list that is not text', async () => {
  const w = await start();
  w.put('tasks', createHash('shake256', { outputLength: 300_000 }).digest());
  expect(await w.orca(['spawn', '--tasks', 'tasks'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: like(/is not text/),
  });
});
