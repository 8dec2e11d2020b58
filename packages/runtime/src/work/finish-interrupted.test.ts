import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { takeLock } from '@orca/base/lock';
import { beginIntent, listIntents } from '@orca/workspace/intents';
import { expect, it } from 'vitest';
import { statePath } from '../config/home.ts';
import { sessionFolder } from '../journal/paths.ts';
import { finishInterrupted } from './finish-interrupted.ts';
import { project } from './fixtures/project.ts';

const SUFFIXES = { spawn: '', fork: '.draft', removal: '.removing' };
const KINDS = ['spawn', 'fork', 'removal'] as const;

async function halfDone(kind: keyof typeof SUFFIXES) {
  const user = project();
  const { home, env } = user;
  const { id } = await user.spawn();
  renameSync(sessionFolder(home, id), sessionFolder(home, id + SUFFIXES[kind]));
  const traces = async () => [
    ...['sessions', 'worktrees', 'notes'].flatMap((name) => readdirSync(statePath(home, name))),
    ...user.sh('git for-each-ref refs/orca refs/heads/orca').split('\n').filter(Boolean),
    ...(await listIntents(home)),
  ];
  return { user, home, id, traces, recover: () => finishInterrupted(user.store, env) };
}

it.each(KINDS)('leaves a %s alone while its owner lives, and then clears it away', async (kind) => {
  const { user, home, id, traces, recover } = await halfDone(kind);
  const record = await beginIntent({ home, kind, id }, user.folder);
  const before = await traces();
  await recover();
  expect(await traces()).toEqual(before);
  await record.close();
  expect(await recover()).toEqual({ notes: [], removed: kind === 'removal' ? [id] : [] });
  expect(await traces()).toEqual([]);
});

it.each(KINDS)('keeps a whole session whose record of a %s outlived its owner', async (kind) => {
  const user = project();
  const { home, env } = user;
  const { id, record, worktree } = await user.spawn();
  record('turn.started', { turn: 1, prompt: 'Do it', limits: { max_steps: 1, max_cost_usd: 1 } });
  await (await beginIntent({ home, kind, id }, user.folder)).close();
  expect(await finishInterrupted(user.store, env)).toEqual({ notes: [], removed: [] });
  expect(readdirSync(statePath(home, 'sessions'))).toEqual([id]);
  expect([existsSync(worktree!.path), await listIntents(home)]).toEqual([true, []]);
});

it.each(['fork', 'removal'] as const)('clears away a %s that version 0.1 left', async (kind) => {
  const { traces, recover } = await halfDone(kind);
  await recover();
  expect(await traces()).toEqual([]);
});

it('clears away a spawn that version 0.1 left, once its daemon is gone', async () => {
  const { user, home, id, traces, recover } = await halfDone('spawn');
  const note = statePath(home, 'spawning', id);
  mkdirSync(dirname(note));
  writeFileSync(note, user.folder);
  const [daemon, before] = [await takeLock(statePath(home, 'daemon', 'lock')), await traces()];
  await recover();
  expect(await traces()).toEqual(before);
  await daemon?.close();
  await recover();
  expect([await traces(), existsSync(note)]).toEqual([[], false]);
});
