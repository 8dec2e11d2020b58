// What the model is told of its situation. It is a note and not part of the system prompt, which all sessions share.
import { join } from 'node:path';
import { readPlainFile } from '@orca/base/files';
import { findRepository } from '@orca/base/repository';
import { describeVerifier, isTeammate } from '@orca/protocol';
import { listed } from '@orca/base';
import { allowedHosts } from '../permissions/hosts.ts';
import { modeOf } from '../permissions/policy.ts';
import { latestNote, type Recorder, tell } from '../ledger/recorder.ts';
import type { Scope } from './scope.ts';
import { describeLeftBehind } from '../site/left-behind.ts';
import { hasRatchet, verifierOf } from '../site/verifier.ts';

type Needs = Recorder &
  Pick<
    Scope,
    | 'home'
    | 'cwd'
    | 'env'
    | 'attended'
    | 'keepServices'
    | 'settings'
    | 'tools'
    | 'site'
    | 'root'
    | 'parent'
    | 'remote'
    | 'done'
  >;

const OPENING = 'Working folder: ';
const IN_TEAM = 'In this team you are ';

/** Tells the model at its first request, and again at the start of a turn if anything has changed. */
export async function brief(scope: Needs): Promise<void> {
  const { transcript, turns } = scope.ledger;
  const { messages } = transcript;
  if (scope.done.briefed?.history === messages && scope.done.briefed.turn === turns) return;
  scope.done.briefed = { history: messages, turn: turns };
  const place = describePlace(scope.ledger);
  if (place && latestNote(messages, IN_TEAM) !== `<note>${place}</note>`) tell(scope, 'team', place);
  if (!scope.tools.has('bash')) return;
  const text = await describeSituation(scope);
  if (latestNote(messages, OPENING) !== `<note>${text}</note>`) tell(scope, 'briefing', text);
}

/** A member's name is here, and not in the system prompt, so that all share one cached prefix. */
function describePlace({ header, team }: Needs['ledger']): string | undefined {
  if (isTeammate(header))
    return `${IN_TEAM}${header.member}. The lead gives you work, and is sent your final answer. Anything above that was said to the lead is only background.`;
  const members = team.teammates.map(({ name, paused }) => (paused ? `${name} (stopped in mid-work)` : name));
  return members.length > 0 ? `${IN_TEAM}the lead. Your teammates: ${members.join(', ')}.` : undefined;
}

async function describeSituation(scope: Needs): Promise<string> {
  const { site } = scope;
  const plan = await site.provision();
  const copy = plan ? " (your own copy of the user's project, from its last commit)" : '';
  const branch = site.worktree?.branch ?? branchOf(scope.cwd);
  const verifier = verifierOf(scope);
  const lines = [
    `${OPENING}${await site.commandFolder()}${copy}`,
    `Date: ${new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 10)}`,
    branch && `Branch: ${branch}`,
    verifier &&
      `Verifier: \`${describeVerifier(verifier)}\` runs ${plan ? 'on a fresh clone of your work ' : ''}when you finish, and ${hasRatchet(scope) ? 'no test may fail that passed before' : 'must pass'}.`,
    plan?.leftBehind.length &&
      `Ignored files of the user's that you do not have: ${describeLeftBehind(plan.leftBehind)}.`,
    scope.remote?.note,
    describeSandbox(scope),
    describeServices(scope),
    describeAudience(scope),
  ];
  return lines.filter(Boolean).join('\n');
}

/** Read from git's files, since the first request should not wait for a process. */
function branchOf(cwd: string): string | undefined {
  const gitDir = findRepository(cwd)?.gitDir;
  if (!gitDir) return undefined;
  // With reftable, HEAD names a branch called `.invalid`.
  return /^ref: refs\/heads\/([^.].*)/.exec(readPlainFile(join(gitDir, 'HEAD'), 'utf8', 4096))?.[1];
}

function describeSandbox(scope: Needs): string {
  const mode = modeOf(scope);
  if (mode === 'full-auto') return 'Commands run without a sandbox.';
  const [{ writable }, network] = [scope.settings.sandbox, allowedHosts(scope)];
  const writes = mode === 'plan' ? ['$TMPDIR'] : ['the working folder', '$TMPDIR', 'tool caches', ...writable];
  const reach = network.length > 0 ? `reach only ${listed(network)}, which needs no permission` : 'have no network';
  return `Commands may write ${listed(writes)}, and ${reach}.`;
}

function describeServices(scope: Needs): string {
  if (scope.keepServices) return 'What you leave running stays up after you finish.';
  const reach = modeOf(scope) !== 'full-auto' && process.platform === 'linux' && !scope.parent && !scope.remote;
  return `What you leave running ends when this session closes.${reach ? ' Until then, the user reaches your servers only with `orca open`.' : ''}`;
}

function describeAudience(scope: Needs): string {
  if (scope.parent && !isTeammate(scope.ledger.header))
    return 'You report to another agent, and cannot ask the user. Put any question in your report.';
  if (!scope.attended) return 'Nobody is watching: a question or a request for permission ends the turn.';
  return scope.site.worktree
    ? 'The user has probably walked away: a question or a request for permission stalls you until they return.'
    : 'The user can answer a question or a request for permission.';
}
