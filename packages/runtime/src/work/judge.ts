// Hands the judge what it needs of the user's set-up: settings, rules, hosts, secrets and the machine's slots.
import { realpath } from 'node:fs/promises';
import { relative } from 'node:path';
import { type Environment, isInside } from '@orca/base';
import { type Confinement, type NetworkPolicy, sandboxProblem } from '@orca/tools';
import { type Host, Judge, type Project, storeOf, tidyIfDue } from '@orca/verify';
import { repositoryAt } from '@orca/workspace/repository';
import { listIgnored } from '@orca/workspace/view';
import { orcaHome, userHome } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';
import { hostsFile, rememberedHosts } from '../config/remembered-hosts.ts';
import { redact, withoutKeys } from '../config/secrets.ts';
import type { Settings } from '../config/settings.ts';
import { agreedToNoSandbox } from '../config/unsandboxed.ts';
import { deniesHost } from '../permissions/hosts.ts';
import { consult } from '../permissions/rulebook.ts';
import { verifierConfinement } from '../permissions/verifier.ts';
import { configuredPaths, copyPatterns } from '../site/configured.ts';
import { awaitVerifierSlot, countVerifierSlots } from '../site/verifier-slots.ts';

/** A session has rules, hosts and a slot of its own. Anyone else's come from the settings. */
export interface JudgeOptions extends Partial<Omit<Host, 'redact'>> {
  /** In the user's checkout. */
  cwd: string;
  env: Environment;
  settings: Settings;
  network?: NetworkPolicy;
}

/** A room may be lent the user's ignored files. What is denied outside the project stays open, since installs need it. */
async function deniedIn(project: string, workspace: string, settings: Settings, env: Environment): Promise<string[]> {
  const rules = settings.permissions.rules.filter(({ decision }) => decision === 'deny');
  if (rules.length === 0) return [];
  const { findSealed } = await import('../permissions/sealed.ts');
  const { hidden } = await findSealed(rules, { workspace, home: userHome(env) }, env);
  return hidden.filter((path) => isInside(project, path));
}

function confine(
  command: string,
  { mode, permissions }: Settings,
  cwd: string,
  env: Environment,
): Promise<Confinement> {
  return verifierConfinement({
    // Plan mode's sandbox is read-only, in which most verifiers cannot pass.
    mode: mode === 'plan' ? 'auto-edit' : mode,
    allows: (tool) => consult(permissions.rules, [], tool, { command })?.decision === 'allow',
    sandboxProblem: () => sandboxProblem(env),
    agreedToNoSandbox: () => agreedToNoSandbox(cwd, env),
  });
}

/** How many runs of all these commands may go on at once. */
export async function slotsFor(commands: string[], settings: Settings, cwd: string, env: Environment): Promise<number> {
  const all = await Promise.all(commands.map((command) => confine(command, settings, cwd, withoutKeys(env, settings))));
  const counts = all.map((confinement) => countVerifierSlots({ home: orcaHome(env), settings, confinement }));
  return counts.length > 0 ? Math.min(...counts) : 1;
}

/** It holds nothing open, so it needs no closing. */
export async function openJudge({ cwd, settings, network, env: given, ...host }: JudgeOptions): Promise<Judge> {
  const env = withoutKeys(given, settings);
  const [repository, source, home] = await Promise.all([
    repositoryAt(cwd, env),
    realpath(cwd),
    realpath(orcaHome(env)),
  ]);
  // A fault in tidying must not cost a verdict.
  await tidyIfDue(home).catch(() => undefined);
  const { folder } = repository;
  const { mode, worktree } = settings;
  const copy = copyPatterns(folder, settings);
  const remembered = hostsFile(orcaHome(env), projectRoot(cwd, env));
  const unconfined = mode === 'full-auto' || (agreedToNoSandbox(cwd, env) && Boolean(await sandboxProblem(env)));
  let usersFiles: ReturnType<Project['usersFiles']> | undefined;
  const project: Project = {
    repository,
    subfolder: relative(folder, source),
    store: storeOf(home, folder),
    orcaHome: home,
    userHome: userHome(env),
    env,
    terms: {
      install: settings.install,
      mayLackSandbox: unconfined,
      // Its scripts may be a model's code.
      setup: worktree.setup ? { command: worktree.setup, confinement: unconfined ? 'none' : 'network' } : undefined,
      copy,
      reports: settings.verifier_reports,
      view: worktree.view === 'auto',
      writable: configuredPaths(settings.sandbox.writable, source, env),
      hidden: [
        ...configuredPaths(settings.sandbox.hidden, source, env),
        ...(await deniedIn(folder, source, settings, env)),
      ],
      hiddenVariables: settings.hiddenVariables,
      timeoutSeconds: settings.verifier_timeout_seconds,
    },
    network: network ?? {
      allowed: () => [...settings.sandbox.network, ...rememberedHosts(remembered)],
      denies: (host) => deniesHost(settings.permissions.rules, host),
      onRefused() {},
    },
    masks: settings.keys,
    usersFiles: () => (usersFiles ??= listIgnored({ repository: folder, path: folder }, copy, home, env)),
  };
  return new Judge(project, {
    confine: (command) => confine(command, settings, cwd, env),
    takeSlot: (confinement, signal) => awaitVerifierSlot({ home: orcaHome(env), settings, confinement }, signal),
    redact: (verdict) => redact(verdict, settings.keys),
    ...host,
  });
}
