import { type ChildProcess, type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rm, stat } from 'node:fs/promises';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { codeOf, type Environment, OrcaError } from '@orca/base';
import { asVariables, settingsIn } from './environment.ts';
import { NO_HOOKS, withoutHooks } from './no-hooks.ts';

export interface GitOptions {
  cwd: string;
  env: Environment;
  /** Set after the inherited variables have been stripped. */
  variables?: Record<string, string>;
  /** Git settings, above any that the user's environment has. */
  settings?: Record<string, string>;
  /** Nobody else writes the index that `variables` names, so a lock that git leaves on it may be removed. */
  ownsIndex?: boolean;
  /** Runs the user's hooks. Only for a command that acts for them in their checkout, and changes no file there. */
  withHooks?: boolean;
  input?: string | Buffer | Readable;
  timeoutMs?: number;
  signal?: AbortSignal;
}

interface GitOutput {
  stdout: Buffer;
  stderr: Buffer;
}

/** Git was stopped for taking too long or printing too much. */
export class GitOverrun extends OrcaError {}

/** A signal that was meant for Orca ended git. */
export class GitInterrupted extends OrcaError {}

const MAX_OUTPUT_MIB = 256;
const WRITES_INDEX = new Set(['update-index', 'read-tree', 'write-tree']);
/** These would point git at another repository or change how it reads arguments, as when Orca runs from a hook. */
const INHERITED =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_\w+|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX|IMPLICIT_WORK_TREE|(GRAFT|SHALLOW)_FILE|QUARANTINE_PATH|REPLACE_REF_BASE|CONFIG(_PARAMETERS)?|\w+_PATHSPECS|ATTR_SOURCE|EXTERNAL_DIFF|DIFF_OPTS|TRACE\w*)$/;

function environmentOf({ env, variables, settings = {}, withHooks }: GitOptions): Environment {
  const inherited = Object.entries(env).filter(([name]) => !INHERITED.test(name));
  const hooks = withHooks ? {} : { GIT_CONFIG_PARAMETERS: NO_HOOKS };
  // A git that is kept from the user's config file is kept from these too.
  const config = asVariables([...(variables?.GIT_CONFIG_GLOBAL ? [] : settingsIn(env)), ...Object.entries(settings)]);
  return { ...Object.fromEntries(inherited), LC_ALL: 'C', GIT_TERMINAL_PROMPT: '0', ...hooks, ...config, ...variables };
}

/** The options, with whatever more this version of git needs to run no hook. */
async function hookless<Options extends GitOptions>(args: readonly string[], options: Options): Promise<Options> {
  const { cwd, env, variables, timeoutMs, withHooks } = options;
  if (withHooks) return options;
  const ask = async (...words: string[]): Promise<string> =>
    (await git(words, { cwd, env, variables, timeoutMs })).stdout.toString();
  const settings = await withoutHooks(subcommandOf(args), env, ask);
  return { ...options, variables: { ...variables, GIT_CONFIG_PARAMETERS: settings } };
}

/** The status with which git ended, for an error that `git` threw. */
export function exitCodeOf(error: unknown): number | undefined {
  const code = (error as { cause?: { code?: unknown } }).cause?.code;
  return typeof code === 'number' ? code : undefined;
}

/** Ctrl-C, a closed terminal and a shutdown signal all of Orca's processes, and so end its git too. */
export function wasInterrupted({ killed, signalCode }: ChildProcess): boolean {
  return !killed && (signalCode === 'SIGINT' || signalCode === 'SIGTERM' || signalCode === 'SIGHUP');
}

/** An Orca that outlives the signal is winding up, and still needs the result. */
export function retryInterrupted<Result>(run: () => Promise<Result>): Promise<Result> {
  return run().catch((error: unknown) => (error instanceof GitInterrupted ? run() : Promise.reject(error)));
}

/** Git leaves its lock behind if a signal comes just as it takes it. */
async function unlockIndex(args: readonly string[], { variables, ownsIndex }: GitOptions): Promise<void> {
  const index = ownsIndex && variables?.GIT_INDEX_FILE;
  if (index && WRITES_INDEX.has(subcommandOf(args))) await rm(`${index}.lock`, { force: true });
}

