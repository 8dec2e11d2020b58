import type { TeamUpdate } from './protocol.ts';
import type { Recording, Recordings } from './recordings.ts';
import { SessionRecording } from './session-recording.ts';
import { BEGINNING } from './transition-index.ts';

/** What one page has yet to be sent of a team: its records in the lead's journal, and each teammate's transitions. */
export class TeamFeed {
  private sent = 0;
  /** By session id. */
  private readonly members = new Map<string, { position: typeof BEGINNING; news?: Recording; stop(): void }>();

  constructor(
    private readonly recordings: Recordings,
    private readonly wake: () => void,
  ) {}

  /** Undefined if nothing is new. `lead` is given when its recording has grown. */
  next(lead?: Recording): TeamUpdate | undefined {
    const from = this.sent;
    const events = lead instanceof SessionRecording ? lead.teamEvents.slice(from) : [];
    this.sent += events.length;
    for (const { type, payload } of events)
      if (type === 'team.joined' && !payload.delegated_by) this.follow(payload.session_id);
    const indexes: TeamUpdate['indexes'] = {};
    for (const [id, member] of this.members) {
      if (!member.news) continue;
      indexes[id] = member.news.index.since(member.position);
      Object.assign(member, { position: member.news.index.position, news: undefined });
    }
    return events.length + Object.keys(indexes).length > 0 ? { from, events, indexes } : undefined;
  }

  stop(): void {
    for (const member of this.members.values()) member.stop();
  }

  /** A teammate whose journal is gone keeps its lifeline, with no states on it. */
  private follow(id: string): void {
    if (this.members.has(id)) return;
    const member = { position: BEGINNING, stop: (): void => undefined };
    this.members.set(id, member);
    const onChange = (news: Recording): void => {
      Object.assign(member, { news });
      this.wake();
    };
    member.stop = this.recordings.view(id, { onChange, onError: () => undefined });
  }
}
