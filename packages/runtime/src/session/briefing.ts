// What the model is told of its situation. It is a note and not part of the system prompt, which all sessions share.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describeVerifier } from '@orca/protocol';
import { listed } from '@orca/base';
import type { Message } from '@orca/provider';
import { downFromRoot } from '../config/project.ts';
import { allowedHosts } from '../permissions/hosts.ts';
import { modeOf } from '../permissions/policy.ts';
import { tell } from '../ledger/recorder.ts';
import type { Scope } from './scope.ts';
import { describeLeftBehind } from '../site/left-behind.ts';
import { hasRatchet, verifierOf } from '../site/verifier.ts';

type Needs = Pick<
  Scope,
  | 'home'
  | 'cwd'
  | 'env'
  | 'attended'
  | 'settings'
  | 'ledger'
  | 'record'
  | 'tools'
  | 'site'
  | 'root'
  | 'parent'
  | 'remote'
>;

const OPENING = 'Working folder: ';

/** The turn in which each history was last checked. A compaction makes a new history, without the note. */
const checked = new WeakMap<readonly Message[], number>();

/** Tells the model at its first request, and again at the start of a turn if anything has changed. */
export async function brief(scope: Needs): Promise<void> {
  const { transcript, turns } = scope.ledger;
  const { messages } = transcript;
  if (!scope.tools.has('bash') || checked.get(messages) === turns) return;
  checked.set(messages, turns);
  const text = await describeSituation(scope);
  const last = messages.findLast(
    ({ role, content }) => role === 'user' && typeof content === 'string' && content.startsWith(`<note>${OPENING}`),
  );
  if (last?.content !== `<note>${text}</note>`) tell(scope, 'briefing', text);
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
    describeAudience(scope),
  ];
  return lines.filter(Boolean).join('\n');
}

/** Read from git's files, since the first request should not wait for a process. */
function branchOf(cwd: string): string | undefined {
  const read = (path: string): string => {
    try {
      return readFileSync(path, 'utf8').slice(0, 4096);
    } catch {
      return '';
    }
  };
  const top = downFromRoot(cwd)?.[0];
  if (!top) return undefined;
  const gitDir = resolve(top, /^gitdir: (.+)/.exec(read(join(top, '.git')))?.[1] ?? '.git');
  // With reftable, HEAD names a branch called `.invalid`.
  return /^ref: refs\/heads\/([^.].*)/.exec(read(join(gitDir, 'HEAD')))?.[1];
}

function describeSandbox(scope: Needs): string {
  const mode = modeOf(scope);
  if (mode === 'full-auto') return 'Commands run without a sandbox.';
  const [{ writable }, network] = [scope.settings.sandbox, allowedHosts(scope)];
  const writes = mode === 'plan' ? ['$TMPDIR'] : ['the working folder', '$TMPDIR', 'tool caches', ...writable];
  const reach = network.length > 0 ? `reach only ${listed(network)}, which needs no permission` : 'have no network';
  return `Commands may write ${listed(writes)}, and ${reach}.`;
}

function describeAudience(scope: Needs): string {
  if (scope.parent) return 'You report to another agent, and cannot ask the user.';
  if (!scope.attended) return 'Nobody is watching: a question or a request for permission ends the turn.';
  return scope.site.worktree
    ? 'The user has probably walked away: a question or a request for permission stalls you until they return.'
    : 'The user can answer a question or a request for permission.';
}
