// What must hold for every toolchain, in the default mode, with a view and without.
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { ScriptedReply } from '@orca/probes/simulator';
import { afterAll, beforeAll, describe, expect, onTestFailed, onTestFinished, test } from 'vitest';
import { DONE, fleet } from '../e2e/background.ts';
import { bash, call, lacks, parseEvents, payloads, write } from '../e2e/harness.ts';
import type { Project } from './project.ts';
import { REGISTRY_NAME } from './registry.ts';
import { createUser, fingerprint, type User } from './user.ts';

/** Orca's own state, and where it keeps a session's checkpoints in the user's repository. */
const ORCAS = /^\.orca$|^shop\/\.git\/(objects|(logs\/)?refs\/(heads\/)?orca)$/;

/** The harness keeps package managers offline. */
const ONLINE = { npm_config_offline: undefined, PIP_NO_INDEX: undefined, UV_OFFLINE: undefined };

interface Task {
  from: 'passing' | 'failing';
  view: string;
  network?: string[];
  commands?: string[];
  source: string;
  env?: Record<string, string>;
}

/** Puts the user's checkout at `from`, and gives them an Orca whose model plays `play`. */
async function begin(user: User, task: Omit<Task, 'source'>, play: Parameters<typeof fleet>[0]) {
  const { from, view, network = [], env } = task;
  user.registry.downloads.length = 0;
  await user.run(`git reset -q --hard ${from}`);
  const w = await fleet(play);
  const state = join(user.home, '.orca');
  const run = { cwd: user.cwd, env: { ...ONLINE, ...user.env, ...env, ORCA_HOME: state } };
  w.put(join(state, 'config.toml'), `[worktree]\nview = "${view}"\n[sandbox]\nnetwork = ${JSON.stringify(network)}\n`);
  onTestFinished(async () => {
    await w.orca(['daemon', 'stop', '--force'], run);
    // An install that one test left would spare the next its own.
    await user.run(`chmod -R u+rwX ${state} && rm -rf ${state}`);
  });
  const look = () => fingerprint(user.home, (path) => ORCAS.test(relative(user.home, path)));
  const before = look();
  return {
    w,
    run,
    state,
    /** The end of the last request, past the system prompt. */
    lastSent: () =>
      w
        .sent()
        .replace(/^.*?<note>Working/s, '')
        .slice(-10_000),
    orca: (...args: string[]) => w.ok(args, run),
    eventsOf: (id: string) =>
      parseEvents(readFileSync(join(state, 'runtime', 'sessions', id, 'journal.jsonl'), 'utf8')),
    /** The user's files that have changed since. */
    changed: () => {
      const after = look();
      return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path));
    },
  };
}

/** Adds a dependency, upgrades it and drops another, each in a task that builds on the last. */
async function changeDependencies(project: Project, user: User, view: string) {
  const edit = (source: string) => [call('read_file', { path: project.source }), write(project.source, source)];
  const steps: Record<string, ScriptedReply[]> = {
    add: [bash(project.addRates), ...edit(project.usingRates('tax', true))],
    upgrade: [bash(project.upgradeRates), ...edit(project.usingRates('vat', true))],
    // It starts with what the others added, and at first forgets that the source uses what it drops.
    drop: [bash(project.verifier), bash(project.dropOld), DONE, ...edit(project.usingRates('vat', false))],
  };
  const network = project.editsOffline ? [] : [user.registry.address];
  const { w, run, orca, eventsOf, changed, lastSent } = await begin(
    user,
    { from: 'passing', view, network },
    (prompt, step) => steps[/Please (\w+)/.exec(prompt)?.[1] ?? '']?.[step],
  );
  const backlog = join(w.cwd, 'backlog.md');
  w.put(
    backlog,
    '## add\nPlease add.\n## upgrade\nafter: add\nPlease upgrade.\n## drop\nafter: upgrade\nPlease drop.\n',
  );
  const id = (await orca('batch', backlog, '--verifier', project.verifier)).trim();
  const waited = await w.orca(['wait', id], run);
  onTestFailed(() => console.error(`${waited.stdout}${waited.stderr}\nThe model was last sent:\n${lastSent()}`));
  expect(waited.code).toBe(0);
  expect(changed()).toEqual([]);

  const { tasks }: { tasks: { state: string; session_id: string }[] } = JSON.parse(await orca('ps', id, '--json'));
  expect(tasks.map(({ state }) => state)).toEqual(['landed', 'landed', 'landed']);
  const events = tasks.map((task) => eventsOf(task.session_id));
  expect(payloads(events.flat(), 'approval.requested')).toEqual([]);
  expect(payloads(events.flat(), 'tool.call.completed').filter(({ status }) => status !== 'success')).toEqual([]);
  const verdicts = events.map((each) => payloads(each, 'verification.completed').map(({ passed }) => passed));
  expect(verdicts).toEqual([[true], [true], [false, true]]);
  const { code, stdout, stderr } = await w.orca(['merge', id], run);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return stdout + stderr;
}

