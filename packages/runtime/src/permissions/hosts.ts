// Which hosts a session's commands may reach, and how the user allows more.
import type { Approval } from '@orca/protocol';
import { type Access, coversHost, type NetworkPolicy } from '@orca/tools';
import type { Rule } from '../config/claude-rules.ts';
import { projectRoot } from '../config/project.ts';
import { hostsFile, rememberedHosts, rememberHosts } from '../config/remembered-hosts.ts';
import type { Caller } from './context.ts';
import { modeOf } from './policy.ts';
import { matchesWildcard } from './wildcard.ts';

type Needs = Pick<Caller, 'home' | 'env' | 'ledger' | 'journal' | 'record' | 'root'>;

type Project = Pick<Caller, 'home' | 'env' | 'ledger' | 'root'>;

const RECHECK_MS = 500;

function fileOf(caller: Project): string {
  const { home, env, root } = caller;
  const { header } = root.ledger;
  return hostsFile(home, projectRoot(header.worktree?.source ?? header.cwd, env));
}

/** Those in the settings, and those remembered for the project. None in plan mode: a host can be written to. */
export function allowedHosts(caller: Project): string[] {
  const { rules } = caller.root;
  if (modeOf(caller) === 'plan') return [];
  return [...new Set([...rules.network, ...rememberedHosts(fileOf(caller))])];
}

/** A rule against fetching from a domain holds for commands too, as it does in Claude Code's sandbox. */
export function deniesHost(rules: Rule[], host: string): boolean {
  return rules.some(
    ({ decision, parameter, pattern }) =>
      decision === 'deny' && parameter === 'domain' && matchesWildcard(pattern, host),
  );
}

export function networkPolicy(caller: () => Needs): NetworkPolicy {
  return {
    allowed: () => allowedHosts(caller()),
    denies: (host) => deniesHost(caller().root.rules.permissions, host),
    onRefused: (refused) => caller().record('network.refused', refused),
  };
}

function unlisted(caller: Project, hosts: string[]): string[] {
  const allowed = allowedHosts(caller);
  return hosts.filter((host) => !coversHost(allowed, host));
}

/** For a call that asks for the network after a refusal: the refused hosts that are still not allowed. */
export function hostsWanted(caller: Project, access: Access): string[] | undefined {
  const { hosts } = caller.ledger.refused;
  const asks = access.kind === 'command' && access.escalate === 'network' && hosts.length > 0;
  return asks ? unlisted(caller, hosts) : undefined;
}

/** Adds to a question the hosts that "always" would remember. */
export function aboutHosts(reason: string, hosts: string[] = []): Pick<Approval, 'reason' | 'hosts'> {
  if (hosts.length === 0) return { reason };
  const offer = `"Always" allows ${hosts.length > 1 ? 'those hosts' : 'that host'} for the whole project.`;
  return { reason: `${reason} The sandbox refused ${hosts.join(', ')}. ${offer}`, hosts };
}

export function allowForProject(caller: Needs, hosts: string[]): void {
  rememberHosts(fileOf(caller), hosts);
}

/** Calls `release` once the hosts of a question are allowed elsewhere: in another session, process or config file. */
export function releaseWhenAllowed(caller: Needs, release: () => void): void {
  const { ledger, journal, root } = caller;
  function watch(id: string, hosts: string[]): void {
    const waits = (): boolean => ledger.approval?.id === id && ledger.turn.open;
    const check = async (): Promise<void> => {
      if (waits()) await root.rules.refresh();
      if (!waits()) return;
      if (unlisted(caller, hosts).length === 0) release();
      watch(id, hosts);
    };
    setTimeout(() => void check(), RECHECK_MS).unref();
  }
  journal.events.on('event', ({ type, payload }) => {
    if (type === 'approval.requested' && payload.hosts) watch(payload.id, payload.hosts);
  });
}
