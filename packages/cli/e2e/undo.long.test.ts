import { linkSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { like, play, results, together } from './guards.ts';
import { bash, call, lacks, until, type World, world, write } from './harness.ts';

describe.skipIf(lacks('bwrap'))('undo', () => {
  it("puts back uncommitted and untracked files, leaves the user's git state alone, and redoes", async () => {
    const w = await world(
      play(
        call('read_file', { path: 'a' }),
        together(write('a', 'model'), bash('rm untracked; mkdir d; echo x > d/new')),
      ),
      {
        files: { a: 'committed', staged: '' },
        git: true,
      },
    );
    w.put('a', 'stashed');
    w.git('stash', '-q');
    for (const path of ['a', 'staged', 'untracked']) w.put(path, 'user');
    w.git('add', 'staged');
    const gitState = () => [w.read('.git/index'), w.git('for-each-ref'), w.git('reflog'), w.git('count-objects')];
    const before = gitState();

    expect((await w.exec(['go'])).outcome.files_changed).toEqual(['a', 'd/new', 'untracked']);
    expect((await w.orca(['undo', 'last'])).code).toBe(0);
    expect([w.read('a'), w.read('untracked'), w.exists('d')]).toEqual(['user', 'user', false]);
    expect((await w.orca(['undo', 'last'])).code).toBe(0);
    expect([w.read('a'), w.exists('untracked'), w.read('d/new')]).toEqual(['model', false, 'x\n']);
    expect(gitState()).toEqual(before);
  });

  it("outside a repository, keeps the user's work between steps and after, and refuses by name", async () => {
    const w: World = await world(
      play(write('a', 'model'), () => {
        w.put('between', 'user');
        return bash('echo model > both');
      }),
    );
    expect((await w.exec(['go'])).outcome.files_changed).toEqual(['a', 'both']);
    for (const path of ['both', 'after']) w.put(path, 'user');
    expect(await w.orca(['undo', 'last'])).toMatchObject({
      code: 1,
      stdout: 'removed a\n',
      stderr: like(/alone both/),
    });
    expect([w.exists('a'), ...['between', 'both', 'after'].map(w.read)]).toEqual([false, 'user', 'user', 'user']);
  });

  it('takes a write that raised no event', async () => {
    const thoughtOver = (command: string) => ({ ...bash(command), delayMs: 1000 });
    const w = await world(play(bash('true'), thoughtOver('true'), thoughtOver('echo model >> link')), {
      files: { a: 'user\n' },
      git: true,
    });
    linkSync(`${w.cwd}/a`, `${w.cwd}/link`);
    expect((await w.exec(['go'])).outcome.files_changed).toEqual(['a', 'link']);
    expect((await w.orca(['undo', 'last'])).code).toBe(0);
    expect(['a', 'link'].map(w.read)).toEqual(['user\n', 'user\n']);
  });

  it("takes only the last turn, with its verifier's changes, and tells the model", async () => {
    const w = await world(play(write('a', 'one'), { text: 'Written.' }, write('a', 'two')));
    await w.exec(['first']);
    await w.exec(['--continue', '--verifier', 'echo formatted >> a', 'second']);
    expect([(await w.orca(['undo', 'last'])).code, w.read('a')]).toEqual([0, 'one']);
    await w.exec(['--continue', 'third']);
    expect(w.sent()).toContain('The user undid the latest changes to: a.');
  });
});

describe.skipIf(lacks('bwrap'))('undo after an interruption', () => {
  it('takes the turn that was killed, not the one before', async () => {
    const w = await world(
      play(write('good', 'one'), { text: 'Written.' }, bash('echo x > a; rm notes.txt; sleep 60')),
      {
        files: { 'notes.txt': 'mine' },
      },
    );
    await w.exec(['first']);
    const second = w.start(['exec', '--continue', 'second']);
    await until(() => !w.exists('notes.txt'));
    second.child.kill('SIGKILL');
    await second.done;
    expect(await w.orca(['undo', 'last'])).toMatchObject({ code: 0, stdout: 'removed a\nrestored notes.txt\n' });
    expect([w.read('good'), w.read('notes.txt'), w.exists('a')]).toEqual(['one', 'mine', false]);
  });

  it('takes the turn that passed the size limit, and names what it leaves', async () => {
    const fill = 'rm notes.txt; touch small; for n in $(seq 210); do truncate -s 10M big$n; done';
    const w = await world(play(write('good', 'one'), { text: 'Written.' }, bash(fill)), {
      files: { 'notes.txt': 'mine' },
    });
    await w.exec(['first']);
    await w.exec(['--continue', 'second']);
    expect(await w.orca(['undo', 'last'])).toMatchObject({ code: 1, stderr: like(/alone big\d+: it was too large/) });
    expect([w.read('good'), w.read('notes.txt'), w.exists('small')]).toEqual(['one', 'mine', false]);
  });

  it('keeps commands from a workspace that it cannot scan, and never passes over such a turn', async () => {
    const w = await world(play(write('good', 'one'), { text: 'Written.' }, bash('cat good; rm good')));
    await w.exec(['first']);
    writeFileSync(`${w.root}/git`, '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    const second = await w.exec(['--continue', 'second'], { env: { PATH: `${w.root}:${w.env.PATH}` } });
    expect(results(second)).toEqual([like(/\none[^]*undo has no copy/)]);
    expect(await w.orca(['undo', 'last'])).toMatchObject({
      code: 1,
      stderr: like(/no snapshot, so it cannot be undone/),
    });
    expect(w.read('good')).toBe('one');
  });

  it('finishes an undo that was killed, and then redoes all of it', async () => {
    const w = await world(play(bash('mkdir d; for n in $(seq 1000 2500); do echo $n > d/$n; done')));
    await w.exec(['go']);
    const first = w.start(['undo', 'last']);
    await vi.waitUntil(() => !w.exists('d/1000'), { timeout: 60_000, interval: 1 });
    first.child.kill('SIGKILL');
    // If it got to its end first, there is nothing to finish.
    if ((await first.done).code === null) await w.orca(['undo', 'last']);
    expect(w.exists('d')).toBe(false);
    await w.orca(['undo', 'last']);
    expect(readdirSync(`${w.cwd}/d`)).toHaveLength(1501);
  });
});

describe.skipIf(lacks('bwrap'))('what undo reaches', () => {
  it('keeps `last` to this project', async () => {
    const w = await world(play(write('a', 'one'), { text: 'Written.' }, write('b', 'two')), {
      git: true,
      appendOnly: false,
    });
    const other = { cwd: `${w.root}/other` };
    for (const folder of [other.cwd, `${w.cwd}/sub`]) mkdirSync(folder);
    const { id } = await w.exec(['first']);
    for (const command of ['undo', 'rm', 'resume'])
      expect(await w.orca([command, 'last'], other)).toMatchObject({
        code: 1,
        stderr: like(RegExp(`project, is ${id}`)),
      });
    expect(w.exists('a')).toBe(true);
    await w.exec(['second'], other);
    expect((await w.orca(['undo', 'last'], { cwd: `${w.cwd}/sub` })).stdout).toBe('removed a\n');
  });

  it("keeps a project's history until its last session, a fork too, is removed", async () => {
    const w = await world(play(bash('rm a')), { files: { a: 'committed' }, git: true });
    const { id } = await w.exec(['go']);
    const fork = (await w.orca(['fork', id])).stdout.trim();
    await w.orca(['rm', id]);
    expect([(await w.orca(['undo', fork])).code, w.read('a')]).toEqual([0, 'committed']);
    await w.orca(['rm', fork]);
    expect(readdirSync(`${w.home}/runtime/history`)).toEqual(['lock']);
  });

  it('covers an ignored file that a file tool changes', async () => {
    const w = await world(play(call('read_file', { path: '.env' }), write('.env', 'new'), bash('echo more >> .env')), {
      files: { '.gitignore': '.env\n', '.env': 'secret' },
      git: true,
    });
    expect((await w.exec(['--mode', 'full-auto', 'go'])).outcome.files_changed).toEqual(['.env']);
    expect([(await w.orca(['undo', 'last'])).code, w.read('.env')]).toEqual([0, 'secret']);
  });

  it("covers a file tool's change in a spawned session's node_modules", async () => {
    const path = 'node_modules/lib/index.js';
    const files = Object.fromEntries(Array.from({ length: 1200 }, (_, at) => [`node_modules/lib/${at}`, '']));
    const w = await world(play(call('read_file', { path }), write(path, 'patched'), bash('touch a'), bash('touch b')), {
      files: { '.gitignore': 'node_modules\n', [path]: 'original', ...files },
      git: true,
    });
    const id = (await w.orca(['spawn', 'go'])).stdout.trim();
    await w.orca(['wait', id]);
    const shown = async () => (await w.orca(['shell', id, '--', 'cat', path])).stdout;
    expect([await shown(), w.read(path)]).toEqual(['patched', 'original']);
    expect(await w.orca(['undo', 'last'])).toMatchObject({ code: 0, stdout: like(/lib\/index.js/) });
    expect(await shown()).toBe('original');
  });

  it.each([
    'rm -rf .git/*',
    'chmod -R u+w .git/objects/??; truncate -s 0 .git/objects/??/*',
    'git branch -D side; git stash drop; git reset --hard HEAD~1',
  ])("puts back the user's history after %s", async (command) => {
    const w = await world(play(write('good', 'one'), { text: 'Written.' }, bash(command)), {
      files: { a: '1' },
      git: true,
    });
    w.put('a', '2');
    w.git('commit', '-qam', 'Second');
    w.git('branch', 'side');
    w.put('a', 'stashed');
    w.git('stash', '-q');
    await w.exec(['first']);
    const state = () => [w.git('log', '--all', '-p', '--format=%H %D'), w.git('stash', 'list'), w.git('status', '-s')];
    const before = state();
    await w.exec(['--continue', 'second']);
    expect(await w.orca(['undo', 'last'])).toMatchObject({ code: 0, stdout: like(/restored \.git\//) });
    expect(state()).toEqual(before);
  });
});
