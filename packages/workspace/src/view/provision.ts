// Brings a project's ignored files to a session: large folders under overlays, and the rest as copies.
import { existsSync, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Environment, isInside, OrcaError } from '@orca/base';
import { toName } from '../git/names.ts';
import type { Worktree } from '../repository/worktree.ts';
import { removeFolder } from '../repository/folders.ts';
import { blockerOf } from '../snapshots/version.ts';
import { repointCaches } from './caches.ts';
import { copyLarge, copyWhole, sizeOnDisk } from './copy.ts';
import { linkPackages } from './host-links.ts';
import { type Ignored, isInstalled, isSecret, listIgnored, measureSmall } from './ignored.ts';
import { isReplaced, loansOf, recordLoan } from './lent-layer.ts';
import { layerName } from './mount-table.ts';
import { overlayProblem } from './namespace.ts';
import { type Layer, type LeftBehind, type ViewPlan, writePlan } from './plan.ts';
import { repointFiles } from './repoint.ts';
import { keepTimestamps } from './timestamps.ts';
import { repointYarn } from './yarn.ts';

export interface ProvisionOptions {
  worktree: Worktree;
  /** The view's own folder. */
  folder: string;
  orcaHome: string;
  userHome: string;
  env: Environment;
  /** Whether the user wants a view. */
  view: boolean;
  /** Gitignore patterns for what must be copied, secrets included. */
  copy: readonly string[];
  /** Folders that the user has made writable or hidden, which no overlay may change. */
  spared: string[];
  /** What to bring, in place of the user's ignored files. The caller then sees to the sources' times. */
  loans?: Ignored[];
  /** Brought in place of the user's dependencies. */
  dependencies?: Layer;
  signal?: AbortSignal;
}

/** Up to this, a copy is cheap, and unlike an overlay it can be renamed and does not follow the user's builds. */
const SMALL = { bytes: 16 * 2 ** 20, files: 1000 };
const MAX_SMALL_TOTAL_BYTES = 64 * 2 ** 20;
const MAX_ENTRIES = 2000;
const MAX_OVERLAYS = 200;
/** For a folder that nobody listed, where there is no view. */
const MAX_UNLISTED_BYTES = 2 * 2 ** 30;

export async function whyNoView(options: Omit<ProvisionOptions, 'copy'>): Promise<string | undefined> {
  const { worktree, folder, orcaHome, userHome } = options;
  const covered = [orcaHome, userHome].find((home) => isInside(worktree.repository, home));
  if (covered) return `It would cover ${covered}, which lies inside the project.`;
  return overlayProblem(orcaHome, folder);
}

/** Safe to run again after an interruption: whatever is already there is kept. */
export async function provision(options: ProvisionOptions): Promise<ViewPlan> {
  const { worktree, orcaHome, env, loans, dependencies } = options;
  const [others, problem] = await Promise.all([
    loans ?? (existsSync(worktree.repository) ? listIgnored(worktree, options.copy, orcaHome, env) : []),
    options.view ? whyNoView(options) : undefined,
  ]);
  const plan: ViewPlan = { view: options.view && !problem, problem, overlays: [], copiedFolders: [], leftBehind: [] };
  await bringAll(
    [...loansOf(dependencies), ...others.filter(({ path }) => !isReplaced(dependencies, path))],
    plan,
    options,
  );
  const built = [...plan.overlays, ...plan.copiedFolders].some(
    (path) => !isInstalled(join(lenderOf(plan, path, worktree), path)),
  );
  if (plan.view && built && !loans) await keepTimestamps(worktree, env);
  return settle(plan, options);
}

/** Takes the dependencies out of a worktree that no namespace shows, and brings these instead. Safe to run again. */
export async function replaceDependencies(
  old: ViewPlan,
  options: ProvisionOptions & { dependencies: Layer },
): Promise<ViewPlan> {
  const { worktree, folder, dependencies } = options;
  const goes = (path: string): boolean => isReplaced(dependencies, path);
  const plan: ViewPlan = {
    ...old,
    overlays: old.overlays.filter((path) => !goes(path)),
    lenders: Object.fromEntries(Object.entries(old.lenders ?? {}).filter(([path]) => !goes(path))),
    copiedFolders: old.copiedFolders.filter((path) => !goes(path)),
  };
  for (const path of new Set([...old.overlays.filter(goes), ...dependencies.paths, ...(dependencies.replaces ?? [])])) {
    await removeFolder(join(folder, layerName(join(worktree.path, path))));
    if (!blockerOf(worktree.path, toName(path))) await removeFolder(join(worktree.path, path));
  }
  await bringAll(loansOf(dependencies), plan, options);
  return settle(plan, options);
}

