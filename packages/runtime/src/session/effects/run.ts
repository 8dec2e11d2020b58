import { type Envelope, failure, resolveRealPath, runTool, type Tool } from '@orca/tools';
import { callPrint, exactPrint, resultPrint } from '../../guardrails/fingerprint.ts';
import { isPoll, REFUSE_AFTER } from '../../guardrails/loops.ts';
import type { Payload } from '@orca/protocol';
import { completeCall } from '../../ledger/recorder.ts';
import type { PossibleChanges } from '../../work/change-tracker.ts';
import { allowedHosts } from '../../permissions/hosts.ts';
import type { HookNeeds } from '../hooks.ts';
import { type Cleared, remainingMs, type Scope } from '../scope.ts';
import type { Effect } from './effect.ts';
import { toolContext } from './tool-context.ts';

type Needs = HookNeeds & Pick<Scope, 'settings' | 'handover'>;

const MAX_PARALLEL_CALLS = 16;

function onlyLooks(cleared: Cleared): boolean {
  if ('result' in cleared) return true;
  const { access, reach } = cleared;
  if (access.kind === 'foreign') return access.readOnly;
  return access.kind === 'read' || access.kind === 'session' || reach.confinement === 'read-only';
}

/** Whether the call could do something that is not lost together with this machine. */
function reachesOutside(scope: Needs, { access, reach }: Extract<Cleared, { tool: Tool }>): boolean {
  if (access.kind === 'foreign') return !access.readOnly;
  if (access.kind !== 'command') return access.kind === 'delegate';
  if (reach.confinement !== 'workspace') return reach.confinement !== 'read-only';
  return allowedHosts(scope).length + scope.settings.sandbox.writable.length > 0;
}

/** Neighbouring calls with the same lane run together. Those with none run alone, in order. */
function laneOf({ access }: Cleared): string | undefined {
  if (access.kind === 'read' || (access.kind === 'foreign' && access.readOnly)) return 'read';
  return access.kind === 'delegate' ? 'delegate' : undefined;
}

/** Neighbours with the same key, at most `size` of them. One with no key stands alone. */
function grouped(calls: Cleared[], keyOf: (cleared: Cleared) => unknown, size = Infinity): Cleared[][] {
  const groups: Cleared[][] = [];
  let last: unknown;
  for (const cleared of calls) {
    const group = groups.at(-1);
    const key = keyOf(cleared);
    if (group && key !== undefined && key === last && group.length < size) group.push(cleared);
    else groups.push([cleared]);
    last = key;
  }
  return groups;
}

/** A file tool says which file it changes, so a step of those alone needs no scan of the workspace. */
async function possibleChanges(scope: Needs, calls: Cleared[]): Promise<PossibleChanges> {
  const { cwd, site } = scope;
  const hooks = scope.hooks.length > 0 ? await import('../hooks.ts') : undefined;
  const possible: PossibleChanges = { paths: [], anything: false };
  for (const cleared of calls) {
    if ('result' in cleared || onlyLooks(cleared)) continue;
    const { access, reach } = cleared;
    // A hook that follows an edit may change any file.
    if (hooks?.hooksFor(scope, 'PostToolUse', cleared.call.name).length) possible.anything = true;
    if (access.kind === 'command') possible.commands = access.command;
    if (access.kind !== 'write') possible.anything = true;
    // In place, a view leads only to the session's private caches.
    else if (site.worktree || !reach.view) possible.paths.push(await resolveRealPath(cwd, access.path, reach.view));
  }
  return { ...possible, paths: possible.paths.filter((path) => !path.startsWith(`${site.scratch}/`)) };
}

