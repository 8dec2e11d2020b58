// Gives a spawned session the dependencies that its files declare, where those are not the user's.
import { existsSync } from 'node:fs';
import { lastLines } from '@orca/protocol';
import type { Project } from '@orca/verify';
import { dependenciesForSession, type Failure, runStep } from '@orca/verify/installs';
import { commitFiles, type Worktree } from '@orca/workspace/repository';
import { allowedHosts } from '../permissions/hosts.ts';
import { modeOf } from '../permissions/policy.ts';
import { openJudge } from '../work/judge.ts';
import { verifierOf } from '../site/verifier.ts';
import type { Scope } from './scope.ts';

type Needs = Pick<Scope, 'settings' | 'ledger' | 'record' | 'site' | 'shell' | 'root' | 'home' | 'env'>;

const MAX_OUTPUT_LINES = 5;

async function findDependencies(
  scope: Needs,
  project: Project,
  worktree: Worktree,
  signal: AbortSignal,
): ReturnType<typeof dependenciesForSession> {
  const { ledger, settings, env } = scope;
  const sides = ledger.changes.worktreeReady ? ledger.completion.merge : undefined;
  if (ledger.changes.worktreeReady && !sides) return undefined;
  // A verifier will need the install anyway, unless the user's own setup makes one.
  const evenIfUserHasNone = verifierOf(scope) !== undefined && !settings.worktree.setup;
  const request = { replacing: sides?.ours, evenIfUserHasNone, signal };
  const { forked_from, carried_over } = ledger.header;
  const commit =
    ledger.changes.mergedIn || forked_from || carried_over ? (await commitFiles(worktree, env)).commit : worktree.base;
  const found = await dependenciesForSession(project, commit, request);
  // A manifest with conflict markers cannot be installed. The session adds its own part as it resolves them.
  return sides && found?.kind === 'failed' && !found.outside
    ? dependenciesForSession(project, sides.theirs, request)
    : found;
}

/** A failure is only a warning, since the task may be to mend what failed. */
export async function supplySession(scope: Needs, signal: AbortSignal): Promise<void> {
  const { site, shell, env, settings, record } = scope;
  const { worktree } = site;
  if (!worktree || !existsSync(worktree.source) || modeOf(scope) === 'plan') return;
  const network = { allowed: () => allowedHosts(scope), onRefused() {} };
  const { project } = await openJudge({ cwd: worktree.source, env, settings, network });
  const warn = (what: string, { command, output }: Failure): void => {
    const why = output.startsWith('InstallError') ? output.split('\n', 1) : lastLines(output, MAX_OUTPUT_LINES);
    record('warning', { code: 'not_installed', message: `${what}, because \`${command}\` failed:\n${why.join('\n')}` });
  };

  const found = await findDependencies(scope, project, worktree, signal);
  if (!found) return;
  if (found.kind === 'failed') return warn('The session lacks the dependencies that its files declare', found);
  await shell.close();
  await site.lend(found.layer, signal);
  const failure = found.prepare && (await runStep(project, site, found.prepare, signal));
  if (failure) warn("The session's own packages are not built", failure);
}
