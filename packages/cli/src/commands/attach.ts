import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { constants } from 'node:os';
import { checkPrompt, loadSettings, requireKey } from '@orca/runtime';
import { messageOf, OrcaError, plural } from '@orca/base';
import { type Client, projectFilter } from '@orca/fleet/client';
import type { Options, ExitReport } from '@orca/tui';
import type { Command } from 'commander';
import { withClient } from '../client.ts';
import { mistypedAdvice } from '../mistyped.ts';
import { cwdOf, flagsOf, type SessionOptions } from '../options.ts';
import { ask, notify } from '../output/terminal.ts';

interface OpenOptions extends SessionOptions {
  demoWithoutKey?: boolean;
  continue?: boolean;
  /** True: with no id. */
  resume?: string | true;
}

/** Whether a full-screen program can run here. */
export function hasScreen(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== 'dumb';
}

export function exitCodeOf({ signal }: ExitReport): number {
  return signal ? 128 + constants.signals[signal] : 0;
}

export async function open(words: string[], options: OpenOptions, program: Command): Promise<number> {
  const [cwd, flags, env] = [cwdOf(options), flagsOf(options), process.env];
  if (options.demoWithoutKey) {
    const { api_key, profile } = (await loadSettings({ cwd, env, flags })).settings;
    if (!api_key && !profile) return (await import('./demo.ts')).demo();
  }
  const resumes = options.continue || options.resume !== undefined;
  const advice = mistypedAdvice(words, [...program.commands.map((command) => command.name()), 'help']);
  if (advice && !resumes) throw new OrcaError(advice);
  if (!hasScreen()) throw new OrcaError('The TUI needs a terminal. To run a task without one: orca exec "your task"');
  const prompt = words.length ? words.join(' ') : undefined;
  if (prompt !== undefined) checkPrompt(prompt);
  else if (options.goal) throw new OrcaError('--goal needs a prompt. In the TUI, /goal sets one.');

  if (options.resume === true && (prompt || Object.values(flags).some((value) => value !== undefined)))
    throw new OrcaError('With a prompt or a flag, --resume needs the id of a session.');

  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new OrcaError(`${cwd} is not a folder.`);
  const { settings } = await loadSettings({ cwd, env, flags });
  try {
    // A session that is opened again may have a profile of its own, and can be read with no key.
    if (!resumes) requireKey(settings, env);
  } catch (error) {
    return firstRun(messageOf(error), options, () => open(words, options, program));
  }
  const { model, mode } = settings;
  return withClient(async (client) => {
    if (options.resume === true) return show(client, { cwd, flags, model, mode, start: 'picker' });
    const given = options.continue ? 'last' : options.resume;
    const id = given === 'last' ? await lastSession(client, cwd) : given && (await client.resolve(given));
    if (id && Object.values(flags).some((value) => value !== undefined))
      await client.tell(id, { type: 'configure', flags });
    return show(client, { cwd, flags, model, mode, start: { id, prompt, goal: options.goal } });
  });
}

/** A batch's tasks and a session's children are not conversations of the user's. */
async function lastSession(client: Client, cwd: string): Promise<string> {
  const inProject = projectFilter(cwd, client.env);
  const last = (await client.list()).sessions.find((each) => !each.parent_id && !each.batch && inProject(each));
  if (!last) throw new OrcaError('No session has run in this project yet. `orca` starts one.');
  return last.id;
}

export async function attach(given: string | undefined): Promise<number> {
  if (!hasScreen()) {
    const instead = given ? `orca logs ${given} --follow` : 'orca ps, or orca logs ID';
    throw new OrcaError(`The TUI needs a terminal. Without one, use: ${instead}`);
  }
  const cwd = process.cwd();
  const { model, mode } = (await loadSettings({ cwd, env: process.env, flags: {} })).settings;
  return withClient(async (client) => {
    const found = given === undefined ? undefined : await client.find(given);
    const start = !found ? 'dashboard' : found.kind === 'batch' ? { batch: found.id } : { id: found.id };
    return show(client, { cwd, flags: {}, model, mode, start });
  });
}

async function show(client: Client, options: Options): Promise<number> {
  const { runTui } = await import('@orca/tui');
  const report = await runTui(client, { ...options, init });
  const { id, sessions, working, problem } = report;
  if (problem) notify(problem, 'red');
  if (working) notify(`${plural(working, 'session')} still at work.`, 'dim');
  if (id || sessions) notify(`To come back: orca attach ${id ?? ''}`.trimEnd());
  return exitCodeOf(report);
}

/** `/init`. It is a process of its own, since it takes over the signals. */
async function init(cwd: string): Promise<void> {
  await once(spawn(process.execPath, [process.argv[1] ?? '', 'init'], { cwd, stdio: 'inherit' }), 'exit');
  await ask('Press enter to go back. ');
}

/** The first run. `start` goes on once a key is stored. */
async function firstRun(howToSetKey: string, options: SessionOptions, start: () => Promise<number>): Promise<number> {
  notify(`${howToSetKey}\n`);
  const answer = (await ask('Run the demo now? [Y/n, or l to log in] ')) ?? 'n';
  if (/^l(og ?in)?$/i.test(answer)) return (await (await import('./login.ts')).login(options)) || start();
  return /^(y(es)?)?$/i.test(answer) ? (await import('./demo.ts')).demo() : 1;
}