/** The folder whose `path` an overlay shows. */
export function lenderOf(plan: ViewPlan | undefined, path: string, { repository }: Worktree): string {
  return plan?.lenders?.[path] ?? repository;
}

async function bringAll(entries: Ignored[], plan: ViewPlan, options: ProvisionOptions): Promise<void> {
  const { worktree, signal } = options;
  const room = { bytes: MAX_SMALL_TOTAL_BYTES, entries: MAX_ENTRIES };
  // Folders first: when room runs out, a stray log matters less than an environment.
  for (const entry of entries.toSorted((a, b) => Number(b.isFolder) - Number(a.isFolder))) {
    signal?.throwIfAborted();
    const overlaid = plan.overlays.some((path) => isInside(path, entry.path));
    if (!overlaid && !blockerOf(worktree.path, toName(entry.path))) await bring(entry, plan, room, options);
  }
  plan.leftBehind = plan.leftBehind.filter(({ path }) => !existsSync(join(worktree.path, path)));
}

async function settle(
  brought: ViewPlan,
  { worktree, folder, loans, dependencies }: ProvisionOptions,
): Promise<ViewPlan> {
  const plan = { ...brought, dependencies };
  await writePlan(folder, plan);
  if (dependencies && dependencies.folder !== worktree.repository) await recordLoan(dependencies, folder);
  for (const path of loans ? [] : plan.overlays) linkPackages(lenderOf(plan, path, worktree), worktree, path);
  return plan;
}

async function bring(
  { path, isFolder, listed, uncommitted, lender }: Ignored,
  plan: ViewPlan,
  room: { bytes: number; entries: number },
  { worktree, folder, env, signal, userHome, orcaHome, spared }: ProvisionOptions,
): Promise<void> {
  const [from, to] = [join(lender?.folder ?? worktree.repository, path), join(worktree.path, path)];
  const stats = lstatSync(from, { throwIfNoEntry: false });
  const leave = (why: LeftBehind['why'], name = path): void => void plan.leftBehind.push({ path: name, why });
  if (!stats || stats.isSocket() || stats.isFIFO()) return;
  if (uncommitted) return leave('uncommitted');
  if (isPresent(to)) {
    if (isFolder) plan.copiedFolders.push(path);
    return;
  }
  if (!listed && !lender && isSecret(from)) return leave('secret');
  const isPackages = basename(path) === 'node_modules';
  // Those who left node_modules out of `copy` did so to be spared the copy.
  if (isPackages && !listed && !lender && !plan.view) return;

  const amend = async (draft: string): Promise<void> => {
    const builtAt = lender?.builtAt ?? worktree.repository;
    if (builtAt !== worktree.path) await repointFiles(draft, { repository: builtAt, path: worktree.path }, env);
    if (stats.isFile()) await repointYarn(draft, path, worktree);
    const caches = { env, userHome, spared: [...spared, orcaHome, worktree.repository] };
    await repointCaches(draft, caches, join(folder, 'caches'));
  };
  const copying = { drafts: join(folder, 'drafts'), env, signal, amend: plan.view ? undefined : amend };
  const small = isFolder ? measureSmall(from, SMALL) : { bytes: stats.size, secrets: [] };
  if (small && small.bytes <= Math.min(SMALL.bytes, room.bytes) && room.entries-- > 0) {
    room.bytes -= small.bytes;
    const omit = listed || lender ? [] : small.secrets;
    await copyWhole(from, to, { ...copying, omit });
    for (const name of omit) leave('secret', join(path, name));
  } else if (plan.view && isFolder && (isPackages || !listed) && plan.overlays.length < MAX_OVERLAYS) {
    mkdirSync(to, { recursive: true });
    if (lender) (plan.lenders ??= {})[path] = lender.folder;
    return void plan.overlays.push(path);
  } else {
    const needed = listed || lender !== undefined;
    const bytes = needed || (isFolder && !plan.view) ? await sizeOnDisk(from, env) : Number.POSITIVE_INFINITY;
    if (!((needed || bytes <= MAX_UNLISTED_BYTES) && (await copyLarge(from, to, bytes, copying)))) {
      if (!needed) return leave('size');
      throw new OrcaError(
        `There is no room to copy ${path} (${Math.ceil(bytes / 2 ** 20)} MiB) for the session. ` +
          'Free some space or change [worktree] copy, then resume.',
      );
    }
  }
  if (isFolder) plan.copiedFolders.push(path);
}

/** An empty folder is a mount point that an interrupted run left. */
function isPresent(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && (!stats.isDirectory() || readdirSync(path).length > 0);
}
