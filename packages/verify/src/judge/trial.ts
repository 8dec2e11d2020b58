// One command on one commit in a room, unless the answer is remembered.
import { lstatSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { withLock } from '@orca/base/lock';
import type { Confinement } from '@orca/tools';
import { isAncestor, treeOf } from '@orca/workspace/repository';
import { type Ignored, isInstalled, isReplaced } from '@orca/workspace/view';
import * as z from 'zod';
import { type Dependencies, runStep, supplyDependencies, withoutActiveEnvironment } from '../installs/index.ts';
import type { Project } from '../project.ts';
import { RoomError } from '../room/room-error.ts';
import { isExposed, type Room, type RoomOptions, withRoom } from '../room/room.ts';
import { BuildOutput } from './build-output.ts';
import { FAILURE_MS, memoryFile, PASS_MS, recall, remember } from './memory.ts';
import { MAX_OUTPUT_BYTES, runCommand } from './run-command.ts';
import { type Verdict, verdictSchema } from './verdict.ts';

/** A quick run may borrow the user's dependencies and the base's build output. A cold one borrows nothing. */
export type Grade = 'quick' | 'cold';
/** What a project's rooms need of the user's checkout, beyond what the grade allows. */
export type Supply = 'nothing' | 'dependencies' | 'ignored-files';

/** What a judge needs of whoever asks it. */
export interface Host {
  confine(command: string): Promise<Confinement>;
  /** Waits for leave to run a verifier. */
  takeSlot(confinement: Confinement, signal?: AbortSignal): Promise<{ release(): Promise<void> }>;
  /** Masks secrets, before a verdict is stored or shown. */
  redact(verdict: Verdict): Verdict;
  onRun?(command: string): void;
}

export interface Trial {
  /** A commit or, for work that has none yet, any that holds its tree. */
  commit: string;
  command: string;
  grade: Grade;
  supply: Supply;
  /** Others build on it, so if it is one of the user's own commits, its build output and caches are kept. */
  isBase?: boolean;
  /** A failure from before this time is not remembered. */
  failuresSince?: number;
  /** Nothing is remembered. */
  fresh?: boolean;
  signal?: AbortSignal;
}

const SETUP_SECONDS = 1800;
const LOW_DISK_BYTES = 64 << 20;
const LOCKFILE = /^(?:.*\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.(?:work\.)?sum)$/;
const BUILD_FOLDER = /(?:^|\/)(?:target|_?build|cmake-build[^/]*|dist|out|bin|obj)$/;
/** `spent`: running it again would leave nothing to keep. */
const recordSchema = verdictSchema.extend({ spent: z.boolean() });

type Supplied = Exclude<Dependencies, { kind: 'failed' }>;

async function usersFilesFor(project: Project, supply: Supply, dependencies: Supplied): Promise<Ignored[]> {
  const layer = dependencies.kind === 'none' ? undefined : dependencies.layer;
  return (await project.usersFiles()).filter(({ path, listed, isFolder }) => {
    if (isReplaced(layer, path)) return false;
    if (supply === 'ignored-files') return true;
    return listed ? !isInstalled(join(project.repository.folder, path)) : !isFolder && LOCKFILE.test(basename(path));
  });
}

export async function runTrial(project: Project, host: Host, trial: Trial): Promise<Verdict> {
  const { git, folder } = project.repository;
  const { commit, command, grade, supply, signal } = trial;
  const source = supply !== 'nothing' ? 'user' : grade === 'cold' ? 'tree' : 'any';
  const [tree, confinement, dependencies, keeps] = await Promise.all([
    treeOf(git, commit),
    host.confine(command),
    supplyDependencies(project, commit, source, signal),
    trial.isBase === true && isAncestor(git, commit, 'HEAD').catch(() => false),
  ]);
  if (dependencies.kind === 'failed') {
    const { output, outside } = dependencies;
    const before = { command: dependencies.command, outside };
    return host.redact({ tree, command, passed: false, clean: false, output, exitCode: 1, before });
  }
  const usersFiles = await usersFilesFor(project, supply, dependencies);
  const versions = usersFiles.map(({ path }) => [
    path,
    lstatSync(join(folder, path), { throwIfNoEntry: false })?.mtimeMs,
  ]);
  const key = dependencies.kind === 'none' ? '' : dependencies.key;
  const fileFor = (warm = false): string =>
    memoryFile(project, tree, command, confinement, dependencies.kind, key, versions, warm);
  const mayBeWarm = grade === 'quick' && supply !== 'ignored-files' && !keeps;

  async function remembered(): Promise<Verdict | undefined> {
    if (trial.fresh) return undefined;
    const records = await Promise.all(
      (mayBeWarm ? [false, true] : [false]).map((warm) => recall(fileFor(warm), recordSchema)),
    );
    const since = (passed: boolean): number =>
      passed ? Date.now() - PASS_MS : (trial.failuresSince ?? Date.now() - FAILURE_MS);
    const valid = records.flatMap((each) =>
      each && each.at >= since(each.value.passed) && (each.value.spent || !keeps) ? each.value : [],
    );
    const found = valid.find(({ passed }) => passed) ?? valid[0];
    return found && { ...verdictSchema.parse(found), remembered: true };
  }

  async function runIn(room: Room): Promise<Verdict> {
    const { terms } = project;
    const verdict = host.redact({
      ...((await prepare(room, project, dependencies as Supplied, trial)) ??
        (await runCommand(room, command, { ...terms, confinement, signal }))),
      tree,
      clean:
        dependencies.kind !== 'borrowed' && !room.isWarm && (supply !== 'ignored-files' || usersFiles.length === 0),
      ...(room.isWarm && { warm: true }),
    });
    if (!verdict.passed) await checkDisk(project, verdict);
    const lent = [...usersFiles.map(({ path }) => path), ...('layer' in dependencies ? dependencies.layer.paths : [])];
    const made = await BuildOutput.madeIn(room, lent);
    if (keeps && !verdict.timedOut && supply !== 'ignored-files') await output.keep(room, made, commit);
    if (!verdict.before?.outside)
      await remember(fileFor(room.isWarm), { ...verdict, spent: keeps || made.length === 0 });
    return verdict;
  }

  const output = new BuildOutput(project, command, key);
  const options: RoomOptions = {
    commit,
    usersFiles,
    hasUsersOutput: usersFiles.some(({ path }) => supply === 'ignored-files' || BUILD_FOLDER.test(path)),
    atRealPath: isExposed(confinement),
    signal,
    ...(dependencies.kind !== 'none' && { dependencies: dependencies.layer }),
    ...(dependencies.kind !== 'borrowed' && { variables: withoutActiveEnvironment(project.env) }),
  };
  const run = (): Promise<Verdict> => {
    host.onRun?.(command);
    return mayBeWarm
      ? output.borrow((borrowed) => withRoom(project, { ...options, output: borrowed }, runIn))
      : withRoom(project, options, runIn);
  };

  const known = await remembered();
  if (known) return known;
  const slot = await host.takeSlot(confinement, signal);
  // Many sessions may ask about one base at once, and all but the first then find it remembered.
  return withLock(`${fileFor()}.lock`, { signal }, async () => (await remembered()) ?? run()).finally(() =>
    slot.release(),
  );
}

/** Runs what must come before the verifier in each room. Undefined if all of that passed. */
async function prepare(
  room: Room,
  project: Project,
  dependencies: Supplied,
  { command, signal }: Trial,
): Promise<Verdict | undefined> {
  const failed = { tree: '', command, passed: false, clean: false };
  const own = dependencies.kind !== 'none' && dependencies.prepare;
  const failure = own && (await runStep(project, room, own, signal));
  if (failure) {
    const { output, outside } = failure;
    return { ...failed, output, exitCode: 1, before: { command: failure.command, outside } };
  }
  const { setup } = project.terms;
  if (!setup) return undefined;
  const limits = { timeoutSeconds: SETUP_SECONDS, maxBytes: MAX_OUTPUT_BYTES, signal };
  const { code, output, timedOut } = await room.shell.run(setup.command, { ...limits, confinement: setup.confinement });
  signal?.throwIfAborted();
  const before = { command: setup.command, outside: false };
  return code === 0 ? undefined : { ...failed, output, exitCode: code, timedOut, before };
}

async function checkDisk({ store }: Project, { output }: Verdict): Promise<void> {
  if (!/No space left on device|ENOSPC|Disk quota exceeded/.test(output)) return;
  const { bavail, bsize } = await statfs(store);
  if (bavail * bsize < LOW_DISK_BYTES)
    throw new RoomError(
      `The disk that holds ${store} filled up while the verifier ran. Free some space, and try again.`,
    );
}
