/** The session machine's states, as `state.changed` names them. A test checks the list against the machine. */
export const STATES = [
  'idle',
  'deciding',
  'waiting',
  'thinking.streaming',
  'thinking.backoff',
  'toolCalling.authorizing',
  'toolCalling.awaitingUser',
  'toolCalling.running',
  'awaitingTeam',
  'compacting',
  'finishing.queued',
  'finishing.verifying',
  'finishing.comparing',
  'finishing.reviewing',
  'finishing.reporting',
  'finishing.settling',
  'cancelling',
  'blocked',
] as const;

export type StateName = (typeof STATES)[number];

/** Takes any text, since a newer Orca's journal may name a state that this one lacks. */
export function isAtRest(state: string): boolean {
  return state === 'idle' || state === 'blocked';
}
