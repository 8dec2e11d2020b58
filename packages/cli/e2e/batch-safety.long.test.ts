import { execFileSync } from 'node:child_process';
import { chmodSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { DONE, isAlive, latch } from './background.ts';
import { batches } from './batches.ts';
import { bash, lacks, until, write } from './harness.ts';

type World = Awaited<ReturnType<typeof batches>>;

const PATIENCE = ['--timeout', '40'];

function push(w: World): void {
  w.git('init', '-q', '--bare', '../origin.git');
  w.git('remote', 'add', 'origin', join(w.root, 'origin.git'));
  w.git('push', '-q', 'origin', 'main');
}

function cloneAgain(w: World): void {
  rmSync(w.cwd, { recursive: true });
  execFileSync('git', ['clone', '-q', '--no-local', 'origin.git', 'project'], { cwd: w.root, env: w.env });
}

/** Runs `script` in place of the first git command whose arguments match `pattern`. */
function interceptGit(w: World, pattern: string, script: string): void {
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const once = `mkdir '${w.root}/intercepted' 2>/dev/null`;
  w.put('../bin/git', `#!/bin/sh\ncase "$*" in ${pattern}) if ${once}; then ${script}; fi;; esac\nexec ${git} "$@"\n`);
  chmodSync(join(w.root, 'bin/git'), 0o755);
  w.env.PATH = `${w.root}/bin:${w.env.PATH}`;
}

it('keeps what has landed when the repository is cloned again, with a base that was never pushed', async () => {
  const w = await batches({});
  push(w);
  w.put('mine.txt', 'mine');
  w.git('add', '.');
  w.git('commit', '-qm', 'Mine');
  const id = await w.batch(['a', 'b after a']);
  await w.ok(['wait', id]);
  cloneAgain(w);
  expect(await w.ok(['diff', id])).toMatch(/\+\+\+ b\/a.txt.*\+\+\+ b\/b.txt/s);
  cloneAgain(w);
  expect((await w.orca(['rm', id])).stderr).toContain('unmerged work');
  cloneAgain(w);
  await w.ok(['merge', id]);
  expect(['a.txt', 'b.txt'].map(w.read)).toEqual(['a', 'b']);
  expect(w.git('log', '--format=%s', (await w.summary(id)).branch)).toBe('Do b\nDo a\nMine\nStart');
  w.git('fsck', '--strict');
});

it.skipIf(lacks('git-lfs'))('keeps the LFS files of what has landed', async () => {
  const w = await batches({ a: [write('a.bin', 'large')] });
  w.git('lfs', 'install', '--skip-repo');
  w.git('lfs', 'track', '*.bin');
  w.git('add', '.');
  w.git('commit', '-qm', 'Track');
  push(w);
  const id = await w.batch(['a']);
  await w.ok(['wait', id]);
  cloneAgain(w);
  await w.ok(['merge', id]);
  expect([w.read('a.bin'), w.git('show', 'HEAD:a.bin')]).toEqual(['large', expect.stringContaining('oid sha256:')]);
});

it('lands a task that was queued when the repository was cloned again, with no word to its model', async () => {
  const release = latch();
  const w = await batches({ b: [() => release.opened.then(() => write('b.txt', 'b'))] });
  push(w);
  const id = await w.batch(['a', 'b after a']);
  await until(() => w.requests('Do b.').length > 0);
  w.git('switch', '-q', (await w.summary(id)).branch);
  release.open();
  await w.orca(['wait', id]);
  expect(await w.states(id)).toEqual({ a: 'landed', b: 'queued' });
  cloneAgain(w);
  await w.ok(['resume', id]);
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  expect([w.read('a.txt'), w.read('b.txt'), w.requests('Do b.').length]).toEqual(['a', 'b', 2]);
});

it('lands a candidate through `git gc --prune=now`', async () => {
  const w = await batches({});
  const waits = `test ! -f a.txt || test ! -f b.txt || { touch ${w.root}/trying; until test -f ${w.root}/go; do sleep 0.05; done; }`;
  const id = await w.batch(['a', 'b'], ['--verifier', waits]);
  await until(() => w.exists('../trying'));
  w.git('gc', '-q', '--prune=now');
  w.put('../go', '');
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  expect(['a.txt', 'b.txt'].map(w.read)).toEqual(['a', 'b']);
});

it('hands a conflict back once, though it is killed in the middle', async () => {
  const bothStarted = () => until(() => w.requests('Do left.').length > 0 && w.requests('Do right.').length > 0);
  const resolve = bash("sed -i.bak '/^[<=>]\\{7\\}/d' log; rm log.bak");
  const appends = (line: string) => [() => bothStarted().then(() => bash(`echo ${line} >> log`)), DONE, resolve];
  const w: World = await batches({ left: appends('left'), right: appends('right') });
  // The parent of this git is the daemon that the test has started.
  interceptGit(
    w,
    '*"update-index -z --index-info"',
    'if grep -q "<<<<<<<" log; then kill -9 $PPID; exit 1; else rmdir ' + `'${w.root}/intercepted'; fi`,
  );
  const id = await w.batch(['left', 'right']);
  expect((await w.orca(['wait', id])).code).toBe(5);
  w.git('gc', '-q', '--prune=now');
  await w.ok(['resume', id]);
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  expect(w.read('log').trim().split('\n').sort()).toEqual(['left', 'right', 'start']);
});

it('fails a task whose work cannot be collected, and lands the others', async () => {
  const w = await batches({ wreck: [bash('rm -rf .git; git init -q; touch wreck.txt')] });
  const id = await w.batch(['wreck', 'fine']);
  expect(await w.orca(['wait', id, ...PATIENCE])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/wreck failed: .* is no longer the session's repository/),
  });
  expect(await w.states(id)).toEqual({ wreck: 'failed', fine: 'landed' });
});

