// A teammate's request is put to the user as its lead's, one at a time, so every front end shows it and answers it.
import { type Approval, type Payload, type TeamMember, toMessage } from '@orca/protocol';
import type { Recorder } from '../ledger/recorder.ts';
import type { MemberSession } from './member.ts';

type Sessions = ReadonlyMap<string, MemberSession>;

/** Calls of different members may have the same id. */
function callOf(name: string, { call_id }: Approval): string {
  return `${name}/${call_id}`;
}

/** The user's answer to this member's open request, if the lead's journal has one. */
function answerTo({ ledger }: Recorder, name: string, request?: Approval): Payload<'approval.resolved'> | undefined {
  const given = ledger.teamwork.answers.get(name);
  const fits = request && given?.request_id === request.id && given.call_id === callOf(name, request);
  return fits ? given.answer : undefined;
}

function openRequest(lead: Recorder, { name, paused }: TeamMember, sessions: Sessions): Approval | undefined {
  const { approval, state } = sessions.get(name)?.ledger ?? {};
  return (state === 'toolCalling.awaitingUser' || paused) && !answerTo(lead, name, approval) ? approval : undefined;
}

/** Withdraws the request that is shown if it is no longer open, and shows the next. */
export function relayRequests(lead: Recorder, sessions: Sessions): void {
  const { ledger, record } = lead;
  const shown = ledger.approval;
  if (shown?.teammate && sessions.get(shown.teammate.name)?.ledger.approval?.id !== shown.teammate.request_id)
    record('approval.resolved', { id: shown.id, decision: 'withdrawn' });
  for (const member of ledger.team.teammates) {
    const request = !ledger.approval && openRequest(lead, member, sessions);
    if (!request) continue;
    const { name } = member;
    record('approval.requested', {
      ...request,
      id: `a${ledger.approvals + 1}`,
      call_id: callOf(name, request),
      reason: `Teammate ${name}: ${request.reason}`,
      teammate: { name, request_id: request.id },
    });
  }
}

/** The user gave the answer to the teammate itself. The lead's journal takes it too, since "always" is the team's. */
export function copyAnswer({ ledger, record }: Recorder, name: string, answer: Payload<'approval.resolved'>): void {
  const shown = ledger.approval;
  if (shown?.teammate?.name === name && shown.teammate.request_id === answer.id)
    record('approval.resolved', { ...answer, id: shown.id });
}

export async function passAnswer(lead: Recorder, name: string, session: MemberSession): Promise<void> {
  const request = session.ledger.approval;
  const { decision, text } = answerTo(lead, name, request) ?? {};
  if (!decision || decision === 'withdrawn') return;
  // It is refused only if the request has just been withdrawn, and one that is put again is shown again.
  await session.receive(toMessage({ type: 'answer', answer: { id: request?.id, decision, text } })).catch(() => {});
}