export const run: Effect<Needs> = async (scope, signal) => {
  async function runAll(calls: Cleared[]): Promise<void> {
    for (const group of grouped(calls, laneOf, MAX_PARALLEL_CALLS)) {
      // A fault in one call must not leave its neighbours running unwatched.
      const results = await Promise.allSettled(group.map((cleared) => runCall(scope, cleared, signal)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    }
  }
  // Children track their own steps. Snapshots around their whole run would take the user's edits for theirs.
  const delegates = (cleared: Cleared): boolean => laneOf(cleared) === 'delegate';
  for (const calls of grouped(scope.handover.cleared.splice(0), delegates)) {
    const tracked = !calls.every(onlyLooks) && !calls.some(delegates);
    await (tracked
      ? scope.files.trackChanges(() => runAll(calls), await possibleChanges(scope, calls))
      : runAll(calls));
  }
  return undefined;
};

async function runCall(scope: Needs, cleared: Cleared, signal: AbortSignal): Promise<void> {
  const { ledger } = scope;
  const { call } = cleared;
  const print = callPrint(call);

  const repeat = ledger.repeats.of(print);
  if (repeat && repeat.count >= REFUSE_AFTER) {
    const message =
      `Not run: this call has given the same result ${REFUSE_AFTER} times and nothing has changed since. Change your ` +
      `approach, or call update_goal with status "blocked" and a reason.${call.refusal ? ` ${call.refusal}` : ''}`;
    return completeCall(scope, call, failure(message), {
      fingerprint: { call: print, result: repeat.result, exact: repeat.exact },
    });
  }
  const stop = whyNotNow(scope, signal);
  if (stop) return completeCall(scope, call, failure(`Not started: ${stop}`));

  const envelope = 'result' in cleared ? cleared.result : await start(scope, cleared, signal);
  const observed = signal.aborted ? {} : await observe(scope, cleared, envelope);
  const { file, diff } = envelope.details ?? {};
  if (file) {
    // An edit to a file that someone else changed does not show the model the rest of it.
    file.hash = ledger.seen.get(file.path) ?? file.hash;
    scope.files.noteFile(file.path, Boolean(diff));
  }
  const hooks = scope.hooks.length > 0 && 'tool' in cleared ? await import('../hooks.ts') : undefined;
  completeCall(scope, call, (await hooks?.afterCall(scope, call, envelope, signal)) ?? envelope, observed);
}

async function start(scope: Needs, cleared: Extract<Cleared, { tool: Tool }>, signal: AbortSignal): Promise<Envelope> {
  const { call, tool, reach } = cleared;
  scope.record('tool.call.started', { id: call.id });
  // After a crash, a call whose start is on disk is "outcome unknown", and any other surely changed nothing.
  if (!onlyLooks(cleared)) await scope.journal.flush(true);
  if (scope.root.remote && reachesOutside(scope, cleared)) await scope.root.remote.save();
  const { access } = cleared;
  const fromCommand = access.kind === 'command' || access.kind === 'job';
  const { keys } = scope.settings;
  const words = 'command' in access ? access.command : 'path' in access ? access.path : '';
  // A command's output is masked as it arrives, and again in the journal, with any secret that the call has made.
  if (access.kind !== 'read') keys?.refresh(scope.cwd, words);
  const envelope = await runTool(tool, call.arguments, { ...toolContext(scope, call.id, signal), ...reach });
  keys?.refresh(scope.cwd, words);
  keys?.notice(envelope.data ?? '');
  if (!fromCommand) return envelope;
  const sendable =
    scope.root.rules.permissions.length > 0
      ? await (await import('../../permissions/unreadable.ts')).sendableOutput(scope, envelope, Boolean(call.answer))
      : envelope;
  if (access.kind !== 'command' || envelope.details?.exit?.code !== 0) return sendable;
  const lost = (await import('../../guardrails/lost-state.ts')).lostStateNote(access.command);
  return lost ? { ...sendable, message: `${sendable.message} ${lost}` } : sendable;
}

function whyNotNow(scope: Needs, signal: AbortSignal): string | undefined {
  if (remainingMs(scope) === 0) return "the turn's time is up.";
  if (signal.aborted) return 'the user cancelled the turn.';
  return scope.root.ledger.turn.toolCallsSpent ? "the turn's tool calls are spent." : undefined;
}

/** What the guardrails need to know of a result. */
async function observe(
  { site, shell, ledger, settings }: Needs,
  cleared: Cleared,
  envelope: Envelope,
): Promise<Partial<Payload<'tool.call.completed'>>> {
  const { call, access } = cleared;
  const { exit, file, diff } = envelope.details ?? {};
  const { failing } = ledger.evidence;
  const reading =
    exit &&
    (await import('../../guardrails/checks.ts')).readCommand(exit, await site.commandFolder(), envelope.data, {
      failing,
      configured: settings.checks,
      scratch: site.scratch,
    });
  // Waiting again is how a long job is followed.
  if (call.name === 'await_job' && envelope.status === 'success' && !exit) return {};

  const print = callPrint(call);
  // An install or a restart can change what a check finds without changing a file that Orca watches.
  const acts = access.kind === 'foreign' ? !access.readOnly : reading?.acts && exit?.code === 0;
  const action = acts && envelope.status === 'success' ? print : undefined;
  const change = diff ? `${file?.path}:${file?.hash}` : action;
  // A command that timed out has just become the process that is running.
  const polls =
    ('tool' in cleared && exit?.code !== null && !reading?.checks.length && isPoll(access, shell.isBusy)) || undefined;
  const fingerprint = { call: print, result: resultPrint(envelope), exact: exactPrint(envelope), change, polls };
  if (!reading) return { fingerprint };
  const { checks, unclear, outdated, stash } = reading;
  return { ...(checks.length > 0 && { checks }), cleared: reading.cleared, unclear, outdated, stash, fingerprint };
}