function subcommandOf(args: readonly string[]): string {
  return args.find((arg) => /^[a-z][a-z-]*$/.test(arg)) ?? '';
}

/** Runs git and returns its output as bytes. Any failure is an `OrcaError`. */
export function git(args: readonly string[], options: GitOptions): Promise<GitOutput> {
  const run = (): Promise<GitOutput> =>
    runOnce(args, options).catch(async (error: unknown) => {
      if (error instanceof GitInterrupted) await unlockIndex(args, options);
      throw error;
    });
  // A stream can be read only once, so the `streamGit` that feeds it starts again instead.
  return options.input instanceof Readable ? run() : retryInterrupted(run);
}

async function runOnce(args: readonly string[], options: GitOptions): Promise<GitOutput> {
  const env = environmentOf(await hookless(args, options));
  const { cwd, timeoutMs: timeout, signal } = options;
  if (!(await stat(cwd).catch(() => undefined))?.isDirectory()) throw new OrcaError(`${cwd} is not a folder.`);
  return new Promise((resolve, reject) => {
    const settings = { cwd, env, timeout, signal, encoding: 'buffer', maxBuffer: MAX_OUTPUT_MIB * 2 ** 20 } as const;
    const child = execFile('git', args, settings, (error, stdout, stderr) => {
      if (!error) return resolve({ stdout, stderr });
      if (codeOf(error) === 'ENOENT') return reject(new OrcaError('git was not found. Install it, or add it to PATH.'));
      const name = `git ${subcommandOf(args)}`;
      if (codeOf(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
        return reject(new GitOverrun(`${name} printed more than ${MAX_OUTPUT_MIB} MiB.`));
      if (error.killed && timeout) return reject(new GitOverrun(`${name} took more than ${timeout / 1000} seconds.`));
      const why = stderr.toString().trim().slice(-2000) || `it ended with ${error.signal ?? error.code}`;
      const Failure = wasInterrupted(child) ? GitInterrupted : OrcaError;
      reject(new Failure(`${name} failed: ${why}`, { cause: error }));
    });
    // If git stops reading early, its exit status says why.
    const stdin = child.stdin?.on('error', () => {});
    if (stdin && options.input instanceof Readable) options.input.pipe(stdin);
    else stdin?.end(options.input);
  });
}

export function spawnGit(
  args: readonly string[],
  options: GitOptions & { detached?: boolean },
): ChildProcessWithoutNullStreams {
  const { cwd, timeoutMs: timeout, detached } = options;
  return spawn('git', args, { cwd, env: environmentOf(options), timeout, detached });
}

/** Runs git and hands its output to `consume` as a stream, so that it may be of any size. */
export function streamGit(
  args: readonly string[],
  options: GitOptions & { input: string; detached?: boolean },
  consume: (output: Readable) => Promise<unknown> = text,
): Promise<void> {
  return retryInterrupted(async () =>
    streamOnce(spawnGit(args, await hookless(args, options)), options.input, consume),
  );
}

async function streamOnce(
  child: ChildProcessWithoutNullStreams,
  input: string,
  consume: (output: Readable) => Promise<unknown>,
): Promise<void> {
  child.stdin.on('error', () => {}).end(input);
  // Node discards a child's output if it exits while nobody reads.
  const output = child.stdout.pipe(new PassThrough());
  const consumed = consume(output).finally(() => output.resume());
  const [ended, why, used] = await Promise.allSettled([once(child, 'close'), text(child.stderr), consumed]);
  if (wasInterrupted(child)) throw new GitInterrupted(`git failed: it ended with ${child.signalCode}`);
  if (ended.status === 'rejected' || ended.value[0] !== 0)
    throw new OrcaError(`git failed: ${why.status === 'fulfilled' ? why.value.trim().slice(-2000) : why.reason}`, {
      cause: ended,
    });
  if (used.status === 'rejected') throw used.reason;
}
