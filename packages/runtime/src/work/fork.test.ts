import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { statePath } from '../config/home.ts';
import { currentLedger } from '../journal/catalog.ts';
import { type Header, noUsage, type OrcaEvent } from '@orca/protocol';
import { readLedger } from '../journal/history.ts';
import { journalPath } from '../journal/paths.ts';
import { diskStore } from '../journal/session-store.ts';
import { snapshotsOf } from './session-snapshots.ts';
import { sessionPatch } from './diff.ts';
import { filesIn, project, REPOSITORY } from './fixtures/project.ts';
import { forkSession } from './fork.ts';
import { undo } from './undo.ts';

/** A session in the middle of its first turn. */
async function running(setup = REPOSITORY, subfolder = '.', header: Partial<Header> = {}) {
  const user = project(setup);
  const { home, env } = user;
  const source = await user.spawn(subfolder, header);
  const { record, ledger, cwd } = source;
  const snapshots = snapshotsOf(home, source.id, cwd, env);
  record('turn.started', { turn: 1, prompt: 'Do the task', limits: { max_steps: 9, max_cost_usd: 1 } });
  record('state.changed', { from: 'idle', to: 'working', event: 'PROMPT', guard: null });
  record('worktree.ready', {});

  function call() {
    const [step, id] = [ledger.steps + 1, `call${ledger.steps}`];
    const reply = { reasoning: 'hm', text: '', calls: [] };
    const spent = { usage: noUsage(), cost_usd: 1, context_tokens: 0 };
    record('step.started', { step, purpose: 'work' });
    record('step.completed', { step, purpose: 'work', finish_reason: 'tool_calls', kind: 'calls', reply, ...spent });
    record('tool.call.requested', { id, name: 'bash', arguments: {}, repairs: [] });
    record('tool.call.started', { id });
    return id;
  }
  async function step(script: string) {
    const [id, before] = [call(), await snapshots.take()];
    source.sh(script);
    const after = await snapshots.take();
    const details = { file: { path: join(cwd, 'a'), hash: id } };
    record('tool.call.completed', { id, name: 'bash', status: 'success', message: script, details });
    const { files } = await snapshots.changes(before, after);
    if (files.length > 0) record('workspace.changed', { files, before, after });
    return structuredClone(ledger.request());
  }
  async function fork(at?: number) {
    const { id, warnings } = await forkSession(diskStore(home), source.id, at, env);
    const forked = await currentLedger(diskStore(home), id);
    const diff = async () =>
      (await sessionPatch({ home, store: diskStore(home), id, ledger: forked, env })).bytes.toString();
    return { id, warnings, ledger: forked, diff, sh: user.shellIn(forked.header.cwd) };
  }
  return { ...user, source, call, step, fork };
}

describe('a fork', () => {
  it('has the history and the files of its step, and is at rest', async () => {
    const { source, step, fork, home, env } = await running(REPOSITORY, '.', { race: 'race' });
    await step('true');
    const request = await step('echo 1 > a; echo new > new; chmod +x new; rm b');
    source.record('steering.queued', { text: 'later' });
    source.record('steering.taken', { count: 1 });
    await step('echo 2 > a; echo late > late; commit all');

    const { id, ledger, warnings, sh, diff } = await fork(2);
    expect(ledger.request()).toEqual(request);
    expect(ledger).toMatchObject({ state: 'idle', steering: [], changes: { worktreeReady: false } });
    expect(ledger.outcome).toMatchObject({ status: 'cancelled', reason: expect.stringContaining('Forked') });
    expect(ledger.header).toMatchObject({
      forked_from: { id: source.id, step: 2 },
      worktree: { branch: `orca/${id}/work` },
    });
    expect([ledger.header.race, warnings, [...ledger.seen.keys()]]).toEqual([
      undefined,
      [],
      [join(ledger.header.cwd, 'a')],
    ]);
    expect(sh('ls; cat a; test -x new; git log --format=%s')).toBe('a\nnew\nsub\n1\nfirst');
    expect(filesIn(await diff())).toEqual(['a', 'b', 'new']);

    await source.remove(true);
    expect((await undo({ ledger, record() {} }, home, id, env)).restored).toEqual(['a', 'b', 'new']);
    expect(await diff()).toBe('');
  });

  it('goes back to before the first change, in a subfolder', async () => {
    const { step, fork } = await running(REPOSITORY, 'sub');
    await step('true');
    await step('echo 1 > c');
    await step('echo 2 > c');
    expect((await fork(1)).sh('cat c ../a')).toBe('c\na');
    expect((await fork(2)).sh('cat c ../a')).toBe('1\na');
  });

  it('takes everything by default, and answers a call that is still running', async () => {
    const { source, step, call, fork, home } = await running();
    await step('echo 1 > a; commit one; echo new > new');
    call();
    const journal = readFileSync(journalPath(home, source.id), 'utf8');
    const { id, ledger, sh } = await fork();
    expect(ledger.request().messages.at(-1)?.content).toContain('Outcome unknown: the session was forked');
    expect(sh('git log -1 --format=%s; git status -s')).toBe('one\n?? new');
    expect(readFileSync(journalPath(home, source.id), 'utf8')).toBe(journal);

    const paid: OrcaEvent[] = [];
    await readLedger(diskStore(home), id, (event) => event.type === 'step.completed' && paid.push(event));
    expect(paid.map(({ timestamp_ms }) => timestamp_ms < ledger.createdAt)).toEqual([true, true]);
  });

  it('shares a folder that has no worktree, and says what later steps changed', async () => {
    const { step, fork, folder } = await running('echo a > a');
    await step('echo 1 > a');
    await step('echo 2 > b');
    const { ledger, warnings, diff } = await fork(1);
    expect([ledger.header.cwd, filesIn(await diff())]).toEqual([folder, ['a']]);
    expect(warnings).toEqual([expect.stringContaining('after step 1: b.')]);
    expect((await fork(2)).warnings).toEqual([]);
  });

  it('warns when the snapshots are gone', async () => {
    const { step, fork, sh, home, source } = await running();
    await step('echo 1 > a');
    await step('echo 2 > a');
    sh(`rm -r ${statePath(home, 'sessions', source.id, 'snapshots')}`);
    const { warnings, ledger, sh: inside } = await fork(1);
    expect([inside('cat a'), ledger.changes.latest.steps, warnings]).toEqual([
      '2',
      [],
      [expect.stringContaining('as they are now')],
    ]);
  });

  it('leaves nothing behind when it cannot be made', async () => {
    const { step, fork, home, source, sh } = await running();
    await step('true');
    for (const at of [0, 2, 1.5]) await expect(fork(at)).rejects.toThrow('has steps 1 to 1');
    sh('rm -rf .git');
    await expect(fork()).rejects.toThrow('is gone');
    expect(readdirSync(statePath(home, 'sessions'))).toEqual([source.id]);
  });
});
