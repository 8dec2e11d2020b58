import { describePlainState, isBusy, type Summary, urgency } from '@orca/protocol';

/**
 * A key for what the session needs from the user, so that the bell rings once for each need. The outcome of a child
 * or of a batch's task is no need: its parent or its batch handles that.
 */
function needKey(session: Summary): string | undefined {
  // A request that a lead passes on is its teammate's need.
  if (session.approval?.teammate) return undefined;
  if (session.approval) return `${session.id} ${session.approval.id}`;
  return urgency(session) <= 2 && !session.parent_id && !session.batch
    ? `${session.id} ${session.prompted_ms}`
    : undefined;
}

/** The sessions for which to ring the bell. */
export function newlyNeeding(before: readonly Summary[], after: readonly Summary[]): Summary[] {
  const known = new Set([undefined, ...before.map(needKey)]);
  return after.filter((session) => !known.has(needKey(session)));
}

/** How many requests are open, besides that of the session on screen. One that a lead passes on counts once. */
export function countWaiting(sessions: readonly Summary[], shown?: string): number {
  const passedOn = sessions.find(({ id }) => id === shown)?.approval?.teammate?.name;
  const isShown = ({ id, parent_id, member }: Summary): boolean =>
    id === shown || (passedOn !== undefined && parent_id === shown && member === passedOn);
  return sessions.filter((each) => each.approval && !each.approval.teammate && !isShown(each)).length;
}

/** The session `id`, if its turn has just succeeded. */
export function justFinished(before: readonly Summary[], after: readonly Summary[], id?: string): Summary | undefined {
  const wasBusy = before.some((session) => session.id === id && isBusy(session));
  return after.find((session) => wasBusy && session.id === id && session.status === 'success');
}

export function describeNeed(session: Summary): string {
  return `${session.title}: ${urgency(session) === 2 ? 'ready to review' : describePlainState(session)}`;
}

/** The terminal's title. `id` is that of the session on screen. */
export function titleFor(sessions: readonly Summary[], id: string | undefined): string {
  const shown = sessions.find((session) => session.id === id);
  const waiting = sessions.some(({ approval }) => approval) || shown?.state === 'blocked';
  const state = waiting ? 'needs you' : (shown ? [shown] : sessions).some(isBusy) && 'working';
  return [state ? `Orca ${state}` : 'Orca', shown?.title].filter(Boolean).join(' · ');
}
