import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '@orca/base';
import type { Masks } from '../masks.ts';
import { bypassLoopback } from '../network/environment.ts';
import type { NetworkPolicy } from '../network/route.ts';
import { Refusal, toRefusal } from '../refusal.ts';
import type { Boundary, Confinement, Sealed } from '../sandbox/boundary.ts';
import { noCopyNote, sealedNotes } from '../sandbox/denial.ts';
import type { Launch, Location, Sandbox } from '../sandbox/sandbox.ts';
import { guardDisks, removeWrittenSince } from './disk-guard.ts';
import { Job, type WaitOptions } from './job.ts';
import { Output } from './output.ts';
import { type Reaper, startReaper } from './reaper.ts';
import { enterFolder, spawnCommand } from './spawn.ts';
import { Standby } from './standby.ts';

const MAX_RUNNING_JOBS = 16;
const MAX_KEPT_JOBS = 64;

/** Nobody is there to answer an editor, a pager or a prompt. */
const UNATTENDED = {
  GIT_EDITOR: 'true',
  // With `true`, an interactive rebase would run its default plan and look like a success.
  GIT_SEQUENCE_EDITOR: 'false',
  GIT_TERMINAL_PROMPT: '0',
  GIT_PAGER: 'cat',
  PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  TERM: 'dumb',
  NO_COLOR: '1',
  // Their checks for a newer version would be refused, and the model told of a host that its command never needed.
  npm_config_update_notifier: 'false',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
};

export interface ShellOptions {
  cwd: string;
  env: Record<string, string | undefined>;
  scratch: string;
  /** Called when a command is first confined. Without it, such a command is refused. */
  boundary?: () => Promise<Boundary>;
  /** The hosts that a confined command may reach. Without it, there is no proxy. */
  network?: NetworkPolicy;
  /** Default: `cwd`, on the host. */
  locate?: (confinement: Confinement) => Promise<Location>;
  /** Real paths in the workspace that undo has no copy of. Confined commands cannot change them. */
  irreplaceable?: () => readonly string[];
  /** What the user's rules keep from confined commands. */
  sealed?: () => Promise<Sealed | undefined>;
  /** Hides secrets in output, and turns masks in a command back. The caller refuses a model's command that has one. */
  masks?: Masks;
  /** Called when a command has failed. What it returns is added to the output. */
  explainFailure?: () => Promise<string | undefined>;
}

interface StartOptions {
  maxBytes: number;
  confinement?: Confinement;
  /** The output is data that Orca acts on, so no secret in it is masked. */
  raw?: boolean;
}

export interface CommandResult {
  /** Null: it was killed, or never started. */
  code: number | null;
  /** stdout and stderr in order, as plain text within `maxBytes`. */
  output: string;
  timedOut: boolean;
  cancelled: boolean;
  killedBy?: string;
  /** The exit codes in its last pipe, if it ended with one. */
  stages?: number[];
  /** Where more of the output is kept, when it did not fit. */
  log?: { path: string; complete: boolean };
  /** Why it never started. `output` says the same. */
  startError?: string;
}

export interface FinishedJob {
  id: string;
  command: string;
  code: number | null;
}

/** Everything started between one `close` and the next. */
interface Generation {
  tag: string;
  reaper: Promise<Reaper>;
  groups: Set<number>;
  running: Set<Job>;
  /** Commands on their way to a process. */
  starting: Set<Promise<Job>>;
  sandbox?: Sandbox;
  /** That of the last command, and so probably of the next. */
  confinement?: Confinement;
  standby?: Promise<Standby | undefined>;
}

/** False if the group has already gone. */
export function signalGroup(group: number, signal: 0 | 'SIGKILL'): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/** A session's commands. None outlives `close`, or this process. */
export class Shell {
  readonly #options: ShellOptions;
  readonly #jobs = new Map<string, Job>();
  readonly #untold = new Set<string>();
  #generation?: Generation;
  #closing: Promise<unknown> = Promise.resolve();
  #commandCount = 0;
  #jobCount = 0;
  #live = 0;
  #diskFault?: string;

  constructor(options: ShellOptions) {
    this.#options = options;
  }

  /** A timeout or an abort ends the command and all it started before this resolves. */
  async run(command: string, options: WaitOptions & StartOptions): Promise<CommandResult> {
    const unstarted = { code: null, output: '', timedOut: false, cancelled: false };
    if (options.signal?.aborted) return { ...unstarted, cancelled: true };
    let job: Job;
    try {
      job = await this.#start(command, options);
    } catch (error) {
      const { message } = toRefusal(error, 'bash');
      return { ...unstarted, output: message, startError: message };
    }
    const wake = await job.wait(options);
    if (wake !== 'ended') await job.stop();
    return {
      ...(await job.output.take(options.maxBytes)),
      code: job.code ?? null,
      killedBy: job.killedBy,
      stages: job.stages,
      timedOut: wake === 'timeout',
      cancelled: wake === 'cancelled',
    };
  }

