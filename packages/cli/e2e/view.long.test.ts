import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { fleet, latch } from './background.ts';
import { bash, call, lacks, until, write } from './harness.ts';

const read = (path: string) => call('read_file', { path });
const together = (...replies: ReturnType<typeof call>[]) => ({ calls: replies.flatMap(({ calls }) => calls ?? []) });
type Fleet = Awaited<ReturnType<typeof fleet>>;

const PROJECT = {
  '.gitignore': 'node_modules/\ndist/\ntarget/\n.venv/\n.env*\n*.lock\n',
  'package.json': '{"scripts":{"test":"node test.js"}}',
  'packages/sum/index.js': 'module.exports = 1;',
  'test.js': "console.log('sum is', require('sum'), require('big'), require('@scope/small'))",
};

/** Too many files to copy, so it is overlaid. */
function fill(w: Fleet, folder: string) {
  for (let n = 0; n <= 1000; n++) w.put(`${folder}/many/${n}`, '');
}

function install(w: Fleet) {
  w.put('node_modules/big/index.js', "module.exports = 'big';");
  w.put('node_modules/@scope/small/index.js', "module.exports = 'small';");
  symlinkSync('../packages/sum', join(w.cwd, 'node_modules/sum'));
  fill(w, 'node_modules');
}

/** Every name and byte of the user's, outside git's and Orca's folders. */
function state(w: Fleet) {
  const script = 'find . \\( -name .git -o -name .orca \\) -prune -o -print -type f -exec cksum {} + | sort';
  return execFileSync('sh', ['-c', script], { cwd: w.root, encoding: 'utf8' });
}

function results(w: Fleet, id: string) {
  return w.of(id, 'tool.call.completed').map(({ message, data }) => `${message}\n${data ?? ''}`);
}