it('fails a task that cannot start, and lands it on a resume', async () => {
  const w = await batches({});
  const makesTask = `*"read-tree --reset -u"*`;
  const full = `echo 'fatal: No space left on device' >&2; exit 128`;
  const isTask = `grep -qs task.started ${w.home}/runtime/batches/*/journal.jsonl`;
  interceptGit(w, makesTask, `if ${isTask}; then ${full}; else rmdir '${w.root}/intercepted'; fi`);
  const id = await w.batch(['a']);
  expect((await w.orca(['wait', id, ...PATIENCE])).stdout).toMatch(/a failed: .*No space left/);
  await w.ok(['resume', id]);
  await w.ok(['wait', id]);
});

it('ends, and can be cancelled, when its repository is moved away', async () => {
  const release = latch();
  const w = await batches({
    a: [write('a.txt', 'a'), () => release.opened.then(() => DONE)],
    b: [bash('rm test/a.test.js')],
  });
  const id = (await w.ok(['batch', '-', '--mode', 'full-auto'], { input: '## a\nDo a.\n## b\nDo b.\n' })).trim();
  await until(async () => w.requests('Do a.').length === 2 && (await w.states(id)).b === 'held');
  renameSync(w.cwd, join(w.root, 'moved'));
  const run = { cwd: w.root };
  onTestFinished(() => renameSync(join(w.root, 'moved'), w.cwd));
  release.open();
  expect((await w.orca(['wait', id, ...PATIENCE], run)).stdout).toMatch(/a failed: .*is gone/);
  await w.ok(['cancel', id], run);
  await w.ok(['daemon', 'stop', '--force'], run);
});

it('can be cancelled, and its daemon stopped, while git hangs', { timeout: 240_000 }, async () => {
  const w = await batches({});
  const isTask = `grep -qs task.started ${w.home}/runtime/batches/*/journal.jsonl`;
  // It ends when the test's folder is removed.
  const hangs = `touch ${w.root}/hung; while test -e ${w.root}/hung; do sleep 1; done; exit 1`;
  interceptGit(w, '*"read-tree --reset -u"*', `if ${isTask}; then ${hangs}; else rmdir '${w.root}/intercepted'; fi`);
  const id = await w.batch(['a']);
  await until(() => w.exists('../hung'));
  await w.ok(['cancel', id]);
  expect((await w.orca(['wait', id])).code).toBe(130);
  const { pid } = await w.status();
  await w.ok(['daemon', 'stop', '--force']);
  await until(() => !isAlive(pid));
  await w.ok(['resume', id]);
  await w.ok(['wait', id]);
});

it('resumes where the repository has been moved to, with a task under way and one not started', async () => {
  const [reached, gate] = [latch(), latch()];
  const slow = async () => (reached.open(), await gate.opened, DONE);
  const w = await batches({ b: [write('b.txt', 'b'), slow] });
  const id = await w.batch(['a', 'b after a', 'c after b']);
  await reached.opened;
  await w.ok(['cancel', id]);
  await w.orca(['wait', id]);
  gate.open();
  const cwd = join(w.root, 'moved');
  renameSync(w.cwd, cwd);
  onTestFinished(() => renameSync(cwd, w.cwd));
  await w.ok(['resume', id], { cwd });
  await w.ok(['wait', id], { cwd });
  await w.ok(['merge', id], { cwd });
  expect(['a', 'b', 'c'].map((name) => w.read(`../moved/${name}.txt`))).toEqual(['a', 'b', 'c']);
});
