import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '@orca/base';
import type { Masks } from '../masks.ts';
import { bypassLoopback } from '../network/environment.ts';
import { Refusal, toRefusal } from '../refusal.ts';
import type { Boundary, Confinement, Sealed } from '../sandbox/boundary.ts';
import { noCopyNote, sealedNotes } from '../sandbox/denial.ts';
import type { Launch, Location, Sandbox, SandboxOptions } from '../sandbox/sandbox.ts';
import { guardDisks, removeWrittenSince } from './disk-guard.ts';
import { Job, type WaitOptions } from './job.ts';
import { Output } from './output.ts';
import { processesOf, signalGroup } from './processes.ts';
import { type Reaper, startReaper } from './reaper.ts';
import { enterFolder, spawnCommand } from './spawn.ts';
import { Standby } from './standby.ts';
import { UNATTENDED } from './unattended.ts';

const MAX_RUNNING_JOBS = 16;
const MAX_KEPT_JOBS = 64;
/** A command that passes its timeout may be hung, so only a few may go on as jobs. */
const MAX_OVERDUE_JOBS = 3;

export interface ShellOptions extends SandboxOptions {
  cwd: string;
  scratch: string;
  /** Called when a command is first confined. Without it, such a command is refused. */
  boundary?: () => Promise<Boundary>;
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

interface RunOptions extends WaitOptions, StartOptions {
  /** At its timeout the command goes on as a job, if there is room for one. */
  becomesJob?: boolean;
}

export interface CommandResult {
  /** Null: it was killed, or never started. */
  code: number | null;
  /** stdout and stderr in order, as plain text within `maxBytes`. */
  output: string;
  timedOut: boolean;
  cancelled: boolean;
  /** The id under which it goes on, after a timeout. */
  job?: string;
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

type OnKilled = (fault: string, free: () => Promise<void>) => void;

/** Everything started between one `close` and the next. */
interface Generation {
  tag: string;
  reaper: Promise<Reaper>;
  groups: Set<number>;
  running: Set<Job>;
  /** The output pipes that some process still holds. */
  streams: Set<Socket>;
  /** Commands on their way to a process. */
  starting: Set<Promise<Job>>;
  sandbox?: Sandbox;
  /** Ends the disk guard of the processes that confined commands have left behind. */
  unguardOrphans?: () => void;
  /** The last command's confinement, for which the next command's sandbox is made. */
  confinement?: Confinement;
  standby?: Promise<Standby | undefined>;
}

/** A session's commands. None outlives `close` or this process, unless `disown` lets it. */
export class Shell {
  readonly #options: ShellOptions;
  readonly #jobs = new Map<string, Job>();
  readonly #untold = new Set<string>();
  /** The jobs that began as commands, and passed their timeouts. */
  readonly #overdue = new Set<string>();
  #generation?: Generation;
  #closing: Promise<unknown> = Promise.resolve();
  #commandCount = 0;
  #jobCount = 0;
  #diskFault?: string;

  constructor(options: ShellOptions) {
    this.#options = options;
  }

  /** A timeout or an abort ends the command and all it started before this resolves. */
  async run(command: string, options: RunOptions): Promise<CommandResult> {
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
    const goesOn = wake === 'timeout' && options.becomesJob && this.#running(this.#overdue).length < MAX_OVERDUE_JOBS;
    const id = goesOn ? this.#addJob(job) : undefined;
    if (id) this.#overdue.add(id);
    else if (wake !== 'ended') await job.stop();
    return {
      ...(await job.output.take(options.maxBytes)),
      code: id ? null : (job.code ?? null),
      job: id,
      killedBy: job.killedBy,
      stages: job.stages,
      timedOut: wake === 'timeout',
      cancelled: wake === 'cancelled',
    };
  }

  /** Starts a background job and returns its id. */
  async startJob(command: string, maxBytes: number, confinement?: Confinement): Promise<string> {
    if (this.#running().length >= MAX_RUNNING_JOBS) {
      throw new Refusal(`${MAX_RUNNING_JOBS} jobs are running, which is the limit. End one with stop_job first.`);
    }
    return this.#addJob(await this.#start(command, { maxBytes, confinement }));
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
    return this.#running().length > 0;
  }

  /** Counts the commands whose output some process still holds, and the processes that confined ones have left. */
  get liveCommands(): number {
    const { streams = [], sandbox } = this.#generation ?? {};
    // A stream is closed a moment before it says so, and its command may have ended by then.
    return [...streams].filter(({ closed }) => !closed).length + (sandbox?.namespaces?.orphans() ?? 0);
  }

