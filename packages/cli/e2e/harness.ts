// Runs the built CLI against the simulator, in a scratch home and workspace that go when the test ends.
import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Script, type ScriptedReply, type SimulatorOptions, startSimulator } from '@orca/probes/simulator';
import type { OrcaEvent, Outcome } from '@orca/protocol';
import { expect, onTestFinished, vi } from 'vitest';

export const BIN = process.env.ORCA_BIN ?? resolve(import.meta.dirname, '../../../bin/orca.js');
export const KEY = 'sk-test-0123456789abcdef';

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  cwd?: string;
  /** A command that runs `orca`, as in a namespace or as another user. */
  under?: string[];
}

export interface WorldOptions extends Partial<Omit<SimulatorOptions, 'script'>> {
  files?: Record<string, string | Buffer>;
  /** The user's config.toml. */
  config?: string;
  /** Makes the workspace a repository, with `files` committed. */
  git?: boolean;
  /** The test means to have requests refused. */
  rejections?: boolean;
}

export function call(name: string, args: object | string): ScriptedReply {
  return { calls: [{ name, arguments: args }] };
}

export function bash(command: string, more: object = {}): ScriptedReply {
  return call('bash', { command, ...more });
}

export function write(path: string, content: string): ScriptedReply {
  return call('write_file', { path, content });
}

export function until<Value>(condition: () => Value | Promise<Value>) {
  return vi.waitUntil(condition, { timeout: 60_000, interval: 25 });
}

/** For `skipIf`: a missing program skips a test on a developer's machine, and fails it in CI. */
export function lacks(program: string): boolean {
  const missing = !process.env.CI && spawnSync('sh', ['-c', 'command -v "$0"', program]).status !== 0;
  if (missing) console.warn(`Skipping the tests that need ${program}, which is not installed.`);
  return missing;
}

export function parseEvents(jsonl: string): OrcaEvent[] {
  return jsonl
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export function payloads<Type extends OrcaEvent['type']>(events: OrcaEvent[], type: Type) {
  return events.filter((event) => event.type === type).map(({ payload }) => payload as OrcaEvent<Type>['payload']);
}

export async function world(script: Script, { files = {}, config, git, rejections, ...options }: WorldOptions = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'orca-e2e-')));
  const cwd = join(root, 'project');
  const home = join(root, 'user', '.orca');
  const simulator = await startSimulator({
    script,
    apiKey: KEY,
    recordTo: process.env.ORCA_RECORD_REQUESTS,
    ...options,
  });
  const env = {
    // Last, since Node's folder may hold another git than the one under test.
    PATH: `${process.env.PATH}:${dirname(process.execPath)}`,
    HOME: join(root, 'user'),
    ORCA_HOME: home,
    DEEPSEEK_API_KEY: KEY,
    DEEPSEEK_BASE_URL: simulator.url,
    npm_config_update_notifier: 'false',
    // A clean room installs what a project declares, and no test may reach a real registry that way.
    npm_config_offline: 'true',
    PIP_NO_INDEX: '1',
    UV_OFFLINE: '1',
  };
  const children = new Set<ChildProcess>();

  function put(path: string, content: string | Buffer): void {
    mkdirSync(dirname(resolve(cwd, path)), { recursive: true });
    writeFileSync(resolve(cwd, path), content);
  }

  function runGit(...args: string[]): string {
    return execFileSync('git', args, { cwd, env, encoding: 'utf8' }).trimEnd();
  }

  /** Starts `orca` and leaves it running. `output` grows as it prints. */
  function start(args: string[], run: RunOptions = {}) {
    const [program = '', ...words] = [...(run.under ?? []), process.execPath, BIN, ...args];
    const child = spawn(program, words, { cwd: run.cwd ?? cwd, env: { ...env, ...run.env } });
    const output = { stdout: '', stderr: '' };
    children.add(child);
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
    child.stdin.on('error', () => undefined).end(run.input);
    const done = new Promise<Result>((finish) => child.on('close', (code) => finish({ code, ...output })));
    return { child, output, done };
  }

  function orca(args: string[], run?: RunOptions): Promise<Result> {
    return start(args, run).done;
  }

  /** `orca exec` with JSONL output, parsed. */
  async function exec(args: string[], run?: RunOptions) {
    const result = await orca(['exec', '--output-format', 'jsonl', ...args], run);
    const events = parseEvents(result.stdout);
    const of = <Type extends OrcaEvent['type']>(type: Type) => payloads(events, type);
    return {
      ...result,
      events,
      of,
      id: events[0]?.session_id ?? '',
      outcome: of('session.completed').at(-1) as Outcome,
    };
  }

  mkdirSync(cwd);
  mkdirSync(env.HOME);
  for (const [path, content] of Object.entries(files)) put(path, content);
  if (config !== undefined) put(join(home, 'config.toml'), config);
  put(
    join(env.HOME, '.gitconfig'),
    '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n',
  );
  if (git)
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Start', '--allow-empty'],
    ])
      runGit(...args);

  onTestFinished(async () => {
    for (const child of children) child.kill('SIGKILL');
    if (existsSync(join(home, 'runtime', 'daemon'))) await orca(['daemon', 'stop', '--force']);
    await simulator.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    if (!rejections) expect(simulator.rejections.map(({ error }) => error)).toEqual([]);
  });

  return {
    root,
    cwd,
    home,
    env,
    simulator,
    start,
    orca,
    exec,
    put,
    git: runGit,
    read: (path: string) => readFileSync(resolve(cwd, path), 'utf8'),
    exists: (path: string) => existsSync(resolve(cwd, path)),
    journal: (id: string) => join(home, 'runtime', 'sessions', id, 'journal.jsonl'),
    /** All the text that the model was sent in a request; by default the last. */
    sent: (index = -1) =>
      (simulator.requests.at(index)?.body.messages ?? [])
        .map(({ content }) => (typeof content === 'string' ? content : JSON.stringify(content)))
        .join('\n'),
  };
}

export type World = Awaited<ReturnType<typeof world>>;
