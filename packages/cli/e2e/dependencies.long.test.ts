import { exec } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { ScriptedReply } from '@orca/probes/simulator';
import { describe, expect, it } from 'vitest';
import { DONE, fleet } from './background.ts';
import { bash, lacks } from './harness.ts';
import { npmRegistry } from './npm-registry.ts';

const PACKAGES = {
  'old@1.0.0': { 'index.js': 'module.exports = 1;', 'legacy.js': '' },
  'old@1.1.0': { 'index.js': 'module.exports = 1.1;' },
  'old@2.0.0': { 'index.js': 'module.exports = 2;' },
  'rates@1.0.0': { 'index.js': 'module.exports = 20;' },
  'tips@1.0.0': { 'index.js': '' },
  'tips@1.1.0': { 'index.js': '' },
};
const OLD = { old: '1.0.0' };
const RATES = { ...OLD, rates: '1.0.0' };
const VERIFIER = 'for check in checks/*.js; do node $check || exit; done';

type Registry = Awaited<ReturnType<typeof npmRegistry>>;
type Files = Record<string, string>;
type Options = { files?: (registry: Registry) => Files; config?: string; install?: string };
type Scripts = Record<string, ScriptedReply[]>;

/** Writes files as a model with no network would, and so installs nothing. */
function writes(files: Files): ScriptedReply {
  return bash(
    Object.entries(files)
      .map(([path, text]) => `cat >${path} <<'END'\n${text.trimEnd()}\nEND`)
      .join('\n'),
  );
}

/** A user who has installed a project that needs `old`. Its registry is not among the listed hosts. */
async function shop(
  play: (registry: Registry) => Scripts,
  { files, config = '', install = 'npm install' }: Options = {},
) {
  const registry = await npmRegistry(PACKAGES);
  const scripts = play(registry);
  const w = await fleet((prompt, step) => scripts[/Do (\w+)/.exec(prompt)?.[1] ?? '']?.[step], {
    git: true,
    config: `verifier = '${VERIFIER}'\n${config.replace('REGISTRY', registry.address)}`,
    files: {
      '.gitignore': 'node_modules\ndist\n',
      '.npmrc': registry.npmrc,
      'checks/old.js': "require('old');\n",
      ...registry.manifests(OLD),
      ...files?.(registry),
    },
  });
  w.env.npm_config_offline = 'false';
  const run = (command: string, cwd = w.cwd) => promisify(exec)(command, { cwd, env: w.env });
  await run(install);
  w.git('commit', '-qam', 'Install', '--allow-empty');
  registry.state.downloads.length = 0;
  return {
    ...w,
    registry,
    run,
    async finish(name: string) {
      const [id] = await w.spawn([`Do ${name}`]);
      await w.orca(['wait', id]);
      return { id, outcome: w.of(id, 'session.completed').at(-1) };
    },
    async batch(backlog: string) {
      w.put('../backlog.md', backlog);
      const id = (await w.ok(['batch', '../backlog.md'])).trim();
      const { stdout, stderr } = await w.orca(['wait', id]);
      const { tasks }: { tasks: { name: string; state: string }[] } = JSON.parse(await w.ok(['ps', id, '--json']));
      return { id, screen: stdout + stderr, states: Object.fromEntries(tasks.map(({ name, state }) => [name, state])) };
    },
    async merge(...args: string[]) {
      const { code, stdout, stderr } = await w.orca(['merge', ...args]);
      return { code, said: stdout + stderr };
    },
    verifyClone: () => run(`git clone -q project clone && cd clone && npm ci && ${VERIFIER}`, w.root),
  };
}

const USES_RATES = { 'checks/rates.js': "require('rates');" };