  /** Whether anything that a command started is known to be running. */
  get isBusy(): boolean {
    return this.liveCommands > 0 || [...(this.#generation?.groups ?? [])].some((group) => signalGroup(group, 0));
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

  /** Ends the commands that went on past their timeouts. */
  async stopOverdueJobs(): Promise<void> {
    const running = this.#running(this.#overdue);
    this.#overdue.clear();
    await Promise.all(running.map((job) => job.stop()));
  }

  /** Lets the unconfined processes started so far outlive this one. Confined ones end with their namespaces. */
  async disown(): Promise<void> {
    const generation = this.#generation;
    if (!generation) return;
    await Promise.allSettled(generation.starting);
    (await generation.reaper).dismiss();
    for (const job of generation.running) job.disown();
    generation.running.clear();
    for (const stream of [...generation.streams].filter(({ closed }) => !closed)) {
      // A process that writes to a pipe with no reader is killed. This reader lives as long as any writer.
      const env = { PATH: `/usr/bin:/bin:${this.#options.env.PATH ?? ''}` };
      const reader = spawn('cat', { cwd: '/', env, detached: true, stdio: [stream, 'ignore', 'ignore'] });
      reader.on('error', () => {}).unref();
      stream.destroy();
    }
    await this.close();
  }

  /** Ends every process started so far and waits for them. The shell stays usable. */
  async close(): Promise<void> {
    const generation = this.#generation;
    this.#generation = undefined;
    if (generation) this.#closing = Promise.all([this.#closing, this.#end(generation)]);
    await this.#closing;
  }

  #running(ids: Iterable<string> = this.#jobs.keys()): Job[] {
    return [...ids].flatMap((id) => this.#jobs.get(id) ?? []).filter((job) => job.code === undefined);
  }

  #addJob(job: Job): string {
    const ended = [...this.#jobs].filter(([, { code }]) => code !== undefined).map(([id]) => id);
    for (const id of ended.slice(0, -MAX_KEPT_JOBS)) if (!this.#untold.has(id)) this.#jobs.delete(id);
    const id = `job-${++this.#jobCount}`;
    this.#jobs.set(id, job);
    this.#untold.add(id);
    return id;
  }

  async #end(generation: Generation): Promise<void> {
    const { reaper, running, starting } = generation;
    // Commands that were on their way start first, and so are ended too.
    await Promise.allSettled(starting);
    (await generation.standby)?.dismiss();
    const watchdog = await reaper.catch(() => undefined);
    await Promise.all([...running].map((job) => job.stop()));
    await watchdog?.reap();
    generation.unguardOrphans?.();
    await generation.sandbox?.close();
  }

  #begin(): Generation {
    const tag = `ORCA_JOB_${randomUUID().replaceAll('-', '')}_`;
    const reaper = startReaper(tag, this.#options.env.PATH);
    reaper.catch(() => (this.#generation = undefined));
    return { tag, reaper, groups: new Set(), running: new Set(), streams: new Set(), starting: new Set() };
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
    const reaper = await generation.reaper;
    return (generation.sandbox ??= new Sandbox(boundary, this.#options, (wire) => reaper.guard(wire)));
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
    const { groups, running, streams, standby: ahead } = generation;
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
    streams.add(stream);
    stream.once('close', () => {
      streams.delete(stream);
      sandbox?.release();
    });

    const log = join(scratch, `output-${generation.tag.slice(-9, -1)}-${count}.log`);
    const output = new Output(log, maxBytes);
    const addNote = (note: string): void => output.add(Buffer.from(`\n[sandbox] ${note}\n`));
    const reap = async (): Promise<void> => {
      const sessions = new Set(sandbox?.namespaces && groups.has(group) ? processesOf(group, true).values() : []);
      const own = await startReaper(`${tag}=`, this.#options.env.PATH).catch(() => undefined);
      own?.watch(groups.has(group) ? sessions.add(group) : []);
      await own?.reap();
      // Needed only when no watchdog could start.
      if (child.exitCode === null && child.signalCode === null) signalGroup(group, 'SIGKILL');
    };
    let freeing: Promise<void> | undefined;
    const unguard = this.#guardDisks(group, sandbox !== undefined, startedAt, (fault, free) => {
      addNote(fault);
      if (sandbox) freeing = reap().then(free);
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
      if (sandbox && this.#generation === generation) this.#guardOrphans(generation, startedAt);
    });
    return job;
  }

  /** `onKilled` gets the fault, and the way to free what was written in the session's /tmp. */
  #guardDisks(leader: number, confined: boolean, since: number, onKilled: OnKilled): () => void {
    const temp = confined ? join(this.#options.scratch, 'tmp') : tmpdir();
    return guardDisks([this.#options.cwd, temp], leader, confined, (why) => {
      const freed = confined ? " Anything that it wrote in the session's /tmp has been removed." : '';
      this.#diskFault = `A command was killed before it filled the disk: ${why}.${freed}`;
      onKilled(this.#diskFault, () => removeWrittenSince(temp, since));
    });
  }

  /** A daemon leaves its command's group and guard, and becomes a child of the process space's first process. */
  #guardOrphans(generation: Generation, since: number): void {
    const namespaces = generation.sandbox?.namespaces;
    const unguard = (): void => {
      generation.unguardOrphans?.();
      generation.unguardOrphans = undefined;
    };
    if (!namespaces?.orphans()) return unguard();
    generation.unguardOrphans ??= this.#guardDisks(namespaces.group, true, since, (_, free) => {
      unguard();
      void namespaces.close().then(free);
    });
  }
}