  /** Starts a background job and returns its id. */
  async startJob(command: string, maxBytes: number, confinement?: Confinement): Promise<string> {
    const ended = [...this.#jobs].filter(([, job]) => job.code !== undefined).map(([id]) => id);
    if (this.#jobs.size - ended.length >= MAX_RUNNING_JOBS) {
      throw new Refusal(`${MAX_RUNNING_JOBS} jobs are running, which is the limit. End one with stop_job first.`);
    }
    for (const id of ended.slice(0, -MAX_KEPT_JOBS)) if (!this.#untold.has(id)) this.#jobs.delete(id);
    const job = await this.#start(command, { maxBytes, confinement });
    const id = `job-${++this.#jobCount}`;
    this.#jobs.set(id, job);
    this.#untold.add(id);
    return id;
  }

  /** Makes the next command's sandbox now, if the last command had one. */
  async standBy(): Promise<void> {
    const generation = this.#generation;
    const { confinement = 'none' } = generation ?? {};
    if (!generation || confinement === 'none' || process.platform !== 'linux') return;
    await (generation.standby ??= this.#plan(generation, this.#commandCount + 1, confinement)
      .then((launch) => Standby.start(this.#options.cwd, launch))
      .catch(() => undefined));
  }

  /** Gives that sandbox up. */
  async standDown(): Promise<void> {
    const generation = this.#generation;
    (await generation?.standby)?.dismiss();
    if (generation) generation.standby = undefined;
  }

  get hasRunningJobs(): boolean {
    return [...this.#jobs.values()].some((job) => job.code === undefined);
  }

  /** How many commands are running, or have left a process that still holds their output. */
  get liveCommands(): number {
    return this.#live;
  }

  job(id: string): Job {
    const job = this.#jobs.get(id);
    if (job) return job;
    const known = [...this.#jobs.keys()].slice(-MAX_RUNNING_JOBS).join(', ');
    throw new Refusal(
      `There is no job ${id}. ${known ? `Use one of: ${known}.` : 'Start one with bash and background.'}`,
    );
  }

  /** Says, once, that a command was killed for filling a disk. Its session should not simply go on. */
  takeDiskFault(): string | undefined {
    const fault = this.#diskFault;
    this.#diskFault = undefined;
    return fault;
  }

  /** Records that the model knows this job has ended. */
  markTold(id: string): void {
    this.#untold.delete(id);
  }

  /** Jobs that ended without the model having been told. Each is returned once. */
  takeFinishedJobs(): FinishedJob[] {
    return [...this.#untold].flatMap((id) => {
      const { command, code } = this.job(id);
      if (code === undefined) return [];
      this.markTold(id);
      return [{ id, command, code }];
    });
  }

  /** Ends every process started so far and waits for them. The shell stays usable. */
  async close(): Promise<void> {
    const generation = this.#generation;
    this.#generation = undefined;
    if (generation) this.#closing = Promise.all([this.#closing, this.#end(generation)]);
    await this.#closing;
  }

  async #end(generation: Generation): Promise<void> {
    const { reaper, running, starting } = generation;
    // Commands that were on their way start first, and so are ended too.
    await Promise.allSettled(starting);
    (await generation.standby)?.dismiss();
    const watchdog = await reaper.catch(() => undefined);
    await Promise.all([...running].map((job) => job.stop()));
    await watchdog?.reap();
    await generation.sandbox?.close();
  }

  #begin(): Generation {
    const tag = `ORCA_JOB_${randomUUID().replaceAll('-', '')}_`;
    const reaper = startReaper(tag, this.#options.env.PATH);
    reaper.catch(() => (this.#generation = undefined));
    return { tag, reaper, groups: new Set(), running: new Set(), starting: new Set() };
  }

  #start(command: string, options: StartOptions): Promise<Job> {
    const generation = (this.#generation ??= this.#begin());
    const job = this.#launch(generation, command, options);
    generation.starting.add(job);
    return job.finally(() => generation.starting.delete(job));
  }

  async #sandbox(generation: Generation): Promise<Sandbox> {
    const [boundary, { Sandbox }] = await Promise.all([this.#options.boundary?.(), import('../sandbox/sandbox.ts')]);
    if (!boundary) throw new Refusal('This session has no sandbox, so the command did not run. Tell the user.');
    return (generation.sandbox ??= new Sandbox(boundary, this.#options));
  }

  /** How the command with this number would start now. */
  async #plan(generation: Generation, count: number, confinement: Confinement): Promise<Launch> {
    const { cwd, locate } = this.#options;
    const location = (await locate?.(confinement)) ?? { cwd, enter: [], caches: [], variables: {} };
    const env = {
      ...this.#options.env,
      ...bypassLoopback(this.#options.env),
      ...location.variables,
      ...UNATTENDED,
      // The tag is a variable's name, so that a nested Orca adds its own and keeps this one.
      [`${generation.tag}${count}`]: '1',
    };
    if (confinement === 'none') return { prefix: enterFolder(location), env };
    const sandbox = generation.sandbox ?? (await this.#sandbox(generation));
    const sealed = await this.#options.sealed?.();
    return sandbox.plan(confinement, env, location, this.#options.irreplaceable?.(), sealed);
  }

  async #launch(generation: Generation, command: string, options: StartOptions): Promise<Job> {
    const { maxBytes, confinement = 'none', raw } = options;
    const { groups, running, standby: ahead } = generation;
    const { cwd, scratch, explainFailure } = this.#options;
    const masks = raw ? undefined : this.#options.masks;
    const script = masks?.unmask(command) ?? command;
    const startedAt = Date.now();
    const count = ++this.#commandCount;
    const tag = `${generation.tag}${count}`;
    [generation.standby, generation.confinement] = [undefined, confinement];
    const [reaper, standby] = await Promise.all([generation.reaper, ahead]);
    const launch = await this.#plan(generation, count, confinement).catch((error: unknown) => {
      standby?.dismiss();
      throw error;
    });
    const sandbox = confinement === 'none' ? undefined : generation.sandbox;
    if (sandbox) sandbox.hold();
    else generation.sandbox?.check();
    const started =
      standby?.run(script, launch) ??
      (await spawnCommand(script, cwd, launch).catch((error: unknown) => {
        sandbox?.release();
        throw error;
      }));
    const { child, group, stream } = started;
    reaper.watch(groups.add(group));
    this.#live++;
    // The sandbox's first process holds the output open for as long as any other lives.
    stream.once('close', () => {
      this.#live--;
      sandbox?.release();
    });

    const log = join(scratch, `output-${generation.tag.slice(-9, -1)}-${count}.log`);
    const output = new Output(log, maxBytes);
    const addNote = (note: string): void => output.add(Buffer.from(`\n[sandbox] ${note}\n`));
    const reap = async (): Promise<void> => {
      const own = await startReaper(`${tag}=`, this.#options.env.PATH).catch(() => undefined);
      own?.watch(groups.has(group) ? [group] : []);
      await own?.reap();
      // Needed only when no watchdog could start.
      if (child.exitCode === null && child.signalCode === null) signalGroup(group, 'SIGKILL');
    };
    let freeing: Promise<void> | undefined;
    const temp = sandbox ? join(scratch, 'tmp') : tmpdir();
    const unguard = guardDisks([cwd, temp], group, (why) => {
      const freed = sandbox ? " Anything that it wrote in the session's /tmp has been removed." : '';
      this.#diskFault = `A command was killed before it filled the disk: ${why}.${freed}`;
      addNote(this.#diskFault);
      if (sandbox) freeing = reap().then(() => removeWrittenSince(temp, startedAt));
    });
    const settle = async (): Promise<void> => {
      await freeing;
      if (sandbox) sandbox.check();
      else generation.sandbox?.accept();
      const refusal = launch.irreplaceable?.length ? noCopyNote(command, output.peek(), launch.irreplaceable) : [];
      if (launch.sealed && child.exitCode) refusal.push(...sealedNotes(output.peek(), launch.sealed));
      for (const note of [...(sandbox?.takeNotes() ?? []), ...refusal]) addNote(note);
      const explanation = child.exitCode ? await explainFailure?.().catch(messageOf) : undefined;
      if (explanation) addNote(explanation);
    };
    const job = new Job(started, { command, confinement, output, masks: masks?.stream(), reap, settle });
    running.add(job);

    // The system reuses the number of an empty group, so it must leave the list.
    const forget = (): void => {
      if (!signalGroup(group, 0)) groups.delete(group);
      if (!groups.has(group) || this.#generation !== generation) unguard();
      if (this.#generation !== generation) return;
      if (groups.has(group)) setTimeout(forget, 1000).unref();
      else reaper.watch(groups);
    };
    void job.ended.then(() => {
      running.delete(job);
      forget();
    });
    return job;
  }
}