describe.skipIf(lacks('bwrap'))('dependencies follow the tree:', () => {
  describe.for(['auto', 'off'])('with view = %s', (view) => {
    it('a task that adds one lands, the next starts with it, and all share one install', async () => {
      const w = await shop(
        ({ manifests }) => ({
          add: [writes({ ...manifests(RATES), ...USES_RATES })],
          next: [bash(`node -p '"tax " + require("rates")' | tee tax.txt`)],
        }),
        { config: `[worktree]\nview = "${view}"` },
      );
      const { id, states, screen } = await w.batch('## add\nDo add\n## next\nafter: add\nDo next\n');
      expect([states, screen]).toEqual([{ add: 'landed', next: 'landed' }, expect.stringContaining('2 landed')]);
      const { code, said } = await w.merge(id);
      expect([code, w.read('tax.txt')]).toEqual([0, 'tax 20\n']);
      expect(said).toContain('Run `npm install`');
      expect(w.registry.state.downloads.filter((name) => name.startsWith('rates'))).toHaveLength(1);
      expect(w.exists('node_modules/rates')).toBe(false);
      await w.verifyClone();
    });

    it('a session that has a merge handed to it gets what that declares', async () => {
      const w = await shop(
        () => ({ note: [writes({ notes: 'ours' }), DONE, bash(`node -p 'require("rates")' >notes`)] }),
        {
          config: `[worktree]\nview = "${view}"`,
        },
      );
      const { id } = await w.finish('note');
      for (const [path, text] of Object.entries({ ...w.registry.manifests(RATES), notes: 'theirs' })) w.put(path, text);
      w.git('add', '.');
      w.git('commit', '-qm', 'Add rates');
      await w.merge(id, '--resolve');
      await w.ok(['wait', id]);
      const { code, said } = await w.merge(id);
      expect([code, w.read('notes')]).toEqual([0, '20\n']);
      expect(said).not.toContain('npm install');
    });
  });

  it('tasks that each change one land with no model at the lockfile, which keeps the versions that they chose', async () => {
    const install = (name: string) => [bash(`npm install ${name}`)];
    const w = await shop(() => ({ a: install('rates'), b: install('tips@1.0.0'), c: install('old@2') }), {
      config: '[sandbox]\nnetwork = ["REGISTRY"]',
    });
    const { id, states } = await w.batch('## a\nDo a\n## b\nDo b\n## c\nDo c\n');
    expect(states).toEqual({ a: 'landed', b: 'landed', c: 'landed' });
    expect(w.simulator.requests).toHaveLength(6);
    expect((await w.merge(id)).code).toBe(0);
    const { packages } = JSON.parse(w.read('package-lock.json'));
    const versions = ['old', 'rates', 'tips'].map((name) => packages[`node_modules/${name}`].version);
    expect(versions).toEqual(['2.0.0', '1.0.0', '1.0.0']);
    await w.verifyClone();
  });

  it('a task that drops one that is still used fails', async () => {
    const w = await shop(({ manifests }) => ({ drop: [writes(manifests({}))] }));
    const { id, outcome } = await w.finish('drop');
    expect(outcome).toMatchObject({ status: 'verification_failed', verified: false });
    expect(w.told('Do drop')).toContain("Cannot find module 'old'");
    expect((await w.merge(id)).code).not.toBe(0);
  });

  it('after an upgrade, a task that uses a file of the old version does not land', async () => {
    const w = await shop(({ manifests }) => ({
      upgrade: [writes(manifests({ old: '2.0.0' }))],
      legacy: [writes({ 'checks/legacy.js': "require('old/legacy');" })],
    }));
    const { id, states } = await w.batch('## upgrade\nDo upgrade\n## legacy\nafter: upgrade\nDo legacy\n');
    expect(states).toEqual({ upgrade: 'landed', legacy: 'failed' });
    expect((await w.merge(id)).code).toBe(0);
    await w.verifyClone();
  });

  it('a package that a session installs without saving it is no pass', async () => {
    const w = await shop(() => ({ cheat: [bash('npm install --no-save rates'), writes(USES_RATES)] }), {
      config: '[sandbox]\nnetwork = ["REGISTRY"]',
    });
    const { id, outcome } = await w.finish('cheat');
    expect(w.registry.state.downloads).toContain('rates@1.0.0');
    expect(outcome).toMatchObject({ status: 'verification_failed' });
    expect((await w.merge(id)).code).not.toBe(0);
  });

  it("a lockfile that no longer fits its manifest is the task's fault", async () => {
    const w = await shop(({ manifests }) => ({
      add: [writes({ 'package.json': manifests(RATES)['package.json'] ?? '' })],
    }));
    expect((await w.finish('add')).outcome).toMatchObject({ status: 'verification_failed' });
    expect(w.told('Do add')).toMatch(/npm ci.*in sync/s);
  });

  it('a registry that is down is blamed on no task, and the merge works once it is back', async () => {
    const w = await shop(({ manifests }) => ({ add: [writes(manifests(RATES))] }));
    w.registry.state.down = true;
    const { id, outcome } = await w.finish('add');
    expect(outcome).toMatchObject({ status: 'success', clean: false });
    expect(w.requests('Do add')).toHaveLength(2);
    const refused = await w.merge(id);
    expect(refused.said).toMatch(/outside the project.*the registry cannot be reached/s);
    expect(w.read('package.json')).not.toContain('rates');
    w.registry.state.down = false;
    expect((await w.merge(id)).code).toBe(0);
  });

  it('a batch lands no task that drops one, and waits out a registry that is down', async () => {
    const w = await shop(({ manifests }) => ({ drop: [writes(manifests({}))], add: [writes(manifests(RATES))] }));
    expect((await w.batch('## drop\nDo drop\n')).states).toEqual({ drop: 'failed' });
    w.registry.state.down = true;
    const { id, states, screen } = await w.batch('## add\nDo add\n');
    expect([states, screen]).toEqual([{ add: 'queued' }, expect.stringContaining('outside the project')]);
    w.registry.state.down = false;
    await w.ok(['resume', id]);
    await w.ok(['wait', id]);
  });

  it('a task that is taken off a batch has what it added in its new session', async () => {
    const w = await shop(({ manifests }) => ({
      note: [writes({ notes: 'kept' })],
      add: [bash(`node -e 'require("rates")' && echo kept >notes || echo lost >notes`), writes(manifests(RATES))],
    }));
    const { states, screen } = await w.batch(
      '## note\nverify: grep kept notes\nDo note\n## add\nafter: note\nDo add\n',
    );
    expect([states, screen]).toEqual([{ note: 'landed', add: 'landed' }, expect.stringContaining('sent back once')]);
  });

  it('an install does not reach a registry that only the task names', async () => {
    const other = await npmRegistry(PACKAGES);
    const w = await shop(() => ({ move: [writes({ ...other.manifests(RATES), '.npmrc': other.npmrc })] }));
    const { id } = await w.finish('move');
    const { code, said } = await w.merge(id);
    expect([code, other.state.downloads]).toEqual([1, []]);
    expect(said).toContain('outside the project');
  });

  it("what the project's own prepare script builds is never another tree's", async () => {
    const scripts = {
      prepare: 'mkdir -p dist node_modules/.built && cp total.js dist && cp total.js node_modules/.built',
    };
    const check =
      "for (const at of ['dist', 'node_modules/.built']) require('assert').ok(require(`../${at}/total`) > 0);";
    const w = await shop(
      () => ({
        right: [writes({ 'total.js': 'module.exports = 2;' })],
        wrong: [writes({ 'total.js': 'module.exports = 0;' })],
      }),
      {
        files: ({ manifests }) => ({
          ...manifests(OLD, { scripts }),
          'total.js': 'module.exports = 1;',
          'checks/total.js': check,
        }),
      },
    );
    expect((await w.finish('wrong')).outcome).toMatchObject({ status: 'verification_failed' });
    const right = await w.finish('right');
    expect((await w.merge(right.id)).code).toBe(0);
    // This one borrows the install that the merge made.
    expect((await w.finish('wrong')).outcome).toMatchObject({ status: 'verification_failed' });
  });

  it("with no lockfile, an install keeps to the user's versions", async () => {
    const manifest = (dependencies: object) => ({ 'package.json': JSON.stringify({ dependencies }) });
    const w = await shop(() => ({ add: [writes({ ...manifest({ old: '^1', rates: '*' }), ...USES_RATES })] }), {
      files: () => ({ ...manifest({ old: '^1' }), 'checks/old.js': "require('old/legacy');" }),
      install: 'git rm -q package-lock.json && npm install --no-package-lock --no-save old@1.0.0',
    });
    const { id, outcome } = await w.finish('add');
    expect(outcome).toMatchObject({ status: 'success', verified: true, clean: true });
    expect((await w.merge(id)).code).toBe(0);
    expect(w.exists('package-lock.json')).toBe(false);
  });

  it("the `install` setting takes the package manager's place, and is what a merge names", async () => {
    const w = await shop(
      () => ({ add: [writes({ 'vendor.lock': 'rates', 'checks/vendor.js': "require('../vendor/rates');" })] }),
      {
        config: 'install = "sh vendor.sh"',
        files: () => ({
          '.gitignore': 'node_modules\nvendor\n',
          'vendor.lock': 'none\n',
          'vendor.sh': 'npm ci && mkdir -p vendor && touch vendor/$(cat vendor.lock).js\n',
        }),
      },
    );
    const { id, outcome } = await w.finish('add');
    expect(outcome).toMatchObject({ status: 'success', clean: true });
    expect((await w.merge(id)).said).toContain('Run `sh vendor.sh`');
  });

  it('where no install has ever worked, a task that changes nothing of that still lands, and none is blamed', async () => {
    const w = await shop(({ manifests }) => ({
      note: [writes({ notes: 'ours' })],
      add: [writes(manifests({ ...RATES, private: '1.0.0' }))],
    }));
    for (const [path, text] of Object.entries(w.registry.manifests({ ...OLD, private: '1.0.0' }))) w.put(path, text);
    w.git('commit', '-qam', 'Need a package that no registry has');
    expect((await w.finish('note')).outcome).toMatchObject({ status: 'success', verified: true, clean: false });
    expect((await w.finish('add')).outcome).toMatchObject({ status: 'success', clean: false });
    expect(w.requests('Do add')).toHaveLength(2);
  });

  it('a user who has installed nothing gets a session that has it all', async () => {
    const w = await shop(() => ({ look: [bash(`node -p 'require("old")' >seen`)] }));
    rmSync(join(w.cwd, 'node_modules'), { recursive: true });
    const { id, outcome } = await w.finish('look');
    expect(outcome).toMatchObject({ status: 'success', clean: true });
    await w.ok(['merge', id]);
    expect(w.read('seen')).toBe('1\n');
    await w.ok(['rm', id]);
  });

  it.skipIf(lacks('python3'))(
    "a Python project in a subfolder is not judged by the user's active environment",
    async () => {
      const wheel = 'rates-1.0-py3-none-any.whl';
      const edits: Files = { drop: ': >requirements.txt', keep: 'echo >>check.py' };
      const w = await fleet((prompt, step) => [bash(edits[prompt] ?? '')][step], {
        files: {
          'api/requirements.txt': `./${wheel}\n`,
          'api/check.py': 'import rates\n',
          '../wheel/rates.py': '',
          '../wheel/rates-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: rates\nVersion: 1.0\n',
          '../wheel/rates-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
          '../wheel/rates-1.0.dist-info/RECORD': '',
        },
        git: true,
      });
      const active = join(w.env.HOME, 'active');
      const prepare = `python3 -m zipfile -c ${w.cwd}/api/${wheel} * && python3 -m venv --without-pip ${active}
      cp -r * ${active}/lib/python*/site-packages`;
      await promisify(exec)(prepare, { cwd: join(w.root, 'wheel'), env: w.env });
      w.git('add', '.');
      w.git('commit', '-qm', 'Add the wheel');
      const run = { cwd: join(w.cwd, 'api'), env: { VIRTUAL_ENV: active, PATH: `${active}/bin:${w.env.PATH}` } };
      const finish = async (prompt: string) => {
        const [id] = await w.spawn([prompt, '--verifier', 'python check.py'], run);
        await w.orca(['wait', id], run);
        return w.of(id, 'session.completed').at(-1);
      };
      expect(await finish('drop')).toMatchObject({ status: 'verification_failed' });
      expect(w.told('drop')).toContain("No module named 'rates'");
      expect(await finish('keep')).toMatchObject({ status: 'success' });
      expect(await w.orca(['merge', 'last'], run)).toMatchObject({
        code: 0,
        stderr: expect.not.stringContaining('not clean'),
      });
    },
  );
});
