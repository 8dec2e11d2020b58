// A turn's link to the server. If it is silent for the takeover time, another worker gets the turn.
import { Context } from '@temporalio/activity';
import type { Server } from '../server/server.ts';

const POLL_MS = 1000;
/** Temporal Cloud bills each heartbeat, and none of the polls. One heartbeat may be lost without a takeover. */
const BEATS_PER_TIMEOUT = 3;

export interface Contact {
  /** Aborted when this worker can no longer be sure that the turn is its own. */
  lost: AbortSignal;
  /** Throws unless the server still has the turn down as this worker's. */
  confirm(): Promise<void>;
  /** Set by the turn, and called when its inbox may hold something new. */
  onWake?: () => void;
}

/** Runs inside an activity. */
export async function inContact<Value>(
  server: Server,
  id: string,
  use: (contact: Contact) => Promise<Value>,
): Promise<Value> {
  const context = Context.current();
  const { taskToken, heartbeatTimeoutMs = 0 } = context.info;
  const lost = new AbortController();
  const lose = (): void => lost.abort(new Error('Contact with the Temporal server was lost.'));
  const contact: Contact = { lost: lost.signal, confirm: () => server.confirm(taskToken) };
  let [heardAt, beatAt, length, asking] = [Date.now(), Date.now(), 0, false];

  async function ask(): Promise<void> {
    // The server counts from the last heartbeat, and so does this worker.
    const sentAt = beatAt;
    const now = await server.historyLength(id);
    heardAt = sentAt;
    if (now !== length) contact.onWake?.();
    length = now;
  }
  const timer = setInterval(() => {
    if (Date.now() - heardAt > heartbeatTimeoutMs) return lose();
    if (Date.now() + POLL_MS - beatAt > heartbeatTimeoutMs / BEATS_PER_TIMEOUT) {
      beatAt = Date.now();
      context.heartbeat();
    }
    if (asking) return;
    asking = true;
    void ask()
      .catch(() => undefined)
      .finally(() => (asking = false));
  }, POLL_MS);
  context.cancellationSignal.addEventListener('abort', lose);
  try {
    return await use(contact);
  } finally {
    clearInterval(timer);
  }
}
