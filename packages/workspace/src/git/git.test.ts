import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { GitOverrun, git, streamGit } from './git.ts';

/** `git cut` is the real git with an alias that echoes its input, and signals git in each of its first `times` runs. */
function cutting(signal: string, times: number) {
  const cwd = fs.mkdtempSync(join(tmpdir(), 'orca-git-'));
  onTestFinished(() => fs.rmSync(cwd, { recursive: true }));
  const script = `echo >> runs; cat; [ $(wc -l < runs) -gt ${times} ] || kill -${signal} $PPID`;
  return {
    args: ['-c', `alias.cut=!${script}`, 'cut'],
    options: { cwd, env: { PATH: process.env.PATH }, input: 'whole' },
    runs: () => fs.readFileSync(join(cwd, 'runs'), 'utf8').length,
  };
}

it.each(['INT', 'TERM', 'HUP'])('runs git again after SIG%s, with the same input', async (signal) => {
  const { args, options, runs } = cutting(signal, 1);
  expect([(await git(args, options)).stdout.toString(), runs()]).toEqual(['whole', 2]);
});

it.each([
  ['a second interruption', 'TERM', 2],
  ['any other signal', 'KILL', 1],
])('fails at %s', async (_, signal, expected) => {
  const { args, options, runs } = cutting(signal, 9);
  await expect(git(args, options)).rejects.toThrow(`SIG${signal}`);
  expect(runs()).toBe(expected);
});

it.each([
  ['read-tree', true, false],
  ['read-tree', false, true],
  ['ls-files', true, true],
])('after an interrupted %s, with ownsIndex %s, the lock is there: %s', async (subcommand, ownsIndex, locked) => {
  const { cwd } = cutting('TERM', 0).options;
  // No alias can stand in for these commands.
  fs.writeFileSync(join(cwd, 'git'), '#!/bin/sh\nkill -TERM $$\n', { mode: 0o755 });
  const variables = { GIT_INDEX_FILE: join(cwd, 'index') };
  fs.writeFileSync(join(cwd, 'index.lock'), '');
  await expect(git([subcommand], { cwd, env: { PATH: cwd }, variables, ownsIndex })).rejects.toThrow('SIGTERM');
  expect(fs.existsSync(join(cwd, 'index.lock'))).toBe(locked);
});

it('does not take its own time limit for an interruption', async () => {
  const { options } = cutting('TERM', 0);
  await expect(git(['-c', 'alias.hang=!exec sleep 60', 'hang'], { ...options, timeoutMs: 1 })).rejects.toThrow(
    GitOverrun,
  );
});

it.each(['writer', 'reader'])('starts a whole pipeline again when its %s is interrupted', async (end) => {
  const [writer, reader] = [cutting('TERM', end === 'writer' ? 1 : 0), cutting('TERM', end === 'reader' ? 1 : 0)];
  let received = '';
  await streamGit(writer.args, writer.options, async (input) => {
    received = (await git(reader.args, { ...reader.options, input })).stdout.toString();
  });
  expect([received, writer.runs(), reader.runs()]).toEqual(['whole', 2, 2]);
});

// Only git 2.54 and later have hooks in their config. An older one checks the other two kinds.
it('runs no hook, whether a file, a monitor or one in the config, unless asked to', async () => {
  const cwd = fs.mkdtempSync(join(tmpdir(), 'orca-git-'));
  onTestFinished(() => fs.rmSync(cwd, { recursive: true }));
  const options = { cwd, env: { PATH: process.env.PATH, HOME: cwd } };
  await git(['init', '-q'], options);
  const spy = `#!/bin/sh\necho "$0" >> "${cwd}/ran"\n`;
  for (const name of ['spy', '.git/hooks/post-index-change', '.git/hooks/reference-transaction'])
    fs.writeFileSync(join(cwd, name), spy, { mode: 0o755 });
  fs.appendFileSync(
    join(cwd, '.git/config'),
    `[core]\nfsmonitor = ./spy\n[hook "it's = odd"]\ncommand = ./spy\nevent = post-index-change\nevent = reference-transaction\n`,
  );
  await git(['add', 'spy'], options);
  const tree = (await git(['write-tree'], options)).stdout.toString().trim();
  await streamGit(['update-ref', '--stdin'], { ...options, input: `create refs/tags/one ${tree}\n` });
  expect(fs.existsSync(join(cwd, 'ran'))).toBe(false);
  await git(['tag', 'two', tree], { ...options, withHooks: true });
  expect(fs.readFileSync(join(cwd, 'ran'), 'utf8')).toContain('reference-transaction');
});
