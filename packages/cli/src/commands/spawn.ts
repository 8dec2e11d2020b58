import { randomUUID } from 'node:crypto';
import { checkPrompt, loadSettings } from '@orca/runtime';
import { messageOf, OrcaError } from '@orca/base';
import { type Client, hasStarted, markUnreported, newSessionId, type SpawnOptions as Where } from '@orca/fleet/client';
import { withClient } from '../client.ts';
import { openInput, readInput } from '../input.ts';
import { cwdOf, flagsOf, type SessionOptions } from '../options.ts';
import { notify, say, warn } from '../output/terminal.ts';

interface SpawnOptions extends SessionOptions {
  tasks?: string;
  worktree: boolean;
  attempts?: number;
  remote?: boolean;
}

interface Start {
  id: string;
  prompt: string;
  race?: string;
  /** Its task's place in the list, from 1. */
  number: number;
}

const SIGNALS = ['SIGINT', 'SIGTERM'];
const INTERRUPTED = 130;
/** Tabs, line and page breaks, the mark with which DOS ended a file, and the start of a colour. */
const CONTROLS_IN_TEXT = '\t\n\v\f\x1a\x1b';
const MAX_SESSIONS = 10_000;
/** Sessions in one request. Each waits for a write to reach the disk, so one at a time would be slow. */
const BATCH = 125;

export async function spawn(given: string[], options: SpawnOptions): Promise<number> {
  const { tasks, attempts = 1, worktree, goal, remote } = options;
  const typed = given.at(-1) === '-' ? given.with(-1, await readInput()) : given;
  const prompts = [...typed, ...(tasks === undefined ? [] : await readTasks(tasks))];
  const where = { cwd: cwdOf(options), flags: flagsOf(options), goal, worktree, remote };
  if (prompts.length === 0) throw new OrcaError('Give at least one prompt, or a file of them with --tasks.');
  if (prompts.length * attempts > MAX_SESSIONS) throw new OrcaError(`One command may start ${MAX_SESSIONS} sessions.`);
  const unverified = !options.verifier && (await lacksVerifier(where));
  if (attempts > 1 && unverified)
    throw new OrcaError('--attempts needs --verifier, which decides the winner. The verifier setting does too.');
  if (remote && (attempts > 1 || !worktree))
    throw new OrcaError(`--remote does not go with ${worktree ? '--attempts' : '--no-worktree'}.`);
  if (attempts > 1 && !worktree) throw new OrcaError('Attempts would overwrite one another without worktrees.');
  prompts.forEach(checkPrompt);
  const warning =
    unverified &&
    options.mode !== 'plan' &&
    (await import('@orca/runtime/init')).missingVerifierWarning(where.cwd, process.env);
  if (warning) warn(warning);

  const starts = prompts.flatMap((prompt, at) => {
    const race = attempts > 1 ? randomUUID() : undefined;
    return Array.from({ length: attempts }, () => ({ id: newSessionId(), prompt, race, number: at + 1 }));
  });
  const code = await withClient((client) => startAll(client, starts, where));
  if (process.stderr.isTTY && given.length > 1 && given.every((word) => /^[!-~]+$/.test(word)))
    warn(
      'Each word became a task of its own. If you meant one, remove these with `orca rm --force ID...`, and quote it.',
    );
  return code;
}

async function lacksVerifier({ cwd, flags }: Where): Promise<boolean> {
  // A profile may be one that only a worker has.
  return !(await loadSettings({ cwd, flags: { ...flags, profile: undefined }, env: process.env })).settings.verifier;
}

/** However this ends, each task has either its id on stdout or its name on stderr. */
async function startAll(client: Client, starts: Start[], where: Where): Promise<number> {
  const waiting = [...starts];
  const warned = new Set<string>();
  const failed: Start[] = [];
  const errors = new Set<string>();
  let batch: Start[] = [];
  let interrupted = false;

  function nameUnstarted(): void {
    for (const task of starts.length > 1 ? [...failed, ...waiting] : []) notify(`Not started: ${describe(task)}`);
  }
  function interrupt(): void {
    if (!interrupted) notify('Finishing the starts that are under way. Interrupt again to leave them to the daemon.');
    else {
      for (const task of batch) notify(`May start as ${task.id}: ${describe(task)}`);
      nameUnstarted();
      process.exit(INTERRUPTED);
    }
    interrupted = true;
  }

  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    while (waiting.length > 0 && errors.size === 0) {
      if (interrupted) break;
      batch = waiting.splice(0, BATCH);
      const results = await client.spawnAll(batch, where).catch(async (error: unknown) => {
        errors.add(messageOf(error));
        // The daemon gave no answer, but the journals tell how far it came.
        const known: Awaited<ReturnType<Client['spawnAll']>> = [];
        for (const { id } of batch)
          known.push((await hasStarted(client.store, id)) ? { id, warnings: [] } : { error: messageOf(error) });
        return known;
      });
      for (const [at, result] of results.entries()) {
        if ('error' in result) {
          errors.add(result.error);
          failed.push(...batch.slice(at, at + 1));
          continue;
        }
        await markUnreported(client.home, result.id);
        say(result.id);
        result.warnings.filter((warning) => !warned.has(warning)).forEach(warn);
        for (const warning of result.warnings) warned.add(warning);
      }
      batch = [];
    }
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
  nameUnstarted();
  const [error] = errors;
  if (error !== undefined) throw new OrcaError(error);
  return interrupted ? INTERRUPTED : 0;
}

function describe({ number, prompt }: Start): string {
  return `task ${number}, ${prompt.trim().slice(0, 100).split('\n', 1).join('').toWellFormed()}`;
}

async function readTasks(path: string): Promise<string[]> {
  const text = await readInput(openInput(path), 'Split the list.').catch((error: unknown) => {
    throw new OrcaError(`Cannot read ${path}: ${messageOf(error)}`);
  });
  if (text.match(/[^ -\uffff]/g)?.some((control) => !CONTROLS_IN_TEXT.includes(control)))
    throw new OrcaError(`${path} is not text. Save it as UTF-8, with one prompt on each line.`);
  const prompts = text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
  if (prompts.length === 0) throw new OrcaError(`${path} holds no prompts. Write one on each line.`);
  return prompts;
}
