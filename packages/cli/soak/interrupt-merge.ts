// Cuts `orca merge`, `rm` and `fork` short at seeded points, and checks that everything is whole afterwards.
import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startSimulator } from '@orca/probes/simulator';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

const COMMANDS = ['merge', 'rm', 'fork'] as const;
/** `full` caps the size of a file, which fails a write half-way as a full disk does, and needs no mount. */
const CUTS = ['SIGKILL', 'SIGINT', 'full'] as const;
type Command = (typeof COMMANDS)[number];
type Cut = (typeof CUTS)[number];

interface Interruptions {
  problems: string[];
  /** How many commands were stopped before they had finished, and how many merges had then to be taken back. */
  cut: number;
  takenBack: number;
}

const FILES = 300;
/** Rewrites the even files, deletes the odd ones, adds as many again, and turns a file into a folder. */
const WORK = `for n in $(seq 0 2 ${FILES - 1}); do yes new | head -$((n * 40 + 1)) > f$n; rm f$((n + 1)); echo added > g$n; done
rm shape; mkdir shape; echo inner > shape/inner`;

/** Each round interrupts every command in every way. */
export async function interruptMerge(
  seed: number,
  rounds: number,
  bin = process.env.ORCA_BIN ?? '',
): Promise<Interruptions> {
  const generator = xoroshiro128plus(seed);
  const random = (): number => uniformFloat64(generator);
  const simulator = await startSimulator({
    script: ({ body }) =>
      body.messages.some(({ role }) => role === 'assistant')
        ? { text: 'Done.' }
        : { calls: [{ name: 'bash', arguments: { command: WORK } }] },
    keepRequests: false,
  });
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'orca-interrupt-')));
  const [cwd, home] = [join(root, 'project'), join(root, 'home')];
  const env = {
    PATH: process.env.PATH,
    HOME: root,
    ORCA_HOME: home,
    ORCA_API_KEY: 'soak',
    ORCA_BASE_URL: simulator.url,
  };
  const result: Interruptions = { problems: [], cut: 0, takenBack: 0 };
  const git = (...args: string[]): string => execFileSync('git', args, { cwd, env, encoding: 'utf8' }).trimEnd();
  const list = (path: string): string[] => (fs.existsSync(path) ? fs.readdirSync(path).sort() : []);
  const state = (name: string): string => join(home, 'runtime', name);

  function start(
    args: string[],
    blocks = 'unlimited',
  ): { pid: number; done: Promise<{ ok: boolean; out: string; err: string }> } {
    const limited = ['-c', `trap '' XFSZ; ulimit -f ${blocks}; exec "$@"`, 'sh', process.execPath, bin, ...args];
    const child = spawn('sh', limited, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    const heard = { out: '', err: '' };
    child.stdout.on('data', (text) => (heard.out += text));
    child.stderr.on('data', (text) => (heard.err += text));
    return {
      pid: child.pid as number,
      done: new Promise((resolve) => child.on('close', (code) => resolve({ ok: code === 0, ...heard }))),
    };
  }

  async function orca(...args: string[]): Promise<string> {
    const { ok, out, err } = await start(args).done;
    if (!ok) throw new Error(`orca ${args.join(' ')} failed: ${err}`);
    if (err.includes('has been taken back')) result.takenBack++;
    return out.trim();
  }

  /** Waits for a sign that the command has reached a random one of its stages, then cuts it within a few milliseconds. */
  async function interrupt(args: string[], how: Cut, signs: (() => boolean)[]): Promise<void> {
    const { pid, done } = start(args, how === 'full' ? String(Math.floor(2 ** (random() * 7))) : undefined);
    const [sign, delay] = [signs[Math.floor(random() * signs.length)], random() ** 3 * 40];
    const run = { ended: false };
    void done.then(() => (run.ended = true));
    if (how !== 'full') {
      while (!run.ended && !sign?.()) await sleep(1);
      await sleep(delay);
      if (!run.ended) process.kill(-pid, how);
    }
    if (!(await done).ok) result.cut++;
  }

  function filesIn(folder: string): Map<string, string> {
    const names = [...list(folder), 'shape/inner'].filter((name) => name !== '.git');
    const isFile = (name: string): boolean =>
      fs.existsSync(join(folder, name)) && fs.statSync(join(folder, name)).isFile();
    return new Map(names.filter(isFile).map((name) => [name, fs.readFileSync(join(folder, name), 'utf8')]));
  }

  const same = (a: Map<string, string>, b: Map<string, string>): boolean =>
    a.size === b.size && [...a].every(([name, text]) => b.get(name) === text);

  function hold(condition: boolean, problem: string): void {
    if (!condition) throw new Error(problem);
  }

  /** Every folder, note and ref belongs to a session that `ps` lists, and every listed session has its work. */
  async function holdTidy(work: Map<string, string>): Promise<string[]> {
    const ids = (JSON.parse(await orca('ps', '--json')) as { id: string }[]).map(({ id }) => id);
    const names = ['sessions', 'worktrees', 'borrowed', 'notes', 'drafts'].flatMap((name) => list(state(name)));
    const refs = git('for-each-ref', '--format=%(refname)', 'refs/heads/orca', 'refs/orca').split('\n');
    const owners = [
      ...names.map((name) => name.replace(/\.json(\.new)?$/, '')),
      ...refs.flatMap((ref) => /\w{10}/.exec(ref) ?? []),
    ];
    const orphans = [
      ...owners.filter((name) => !ids.includes(name)),
      ...list(state('intents')).filter((name) => !name.startsWith('tmp_')),
      ...list(join(cwd, '.git')).filter((name) => /^orca-|\.lock$/.test(name)),
    ];
    hold(orphans.length === 0, `orphaned: ${orphans.join(', ')}`);
    for (const id of ids) hold(same(filesIn(join(state('worktrees'), id)), work), `the work of ${id} is not whole`);
    return ids;
  }

  try {
    fs.mkdirSync(cwd);
    fs.writeFileSync(join(root, '.gitconfig'), '[user]\nname = Soak\nemail = soak@example.invalid\n');
    for (const name of ['shape', 'mine', ...Array.from({ length: FILES }, (_, at) => `f${at}`)])
      fs.writeFileSync(join(cwd, name), `old ${name}\n`);
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Start'],
    ])
      git(...args);
    const base = git('rev-parse', 'HEAD');
    const source = await orca('spawn', 'work', '--mode', 'full-auto');
    await orca('wait', source);
    await orca('daemon', 'stop');
    const work = filesIn(join(state('worktrees'), source));
    const has = (folder: string, pattern: RegExp) => (): boolean => list(folder).some((name) => pattern.test(name));

    const trials: Record<Command, (how: Cut) => Promise<void>> = {
      async merge(how) {
        git('reset', '-q', '--hard', base);
        fs.writeFileSync(join(cwd, 'mine'), 'uncommitted\n');
        const [before, after] = [filesIn(cwd), new Map([...work, ['mine', 'uncommitted\n']])];
        await interrupt(['merge', source], how, [
          has(join(cwd, '.git/objects'), /^tmp_orca/),
          has(state('intents'), /\.merge$/),
          () => !fs.existsSync(join(cwd, 'f1')),
          () => fs.existsSync(join(cwd, 'g0')),
          () => fs.existsSync(join(cwd, 'shape/inner')),
        ]);
        for (const [name, text] of filesIn(cwd))
          hold(text === before.get(name) || text === after.get(name), `${name} is neither old nor new`);
        await holdTidy(work);
        hold(same(filesIn(cwd), git('rev-parse', 'HEAD') === base ? before : after), 'the checkout is half merged');
        hold(git('status', '--porcelain') === ' M mine', 'git status shows more than the user changed');
        await orca('merge', source);
        hold(same(filesIn(cwd), after) && git('status', '--porcelain') === ' M mine', 'the second merge is wrong');
      },
      async rm(how) {
        const id = await orca('fork', source);
        await interrupt(['rm', id, '--force'], how, [
          () => true,
          () => !fs.existsSync(join(state('sessions'), id)),
          () => !fs.existsSync(join(state('worktrees'), id, 'f0')),
          () => !fs.existsSync(join(state('borrowed'), id)),
        ]);
        if ((await holdTidy(work)).includes(id)) await orca('rm', id, '--force');
      },
      async fork(how) {
        await interrupt(['fork', source], how, [
          has(state('sessions'), /draft/),
          ...['notes', 'borrowed', 'worktrees'].map((name) => () => list(state(name)).length > 1),
          () =>
            list(state('worktrees')).some((id) => id !== source && fs.existsSync(join(state('worktrees'), id, 'g0'))),
        ]);
        for (const id of await holdTidy(work)) if (id !== source) await orca('rm', id, '--force');
      },
    };
    for (let round = 0; round < rounds; round++)
      for (const command of COMMANDS)
        for (const how of CUTS)
          await trials[command](how).catch((error: Error) =>
            result.problems.push(`${command} under ${how}, seed ${seed}, round ${round}: ${error.message}`),
          );
    return result;
  } finally {
    await start(['daemon', 'stop', '--force']).done;
    await simulator.close();
    fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}