describe.skipIf(lacks('bwrap')).each(['auto', 'off'])('a spawned session, with view = %s', (view) => {
  const config = `[worktree]\nview = "${view}"\n`;

  it.each(['auto-edit', 'full-auto'])("tests its own code in %s, and changes nothing of the user's", async (mode) => {
    const w: Fleet = await fleet(
      (_, step) =>
        [
          together(
            call('edit_file', { path: `${w.cwd}/packages/sum/index.js`, old_string: '1', new_string: '2' }),
            call('edit_file', { path: 'node_modules/big/index.js', old_string: "'big'", new_string: "'patched'" }),
            bash('npm test -s; .venv/bin/tool; cat dist/out deps.lock; echo new > node_modules/new; rm -r dist'),
            read(`${w.cwd}/node_modules/new`),
            call('grep', { pattern: 'patched', path: 'node_modules/big' }),
          ),
        ][step],
      { files: PROJECT, git: true, config },
    );
    install(w);
    w.put('dist/out', 'built\n');
    w.put('deps.lock', 'locked\n');
    w.put('.venv/pyvenv.cfg', '');
    w.put('.venv/bin/tool', `#!/bin/sh\ncat '${w.cwd}/packages/sum/index.js'`);
    execFileSync('chmod', ['+x', join(w.cwd, '.venv/bin/tool')]);
    const before = state(w);

    const [id] = await w.spawn(['go', '--mode', mode, '--verifier', 'node test.js | grep "is 2 patched"']);
    // The pass would rest on a patched dependency, which a fresh clone lacks.
    expect((await w.orca(['wait', id])).code).toBe(2);
    expect(w.sent()).toMatch(/It passes in your folder, but.*node_modules\/big\/index.js/);
    const [, , command, file, search] = results(w, id);
    expect(command).toContain('sum is 2 patched small\nmodule.exports = 2;built\nlocked');
    expect([file, search]).toEqual([expect.stringContaining('1\tnew'), expect.stringContaining('index.js:1:')]);
    expect(await w.ok(['shell', id, '--', 'cat', 'node_modules/new'])).toBe('new\n');
    expect((await w.orca(['shell', id, '--', 'exit 7'])).code).toBe(7);
    expect(state(w).replace(/^.*\.npm.*\n/gm, '')).toBe(before);

    const { cwd } = await w.row(id);
    expect(execFileSync('npm', ['test', '-s'], { cwd, env: w.env, encoding: 'utf8' })).toMatch(/^sum is 2 \w+ small/);
    expect((await w.orca(['merge', id])).code).toBe(2);
    await w.ok(['merge', id, '--no-verify']);
    expect(w.git('show', '--name-only', '--format=')).toBe('packages/sum/index.js');
  });

  it('brings secrets only when they are listed, and says what stayed behind', async () => {
    const w = await fleet((_, step) => [bash('cat .env .env.test app/.env.local dist/.env')][step], {
      files: { ...PROJECT, 'app/a': '', '.worktreeinclude': '\ufeff# For the tests\r\n.env.test\r\n' },
      git: true,
      config: `verifier = "true"\n${config}copy = [".env.local"]`,
    });
    for (const name of ['.env', 'dist/.env']) w.put(name, 'kept-secret\n');
    for (const name of ['.env.test', 'app/.env.local']) w.put(name, `has ${name}\n`);
    const [id] = await w.spawn(['go']);
    await w.ok(['wait', id]);
    expect(w.sent()).toContain('has .env.test\nhas app/.env.local');
    expect(w.sent()).not.toContain('kept-secret');
    expect(w.sent(0)).toMatch(/Branch: orca.*\nVerifier: `true`.*\n.*do not have: dist\/.env, .env \(may hold/);
    expect(w.sent(0)).toContain(`Working folder: ${view === 'auto' ? w.cwd : (await w.row(id)).cwd} `);
    expect(w.of(id, 'warning')).toMatchObject([{ code: 'left_behind', message: expect.stringContaining('.env') }]);
    expect(w.of(id, 'session.completed')).toMatchObject([{ verified: true }]);
  });

  it('brings a folder that ignores itself, and names what only an uncommitted rule ignores', async () => {
    const w = await fleet((_, step) => [bash('cat env/tool build/out; touch new; git status --short')][step], {
      files: { '.gitignore': '*.log\n' },
      git: true,
      config,
    });
    for (const folder of ['env', 'build']) w.put(`${folder}/.gitignore`, '# Generated\r\n*\r\n');
    w.put('env/tool', 'large\n');
    fill(w, 'env');
    w.put('build/out', 'small\n');
    w.put('logs/old.log', '');
    w.put('.gitignore', '*.log\nlocal/\n');
    w.put('local/data', '');
    const [id] = await w.spawn(['go', '--verifier', 'test -f env/tool']);
    await w.ok(['wait', id]);
    expect(results(w, id)).toEqual(['Exit code 0.\nlarge\nsmall\n?? new\n']);
    expect(w.of(id, 'warning').find(({ code }) => code === 'left_behind')?.message).toBe(
      'These ignored files stayed behind: local (ignored by an uncommitted rule). To bring one, commit the rule that ignores it.',
    );
    await w.ok(['merge', id]);
    expect(w.git('show', '--name-only', '--format=')).toBe('new');
  });

  it("has a git repository that is its own, and cannot harm the user's", async () => {
    const w: Fleet = await fleet(
      (_, step) =>
        [
          together(
            bash('git config a.b c && echo 3 > test.js && git stash -q && git stash pop -q && git commit -qam Mine'),
            bash(`chmod -R u+w $(cat .git/objects/info/alternates)/; rm -rf $(cat .git/objects/info/alternates)/*`),
            bash('git log --format=%s'),
          ),
        ][step],
      { files: PROJECT, git: true, config },
    );
    const [id] = await w.spawn(['go']);
    await w.ok(['wait', id]);
    expect(results(w, id)).toEqual([/code 0/, /Read-only/, /Mine\nStart/].map((text) => expect.stringMatching(text)));
    w.git('fsck');
    expect(w.git('log', '--format=%s', `orca/${id}/work`)).toBe('Mine\nStart');
  });

  it('has writable caches, in place too', async () => {
    const command =
      'npm cache verify >/dev/null && mkdir -p $CARGO_HOME $GOCACHE && cat $CARGO_HOME/warm && echo x | tee $CARGO_HOME/warm $GOCACHE/new';
    const w = await fleet((_, step) => [bash(command)][step], { files: { 'Cargo.toml': '' }, git: true, config });
    w.put('../user/.cargo/warm', 'from the user\n');
    const before = state(w);
    for (const flags of [[], ['--no-worktree']]) {
      const [id] = await w.spawn(['go', ...flags]);
      await w.ok(['wait', id]);
      expect(results(w, id)).toEqual(['Exit code 0.\nfrom the user\nx\n']);
    }
    expect(state(w)).toBe(before);
  });

  it('leaves a session in place on the pnpm store and Yarn cache that the user has', async () => {
    const command = 'echo ${PNPM_HOME:-~/.local/share/pnpm} ${YARN_GLOBAL_FOLDER:-~/.yarn/berry}';
    const files = { 'pnpm-lock.yaml': '', '.yarnrc.yml': '' };
    const w = await fleet((_, step) => [bash(command)][step], { files, git: true, config });
    w.put('../user/.local/share/pnpm/store/warm', '');
    w.put('../user/.yarn/berry/warm', '');
    const [id] = await w.spawn(['go', '--no-worktree']);
    await w.ok(['wait', id]);
    expect(results(w, id)).toEqual([`Exit code 0.\n${w.env.HOME}/.local/share/pnpm ${w.env.HOME}/.yarn/berry\n`]);
  });
});

describe.skipIf(lacks('bwrap'))('the view', () => {
  it('is shared with a shell while the session runs, and keeps its changes for the next turn', async () => {
    const { open, opened } = latch();
    const steps = [bash('pwd; ls node_modules/hand'), opened.then(() => bash('cat node_modules/hand'))];
    const w = await fleet((_, step) => (step === 3 ? bash('cat node_modules/hand') : steps[step]), {
      files: PROJECT,
      git: true,
    });
    install(w);
    const [id] = await w.spawn(['go']);
    await w.reaches(id, 'tool.call.completed');
    await w.ok(['shell', id, '--', 'echo by hand > node_modules/hand']);
    open();
    await w.ok(['wait', id]);
    await w.ok(['send', id, 'again']);
    await w.ok(['wait', id]);
    const expected = [`${w.cwd}\nls: `, 'by hand', 'by hand'];
    expect(results(w, id)).toEqual(expected.map((text) => expect.stringContaining(text)));
    await w.ok(['rm', id, '--force']);
    expect(readdirSync(join(w.home, 'runtime/sessions'))).toEqual([]);
  });

  it('lets Vite rename its cache in an overlaid node_modules, and keeps the new one for the next turn', async () => {
    const optimize = `const fs = require('fs'); const deps = 'node_modules/.vite/deps';
      fs.mkdirSync(deps + '_temp/new', { recursive: true });
      if (fs.existsSync(deps)) fs.renameSync(deps, deps + '_old');
      fs.renameSync(deps + '_temp', deps);`;
    const w = await fleet((_, step) => [bash('node optimize.js')][step], {
      files: { ...PROJECT, 'optimize.js': optimize },
      git: true,
    });
    install(w);
    w.put('node_modules/.vite/deps/old', '');
    const [id] = await w.spawn(['go']);
    await w.ok(['wait', id]);
    expect(results(w, id)).toEqual(['Exit code 0, no output.\n']);
    await w.ok(['daemon', 'stop']);
    expect(await w.ok(['shell', id, '--', 'ls node_modules/.vite/deps'])).toBe('new\n');
    expect(readdirSync(join(w.cwd, 'node_modules/.vite/deps'))).toEqual(['old']);
  });

  it('lets a verifier remove an overlaid folder', async () => {
    const w = await fleet(() => undefined, { files: PROJECT, git: true });
    fill(w, 'target');
    const [id] = await w.spawn(['go', '--verifier', 'rm -rf target && mkdir target']);
    await w.ok(['wait', id]);
    expect([w.of(id, 'verification.completed').length, w.exists('target/many/0')]).toEqual([1, true]);
  });

  it("finds the user's build warm, and never takes it for a build of the session's code", async () => {
    const { open, opened } = latch();
    const build = 'if [ source -nt target/out ]; then cp source target/out; echo built; else echo warm; fi';
    const w = await fleet(
      (_, step) =>
        [bash(build), write('other', ''), bash('echo bad > source'), opened.then(() => ({ text: 'Done.' }))][step],
      {
        files: { ...PROJECT, source: 'good' },
        git: true,
      },
    );
    fill(w, 'target');
    w.put('target/out', 'good');
    utimesSync(join(w.cwd, 'source'), 1000, 1000);
    w.git('status');
    const [id] = await w.spawn(['go', '--verifier', `${build}; grep good target/out`]);
    await w.reaches(id, 'tool.call.completed', 3);
    w.put('target/out', 'good');
    open();
    expect((await w.orca(['wait', id])).code).toBe(2);
    expect(results(w, id)[0]).toContain('warm');
  });

  it("leaves a session without one no way to the user's sources", async () => {
    const w: Fleet = await fleet((_, step) => [bash(`echo $PYTHONPATH $PATH; cat '${w.cwd}/test.js'`)][step], {
      files: PROJECT,
      git: true,
      config: '[worktree]\nview = "off"',
    });
    w.put('../user/env/lib/python3.12/site-packages/__editable__.sum.pth', `${w.cwd}/packages\n`);
    const PATH = `${w.cwd}/.venv/bin:${w.env.HOME}/env/bin:${w.env.PATH}`;
    const [id] = await w.spawn(['go'], { env: { PATH } });
    await w.ok(['wait', id]);
    const { cwd } = await w.row(id);
    expect(results(w, id)[0]).toContain(`${cwd}/packages ${cwd}/.venv/bin:`);
    expect(results(w, id)[0]).toContain('test.js: No such file');
  });

  it('makes a writable folder that does not exist yet', async () => {
    const w = await fleet((_, step) => [bash('touch ~/out/a')][step], { config: '[sandbox]\nwritable = ["~/out"]' });
    await w.exec(['go']);
    expect(w.exists('../user/out/a')).toBe(true);
  });
});

describe('sharing a machine', () => {
  /** Fails if another copy is running, and otherwise runs until the test lets it end. */
  const alone = (w: Fleet) =>
    `mkdir '${w.root}/busy' && until [ -e '${w.root}/go' ]; do sleep 0.02; done && rmdir '${w.root}/busy'`;

  it('runs no more verifiers at once than allowed, and can cancel one that waits', async () => {
    const w = await fleet(() => undefined, { config: 'max_parallel_verifiers = 1\nmode = "full-auto"' });
    const ids = await w.spawn(['a', 'b', 'c', '--verifier', alone(w)]);
    const waiting = () => ids.filter((id) => w.of(id, 'hold.started').some(({ reason }) => reason === 'verifier'));
    await until(() => waiting().length === 2);
    const [cancelled] = waiting();
    await w.ok(['cancel', cancelled!]);
    mkdirSync(join(w.root, 'go'));
    await w.ok(['wait', ...ids.filter((id) => id !== cancelled)]);
    expect(ids.flatMap((id) => w.of(id, 'verification.completed').map(({ passed }) => passed))).toEqual([true, true]);
  });

  it('sets a worktree up only once the session has a place, and explains a set-up that fails', async () => {
    const w = await fleet(() => undefined, { git: true });
    w.put(join(w.home, 'config.toml'), `max_parallel_sessions = 1\n[worktree]\nsetup = "${alone(w)}"`);
    const ids = await w.spawn(['a', 'b', 'c']);
    await until(() => ids.every((id) => w.of(id, 'hold.started').length > 0));
    expect(ids.map((id) => w.of(id, 'hold.started')[0]?.reason).sort()).toEqual(['queued', 'queued', 'setup']);
    mkdirSync(join(w.root, 'go'));
    await w.ok(['wait', ...ids]);

    for (const [setting, why] of [
      ['setup = "echo oops; exit 3"', /exit code 3[^]*oops/],
      ['copy = ["../secret"]', /outside the repository/],
    ] as const) {
      w.put(join(w.home, 'config.toml'), `[worktree]\n${setting}`);
      const [id] = await w.spawn(['d']);
      expect((await w.orca(['wait', id])).code).toBe(1);
      expect(w.of(id, 'session.completed')[0]?.reason).toMatch(why);
    }
  });
});