/** Spawns a task and waits for it. Whatever its outcome, it asked for nothing and changed nothing of the user's. */
async function attempt(project: Project, user: User, task: Task) {
  const { from, commands = [], source } = task;
  const steps: ScriptedReply[] = [
    ...commands.map((command) => bash(command)),
    call('read_file', { path: project.source }),
    write(project.source, source),
  ];
  const { w, run, state, orca, eventsOf, changed, lastSent } = await begin(user, task, (_, step) => steps[step]);
  const [id] = await w.spawn(['Make the test pass', '--verifier', project.verifier], run);
  const waited = await w.orca(['wait', id], run);
  const events = eventsOf(id);
  const story = `${waited.stdout}${waited.stderr}\nThe model was last sent:\n${lastSent()}`;
  onTestFailed(() => console.error(story));

  expect(changed()).toEqual([]);
  expect(payloads(events, 'approval.requested')).toEqual([]);
  expect(payloads(events, 'tool.call.completed').map(({ status }) => status)).toEqual(steps.map(() => 'success'));

  return {
    outcome: payloads(events, 'session.completed').at(-1),
    told: w.sent(),
    /** Merges and removes the session, and gives the paths that changed. */
    async merge() {
      await orca('merge', id);
      await orca('rm', id);
      for (const kept of ['sessions', 'worktrees']) expect(readdirSync(join(state, 'runtime', kept))).not.toContain(id);
      expect(readFileSync(join(user.cwd, project.source), 'utf8')).toBe(source);
      expect(await user.run('git status --porcelain')).toBe('');
      return (await user.run(`git diff --name-only ${from}`)).trim().split('\n');
    },
  };
}

export function checkToolchain(project: Project): void {
  describe.skipIf(project.programs.some(lacks))(`${project.name},`, () => {
    let user: User;
    beforeAll(async () => {
      if (process.getuid?.() === 0)
        throw new Error('Run these as an ordinary user: root may write where users cannot.');
      user = await createUser(project);
      await user.install();
    });
    afterAll(() => user?.remove());

    describe.for(['auto', 'off'])('with view = %s', (view) => {
      test('a right fix is verified and merged', async () => {
        const task = await attempt(project, user, { view, from: 'failing', source: project.adding(20) });
        expect(task.outcome).toMatchObject({ status: 'success', verified: true });
        expect(await task.merge()).toEqual([project.source]);
      });

      test("a wrong change fails, though the user's checkout passes", async () => {
        const task = await attempt(project, user, { view, from: 'passing', source: project.adding(7) });
        expect(task.outcome).toMatchObject({ status: 'verification_failed', verified: false });
        expect(task.told).toContain('total is 107');
      });

      test('a batch adds, upgrades and drops a dependency, and a fresh clone passes', async () => {
        const merged = await changeDependencies(project, user, view);
        const { url, downloads } = user.registry;
        expect(downloads).toContainEqual(expect.stringMatching(`^${url}/.*rates`));
        expect(await user.run('git diff --name-only passing')).toContain(project.manifest);
        expect(readFileSync(join(user.cwd, project.source), 'utf8')).toBe(project.usingRates('vat', false));
        await user.verifyClone();
        expect(/Run `(.+)`/.exec(merged)?.[1]).toBe(project.catchUp);
      });
    });

    test("a dependency is added over TLS, by name, through the session's proxy", async () => {
      const { url, certificate, downloads } = user.registry;
      const named = `https://${REGISTRY_NAME}`;
      const task = await attempt(project, user, {
        view: 'auto',
        from: 'failing',
        network: [REGISTRY_NAME],
        env: { https_proxy: url, ...project.overTls(named, certificate) },
        commands: [`perl -pi -e 's|${url}|${named}|g' $(git ls-files)`, project.addRates],
        source: project.usingRates('tax', false),
      });
      expect(task.outcome).toMatchObject({ status: 'success', verified: true });
      expect(downloads).toContainEqual(expect.stringMatching(`^${named}/.*rates`));
    });
  });
}
