// A team as its lead's journal has it: who is in it, what they have said to each other, and the board.
import type { OrcaEvent, Payload } from './events.ts';
import type { MemberStatus, TeamTask } from './team-events.ts';

export const LEAD = 'lead';
/** The two senders that are not members. */
export const FROM_USER = 'user';
export const FROM_ORCA = 'orca';

export interface TeamMember extends Payload<'team.joined'> {
  status: MemberStatus;
  /** Why its last turn did not succeed. */
  reason?: string;
  /** The last of its turns whose end the team has heard of. */
  turn: number;
  /** Its work was cut short by the end of the lead's turn, and goes on at a resume. */
  paused: boolean;
  joinedAt: number;
}

export interface TeamMessage extends Payload<'team.sent'> {
  sentAt: number;
  /** When it entered the receiver's history, which is just before that member's next request. */
  deliveredAt?: number;
}

/** A delegated child's name, which no teammate may take. */
export function childName(number: number): string {
  return `child-${number}`;
}

export function isChildName(name: string): boolean {
  return /^child-\d+$/.test(name);
}

/** Whether a session, by its header or its summary, is one that `spawn_teammate` made. */
export function isTeammate({ member }: { member?: string }): boolean {
  return member !== undefined && !isChildName(member);
}

export function isAtWork({ status }: Pick<TeamMember, 'status'>): boolean {
  return status === 'running' || status === 'provisioning';
}

export class TeamSnapshot {
  /** By name, in the order in which they joined. The lead is not among them, and delegated children are. */
  readonly members = new Map<string, TeamMember>();
  /** Oldest first. */
  readonly messages: TeamMessage[] = [];
  /** By id, without those that were deleted. */
  readonly tasks = new Map<string, TeamTask>();
  /** Ids are never used again, so this counts the deleted ones too. */
  tasksCreated = 0;
  /** Who has changed each file since the user's last prompt. */
  readonly writers = new Map<string, Set<string>>();
  private readonly undelivered = new Map<string, TeamMessage>();

  /** The members that `spawn_teammate` made. With none, there is no team to show. */
  get teammates(): TeamMember[] {
    return [...this.members.values()].filter(({ delegated_by }) => !delegated_by);
  }

  get openTasks(): TeamTask[] {
    return [...this.tasks.values()].filter(({ status }) => status !== 'completed');
  }

  /** Whether it can be claimed: it is pending, and all that blocks it is complete. */
  isReady({ status, blocked_by }: TeamTask): boolean {
    return status === 'pending' && blocked_by.every((id) => this.tasks.get(id)?.status === 'completed');
  }

  /** The messages that this member has not yet read, oldest first. */
  waitingFor(name: string): TeamMessage[] {
    return [...this.undelivered.values()].filter(({ to }) => to === name);
  }

  apply({ type, payload, timestamp_ms: at }: OrcaEvent): void {
    switch (type) {
      case 'team.joined':
        this.members.set(payload.name, { ...payload, status: 'provisioning', turn: 0, paused: false, joinedAt: at });
        break;
      case 'team.status':
        Object.assign(this.members.get(payload.name) ?? {}, { reason: undefined, paused: false }, payload);
        break;
      case 'team.sent': {
        const message = { ...payload, sentAt: at };
        this.messages.push(message);
        this.undelivered.set(message.id, message);
        break;
      }
      case 'team.delivered':
        for (const id of payload.ids) {
          Object.assign(this.undelivered.get(id) ?? {}, { deliveredAt: at });
          this.undelivered.delete(id);
        }
        break;
      case 'team.task':
        if (payload.action === 'create') this.tasksCreated++;
        if (payload.task.status === 'deleted') this.tasks.delete(payload.task.id);
        else this.tasks.set(payload.task.id, payload.task);
        break;
      case 'team.changed':
        for (const file of payload.files)
          this.writers.set(file, (this.writers.get(file) ?? new Set()).add(payload.name));
        break;
      case 'turn.started':
        if (payload.prompt !== null) this.writers.clear();
        else for (const member of this.members.values()) if (member.paused) this.setAtWork(member);
        break;
      case 'session.completed':
        for (const member of this.members.values()) this.setAside(member, payload.status === 'success');
        break;
      default:
    }
  }

  private setAtWork(member: TeamMember): void {
    Object.assign(member, { status: 'running', paused: false, reason: undefined });
  }

  /** No member outlasts the lead's turn, whether that was finished, cancelled or cut off by a crash. */
  private setAside(member: TeamMember, finished: boolean): void {
    member.paused = !finished && (member.paused || (isAtWork(member) && !member.delegated_by));
    if (member.status !== 'failed') member.status = 'inactive';
  }
}
