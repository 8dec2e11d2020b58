// A real Temporal server, a bare remote, a simulated model, a user, and workers that share no folder with anyone.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ScriptedReply, startSimulator } from '@orca/probes/simulator';
import type { OrcaEvent, Summary } from '@orca/protocol';

export const KEY = 'sk-pool-0123456789abcdef';
export const SETUP = '[worktree]\nsetup = "mkdir -p node_modules && date +%s%N > node_modules/stamp"';
export const DONE = { text: 'Done.' };
export const BIN = process.env.ORCA_BIN ?? resolve(import.meta.dirname, '../../../bin/orca.js');

/** `step` counts the replies in the conversation so far, so a request that is sent again gets the same answer. */
type Play = (step: number, sent: string) => ScriptedReply | Promise<ScriptedReply>;

interface Running {
  child: ChildProcess;
  output: { stdout: string; stderr: string };
  done: Promise<{ code: number | null; stdout: string; stderr: string }>;
}

export async function until<Value>(what: string, look: () => Value | Promise<Value>): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + 200_000; Date.now() < deadline; await sleep(200)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function startPool(files: Record<string, string>, takeoverSeconds = 10) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'orca-pool-')));
  const [cwd, bare, port] = [join(root, 'project'), join(root, 'remote.git'), await freePort()];
  const address = `127.0.0.1:${port}`;
  const plays = new Map<string, Play>();
  const running = new Set<Running>();
  const simulator = await startSimulator({
    apiKey: KEY,
    script({ body: { messages } }) {
      const prompt = JSON.stringify(messages.find(({ role }) => role === 'user')?.content);
      // A task's prompt goes on to name the other tasks, so the name that comes first is its own.
      const named = [...plays].filter(([name]) => prompt.includes(name));
      const play = named.sort(([a], [b]) => prompt.indexOf(a) - prompt.indexOf(b))[0]?.[1];
      return play?.(messages.filter(({ role }) => role === 'assistant').length, JSON.stringify(messages)) ?? DONE;
    },
  });

  function put(path: string, text: string): void {
    mkdirSync(dirname(resolve(cwd, path)), { recursive: true });
    writeFileSync(resolve(cwd, path), text);
  }

  /** The environment of a machine with a home of its own. */
  function machine(name: string, { config = '', remote = {} }: { config?: string; remote?: object } = {}) {
    const table = Object.entries({ temporal: address, git: bare, takeover_seconds: takeoverSeconds, ...remote });
    const lines = table.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join('');
    put(join(root, name, '.orca', 'config.toml'), `base_url = "${simulator.url}"\n${config}\n[remote]\n${lines}`);
    put(join(root, name, '.gitconfig'), '[user]\nname = Test\nemail = test@example.invalid\n');
    return { PATH: `${dirname(process.execPath)}:${process.env.PATH}`, HOME: join(root, name) };
  }

  function start(program: string, args: string[], env: NodeJS.ProcessEnv, folder = cwd): Running {
    const child = spawn(program, args, { cwd: folder, env, stdio: ['ignore', 'pipe', 'pipe'] });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
    const done = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
    const started = { child, output, done: done.finally(() => running.delete(started)) };
    running.add(started);
    return started;
  }

  // The user has no key: only workers do.
  const user = machine('user');
  const git = (...args: string[]): string => execFileSync('git', args, { cwd, env: user, encoding: 'utf8' }).trimEnd();
  const orca = (args: string[], env: NodeJS.ProcessEnv = user): Running['done'] =>
    start(process.execPath, [BIN, ...args], env).done;
  const temporal = (...args: string[]): Running['done'] =>
    start('temporal', [...args, '--address', address], user).done;

  async function must(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await orca(args);
    if (code !== 0) throw new Error(`orca ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}\n${logs()}`);
    return stdout.trim();
  }

  const workers = new Map<string, Running>();
  const logs = (): string => [...workers].map(([name, { output }]) => `${name}:\n${output.stderr}`).join('\n');

  async function startServer(): Promise<Running> {
    const flags = [
      '--headless',
      '--ip',
      '127.0.0.1',
      '--port',
      String(port),
      '--db-filename',
      join(root, 'temporal.db'),
    ];
    const server = start('temporal', ['server', 'start-dev', ...flags, '--log-level', 'error'], user);
    await until('the server', () => {
      if (server.child.exitCode !== null) throw new Error(server.output.stderr);
      return server.output.stdout.includes(String(port));
    });
    await until('its namespace', async () => (await temporal('workflow', 'count')).code === 0);
    return server;
  }

  for (const [path, text] of Object.entries(files)) put(path, text);
  git('init', '-q', '-b', 'main');
  git('add', '.');
  git('commit', '-qm', 'Start');
  git('init', '-q', '--bare', bare);
  let server = await startServer();

  return {
    root,
    cwd,
    env: user,
    bare,
    port,
    plays,
    workers,
    simulator,
    logs,
    put,
    git,
    machine,
    start,
    orca,
    must,
    temporal,
    spawn(prompt: string, play: Play, ...flags: string[]): Promise<string> {
      plays.set(prompt, play);
      return must('spawn', '--remote', ...flags, prompt);
    },
    async startWorker(name: string, { config = '', remote = {}, slots = 1, variables = {} } = {}): Promise<Running> {
      const env = { ...machine(name, { config, remote }), DEEPSEEK_API_KEY: KEY, ...variables };
      const worker = start(process.execPath, [BIN, 'worker', '--name', name, '--slots', String(slots)], env, env.HOME);
      workers.set(name, worker);
      await until(`worker ${name}`, () => {
        if (worker.child.exitCode !== null) throw new Error(worker.output.stderr);
        return worker.output.stderr.includes('serves the queue');
      });
      return worker;
    },
    async restartServer(): Promise<void> {
      server.child.kill('SIGKILL');
      await server.done;
      server = await startServer();
    },
    summary: async (id: string) =>
      (JSON.parse(await must('ps', '--json')) as Summary[]).find((each) => each.id === id) as Summary,
    events: async (id: string) =>
      (await must('logs', id, '--json')).split('\n').map((line) => JSON.parse(line) as OrcaEvent),
    async close(): Promise<void> {
      await orca(['daemon', 'stop', '--force']);
      for (const { child } of running) child.kill('SIGKILL');
      await Promise.all([...running].map(({ done }) => done));
      await simulator.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export type TestPool = Awaited<ReturnType<typeof startPool>>;

export function bash(command: string, more: object = {}): ScriptedReply {
  return { calls: [{ name: 'bash', arguments: { command, ...more } }] };
}
