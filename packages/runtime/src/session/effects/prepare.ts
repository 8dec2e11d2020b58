import { OrcaError } from '@orca/base';
import { commandsOf, isTeammate } from '@orca/protocol';
import { confineVerifier, modeOf } from '../../permissions/policy.ts';
import { brief } from '../briefing.ts';
import { reportFinishedJobs } from '../finished-jobs.ts';
import type { HookNeeds } from '../hooks.ts';
import { MODE_NOTES, READ_ONLY_NOTE } from '../prompt.ts';
import { tell } from '../../ledger/recorder.ts';
import type { Scope } from '../scope.ts';
import { screenPrompts } from '../screen-prompts.ts';
import { verifierOf } from '../../site/verifier.ts';
import type { Effect } from './effect.ts';
import { needsSetup, peakEnd } from './wait.ts';

type Needs = HookNeeds &
  Pick<Scope, 'attended' | 'keepServices' | 'settings' | 'guidance' | 'gate' | 'parent' | 'team'>;

export function takeSteering({ ledger, record }: Pick<Scope, 'ledger' | 'record'>): void {
  if (ledger.steering.length) record('steering.taken', { count: ledger.steering.length });
}

/** Brings the history up to date before a step. Nothing may come between a call and its result. */
export const prepare: Effect<Needs> = async (scope, signal) => {
  const { ledger, journal, shell } = scope;
  if (journal.broken) throw journal.broken;
  if (!scope.parent) scope.team.begin();
  if (ledger.openCalls.size) return undefined;
  const diskFault = shell.takeDiskFault();
  if (diskFault) throw new OrcaError(`Session ${scope.id} was stopped. ${diskFault}`);
  // Better to learn before any token is spent that the verifier cannot run.
  if (ledger.turn.steps === 0)
    for (const command of commandsOf(verifierOf(scope))) await confineVerifier(scope, command);
  // The worktree's setup counts against the limit on parallel sessions too.
  if (needsSetup(scope)) return { hold: scope.gate?.enter() ?? 'setup' };

  await brief(scope);
  await reportFinishedJobs(scope);
  await scope.files.reportEdits();
  const warn = (message: string): void => scope.record('warning', { code: 'settings', message });
  const guidance = await scope.guidance?.update(ledger.transcript.messages, scope.tools.has('use_skill'), warn);
  if (guidance) tell(scope, 'guidance', guidance);
  const notes = (await scope.guidance?.notesFor(ledger.transcript.messages, ledger.seen.keys(), warn)) ?? [];
  for (const note of notes) tell(scope, 'guidance', note);
  const mode = modeOf(scope);
  const note = mode === 'plan' && ledger.header.role ? READ_ONLY_NOTE : MODE_NOTES[mode];
  if (mode !== ledger.toldMode) tell(scope, `mode:${mode}`, note);
  // The model gave up before it saw this steering, so reopen the goal.
  if (ledger.steering.length && ledger.goal.status === 'blocked') {
    scope.record('goal.updated', { goal: ledger.goal.goal, status: 'active' });
  }
  if (ledger.mail.length) scope.record('mail.taken', { count: ledger.mail.length });
  takeSteering(scope);
  // A delegated child's prompt is its parent's words, and a teammate hears the user's only when they write to it.
  const hearsUser = !scope.parent || (isTeammate(ledger.header) && ledger.unsent.length > 0);
  const halted = hearsUser ? await screenPrompts(scope, signal) : undefined;
  if (halted && !scope.parent) return { halted };
  return { hold: peakEnd(scope) ? 'off_peak' : (scope.gate?.enter() ?? null) };
};
