import { FROM_ORCA, FROM_USER, LEAD, type OrcaEvent, type Payload, type SessionSnapshot } from '@orca/protocol';

/** A successful call of one of these changes what the others will do next. */
const MOVES_TEAM = [
  'spawn_teammate',
  'send_message',
  'wait_agent',
  'interrupt_agent',
  'team_task_create',
  'team_task_update',
];
export const TEAM_TOOLS = [...MOVES_TEAM, 'list_agents', 'team_task_list', 'team_task_get'];

type Mail = Payload<'mail.queued'>;

export function nameOf({ header }: Pick<SessionSnapshot, 'header'>): string {
  return header.member ?? LEAD;
}

export function hasTeamTools({ tools }: { tools: readonly { name: string }[] }): boolean {
  return tools.some(({ name }) => name === 'team_task_update');
}

/** Whether calls that gave the same result before this one may now give another. A wait in vain changes nothing. */
export function movesTeam({ name, status, data }: Payload<'tool.call.completed'>): boolean {
  return status === 'success' && MOVES_TEAM.includes(name) && !(name === 'wait_agent' && data?.includes('noProgress'));
}

/** Names the call that is running, by default, among all that any member ever makes. Team tools run one at a time. */
export function sendKey(sessionId: string, { steps, openCalls }: SessionSnapshot, callId?: string): string {
  return `${sessionId}/${steps}/${callId ?? [...openCalls.values()].find(({ started }) => started)?.id}`;
}

/** A message as its receiver reads it. A line that could pass for another sender's, or for Orca's, is quoted. */
export function renderMail({ id, from, text }: Mail): string {
  if (from === FROM_ORCA) return `<note>${text}</note>`;
  const quoted = text.replace(/^(?=[ \t]*(?:Team message \S+ from |<\/?(?:note|summary|user)\b))/gim, '> ');
  return `Team message ${id} from ${from} (an agent, not the user):\n${quoted}`;
}

/** What only the runtime needs of a team. The lead's journal fills the first part, and a member's own the second. */
export class Teamwork {
  /** The id of each message, by the call or the turn that sent it. */
  readonly sent = new Map<string, string>();
  /** The user's latest answer to each teammate. */
  readonly answers = new Map<string, { request_id: string; call_id: string; answer: Payload<'approval.resolved'> }>();
  /** Whether the board has changed since the user's last prompt. */
  boardMoved = false;
  childrenInTurn = 0;
  /** Since each was last at rest: who has been given work by the lead or the user, and who has sent a message. */
  private readonly asked = new Set<string>();
  private readonly spoke = new Set<string>();

  /** What a member has said in this turn. */
  readonly said = new Set<string>();
  /** The message that gave a teammate its first task. */
  firstMail?: Mail;

  /** A teammate's final answer goes to the lead, unless a peer woke it and it has written to someone. */
  owesAnswer(name: string): boolean {
    return this.asked.has(name) || !this.spoke.has(name);
  }

  /** `before` has not yet taken in the event. */
  apply({ type, payload }: OrcaEvent, before: SessionSnapshot): void {
    switch (type) {
      case 'team.sent':
        if (payload.key) this.sent.set(payload.key, payload.id);
        if (payload.from === LEAD || payload.from === FROM_USER) this.asked.add(payload.to);
        this.spoke.add(payload.from);
        break;
      case 'team.status':
        if (payload.status === 'idle') for (const set of [this.asked, this.spoke]) set.delete(payload.name);
        break;
      case 'team.joined':
        this.answers.delete(payload.name);
        if (payload.delegated_by) this.childrenInTurn++;
        break;
      case 'team.task':
        this.boardMoved = true;
        break;
      case 'approval.resolved': {
        const { teammate, call_id = '' } = before.approval ?? {};
        if (teammate && payload.decision !== 'withdrawn')
          this.answers.set(teammate.name, { request_id: teammate.request_id, call_id, answer: payload });
        break;
      }
      case 'turn.started':
        if (payload.prompt !== null) this.boardMoved = false;
        this.childrenInTurn = 0;
        this.said.clear();
        break;
      case 'step.completed':
        if (before.header.member && payload.purpose !== 'summary') this.said.add(payload.reply.text.trim());
        break;
      case 'mail.queued':
        if (before.header.member) this.firstMail ??= payload;
        break;
      default:
    }
  }
}
