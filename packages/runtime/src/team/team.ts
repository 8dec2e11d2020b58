// A team at work. The lead's journal says who should be working and what each was sent; `#attend` makes one member's
// session agree with that. It is the same after a message, at the end of a turn and after a crash.
import { randomBytes } from 'node:crypto';
import { KeyedQueue, listed, messageOf, OrcaError, plural } from '@orca/base';
import {
  FROM_ORCA,
  FROM_USER,
  isAtWork,
  LEAD,
  type OrcaEvent,
  type Payload,
  type TeamMember,
  type TeamSnapshot,
  USER,
} from '@orca/protocol';
import { clip } from '@orca/tools';
import { coverage } from '../guardrails/coverage.ts';
import type { Incident, TeamFacts } from '../guardrails/guardrail.ts';
import { CHATTER } from '../guardrails/team.ts';
import { newSessionId } from '../journal/paths.ts';
import type { SessionJournal } from '../journal/session-store.ts';
import { isBookkeeping } from '../ledger/evidence.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { nameOf, TEAM_TOOLS } from '../ledger/teamwork.ts';
import { copyAnswer, passAnswer, relayRequests } from './approvals.ts';
import { findMember, released } from './board.ts';
import { Chatter } from './chatter.ts';
import { checkLimit, LIMITS } from './limits.ts';
import type { Children, Joined, MemberSession, MemberSetup } from './member.ts';
import { isCutShort, reportOf } from './reports.ts';
import { type WaitEnd, Waits } from './waits.ts';

export interface Lead extends Recorder {
  readonly id: string;
  readonly journal: SessionJournal;
  readonly attended: boolean;
  readonly children: Children;
}

const LEAD_ENDED = { code: 'leadEnded', message: "The lead's turn ended." };
const INTERRUPTED = { code: 'interruptedByLead', message: 'The lead interrupted it.' };
const STARTS_AGAIN =
  'Your earlier conversation is not on this machine, so you have been given all your messages again. Much of that ' +
  'work may be done: look at the files and the board first, and do not send again what you may have sent.';

export class Team {
  readonly #sessions = new Map<string, MemberSession>();
  /** How many of the team's messages each loaded teammate has been offered. */
  readonly #offered = new Map<string, number>();
  /** All that is done to one teammate takes turns. */
  readonly #turns = new KeyedQueue();
  readonly #waits = new Waits();
  readonly #incidents = new Map<string, Incident[]>();
  /** The sessions that have been named, and are yet to be made. */
  readonly #unopened = new Set<string>();
  #chatter = new Chatter();
  /** Teammates work only during a turn of the lead's. */
  #open = false;

  constructor(readonly lead: Lead) {}

  get snapshot(): TeamSnapshot {
    return this.lead.ledger.team;
  }

  /** Sets to work whoever should be, once in each turn of the lead's. */
  begin(): void {
    if (this.#open) return;
    this.#open = true;
    this.#chatter = new Chatter();
    this.#incidents.clear();
    this.#deliverToLead();
    this.#relay();
    for (const member of this.snapshot.teammates) if (isAtWork(member)) this.#schedule(member.name);
  }

  /** Stops and unloads every teammate. Their journals and mailboxes stay. */
  async pause(): Promise<void> {
    this.#open = false;
    const closing = this.snapshot.teammates.map(({ name }) => {
      // Out of turn, so that none takes another step while the rest are stopped.
      void this.#sessions.get(name)?.stop(LEAD_ENDED);
      return this.#turns.run(name, async () => {
        await this.#stop(name, LEAD_ENDED);
        await this.unload(name);
      });
    });
    await Promise.all(closing);
  }

  join(member: Omit<Joined, 'session_id'>): void {
    this.lead.record('team.joined', { ...member, session_id: newSessionId() });
  }

  /** Opens a member's session as a child of `parent`'s. One that is lost is replaced. */
  async load(name: string, parent: Children, setup: MemberSetup = {}): Promise<MemberSession> {
    const member = this.#member(name);
    // A fork of the lead has the team's records, but the sessions that they name are its source's.
    const isCopied = this.lead.ledger.isCopied({ timestamp_ms: member.joinedAt });
    const isNew = this.#unopened.has(member.session_id);
    let session = isCopied || isNew ? undefined : await parent.reopen(member);
    if (!session && !isNew) {
      const { description, context, role, delegated_by } = member;
      this.join({ name, description, context, role, delegated_by });
      if (this.snapshot.messages.some(({ to, deliveredAt }) => to === name && deliveredAt))
        this.notify(name, STARTS_AGAIN);
    }
    this.#unopened.delete(this.#member(name).session_id);
    session ??= await parent.create(this.#member(name), setup);
    this.#sessions.set(name, session);
    return session;
  }

  async unload(name: string): Promise<void> {
    const session = this.#sessions.get(name);
    this.#sessions.delete(name);
    this.#offered.delete(name);
    await session?.close();
  }

  /** Journals a member's or the user's message. `key` names the call that sent it, for whoever recovers from a crash. */
  send(from: string, target: string, text: string, key?: string): Payload<'team.sent'> {
    const to = findMember(this.snapshot, target);
    if (to === from) throw new OrcaError(`You are ${from}. Send it to another member.`);
    this.checkMessage(to, text);
    return this.#post(from, to, text, key);
  }

  checkMessage(to: string, text: string): void {
    checkLimit(
      'message_bytes',
      Buffer.byteLength(text),
      (limit) => `A message may have ${limit >> 10} KiB. Put the text in a file, and send its path.`,
    );
    checkLimit(
      'waiting_messages',
      this.snapshot.waitingFor(to).length + 1,
      (limit) => `Not sent: ${to} has ${limit} unread messages. Wait until it has read them.`,
    );
  }

  /** Returns the teammate's name, or throws what the user should read. */
  checkFromUser(to: string, text: string): string {
    const names = this.snapshot.teammates.map(({ name }) => name);
    if (!names.includes(to))
      throw new OrcaError(
        `Session ${this.lead.id} has no teammate ${to}.${names.length ? ` It has ${listed(names)}.` : ''}`,
      );
    this.checkMessage(to, text);
    return to;
  }

  /** The lead is told too, or it would not know why its teammate has changed course. */
  sendFromUser(to: string, text: string): void {
    this.#post(FROM_USER, to, text);
    this.notify(LEAD, `The user has written to ${to}, who will answer to you.`);
  }

  /** Ends a teammate's turn. Its unread mail waits for the next message, or until nobody else is at work. */
  interrupt(name: string): Promise<void> {
    return this.#turns.run(name, async () => {
      await this.#stop(name, INTERRUPTED);
      if (isAtWork(this.#member(name))) this.lead.record('team.status', { name, status: 'idle' });
    });
  }

  /** Waits for mail or, with `ms`, for any change. It ends at once if everyone who is at work is waiting. */
  wait(ledger: Ledger, signal: AbortSignal, ms?: number): Promise<WaitEnd> {
    const name = nameOf(ledger);
    const isNeeded = name === LEAD && this.#leadMustDecide();
    if (isNeeded || ledger.mail.length + ledger.steering.length > 0) return Promise.resolve('mail');
    const waiting = this.#waits.begin(name, signal, ms);
    this.#lookForStall();
    return waiting;
  }

  /** Has each request that is not yet answered judged again, after the user has allowed more. */
  reconsider(): void {
    const { answers } = this.lead.ledger.teamwork;
    for (const [name, session] of this.#sessions) {
      const request = session.ledger.approval;
      if (request?.kind === 'approval' && answers.get(name)?.request_id !== request.id) session.reconsider();
    }
  }

  /** Leaves something for a guard of this member's to report. */
  raise(name: string, incident: Incident): void {
    this.#incidents.set(name, [...(this.#incidents.get(name) ?? []), incident]);
  }

  factsFor(ledger: Ledger): TeamFacts {
    const name = nameOf(ledger);
    const { teammates, openTasks } = this.snapshot;
    const leads = name === LEAD;
    const { worst } = this.#chatter;
    const concerned = worst && (leads || worst.between.includes(name));
    return {
      mail: ledger.mail.length,
      atWork: leads ? teammates.filter((member) => isAtWork(member) || this.#hasWork(member)).length : 0,
      openTasks: leads && ledger.teamwork.boardMoved ? openTasks.map(({ id }) => id) : [],
      asking: ledger.approval?.teammate?.name ?? null,
      chatter: concerned ? { between: worst.between, count: worst.count, warned: worst.warned.has(name) } : null,
      incidents: this.#incidents.get(name) ?? [],
    };
  }

  /** Orca's own word to a member. It wakes nobody. */
  notify(to: string, text: string): void {
    this.#post(FROM_ORCA, to, text);
  }

  /** Hears each record of every member, the lead included, as it is made. */
  observe(ledger: Ledger, { type, payload }: OrcaEvent): void {
    const name = nameOf(ledger);
    switch (type) {
      case 'mail.queued':
      case 'steering.queued':
        return this.#waits.end(name, 'mail');
      case 'mail.taken':
        if (name === LEAD) return this.#markDelivered(this.#takenBy(ledger));
        return this.#schedule(name);
      case 'session.completed':
        return this.#schedule(name);
      case 'state.changed':
        if (payload.to === 'toolCalling.awaitingUser' || payload.from === 'toolCalling.awaitingUser') this.#relaySoon();
        return;
      case 'approval.resolved':
        if (name === LEAD) return this.#hearAnswer(payload);
        return copyAnswer(this.lead, name, payload);
      case 'tool.call.completed':
        return this.#hearResult(name, payload);
      case 'guardrail.tripped': {
        if (payload.code === 'teamChatter') this.#chatter.worst?.warned.add(name);
        const incidents = this.#incidents.get(name) ?? [];
        const reported = incidents.findIndex(({ guard }) => guard === payload.code);
        if (reported >= 0) this.#incidents.set(name, incidents.toSpliced(reported, 1));
        return;
      }
      case 'team.joined':
        this.#unopened.add(payload.session_id);
        return this.#chatter.progress();
      case 'team.task':
        this.#waits.announceChange();
        return this.#chatter.progress();
      case 'workspace.changed':
      case 'steering.taken':
        return this.#chatter.progress();
      default:
    }
  }

  #member(name: string): TeamMember {
    return this.snapshot.members.get(name) as TeamMember;
  }

  /** Whether a teammate has unread messages that it should be woken for. One that failed needs a new one. */
  #hasWork({ name, status }: TeamMember): boolean {
    return status !== 'failed' && this.snapshot.waitingFor(name).some(({ from }) => from !== FROM_ORCA);
  }

  #leadMustDecide(): boolean {
    const { chatter, asking } = this.factsFor(this.lead.ledger);
    const chatters = chatter !== null && chatter.count >= (chatter.warned ? CHATTER.stopAt : CHATTER.warnAt);
    return chatters || (asking !== null && !this.lead.attended);
  }

  #post(from: string, to: string, text: string, key?: string): Payload<'team.sent'> {
    // A machine that dies can lose the end of the lead's journal alone, so a number might be used twice.
    const id = `msg-${this.snapshot.messages.length + 1}-${randomBytes(2).toString('hex')}`;
    const message = { id, from, to, text, key };
    this.lead.record('team.sent', message);
    if (from === FROM_USER) this.#chatter.progress();
    else if (from !== FROM_ORCA) this.#chatter.count(from, to, text);
    if (to === LEAD) this.#deliverToLead();
    else if (from !== FROM_ORCA) this.#setAtWork(to);
    else this.#schedule(to);
    if (this.#chatter.worst && this.#leadMustDecide()) this.#waits.end(LEAD, 'change');
    return message;
  }

  #deliverToLead(): void {
    const { ledger, record } = this.lead;
    for (const { id, from, text } of this.snapshot.waitingFor(LEAD))
      if (!ledger.received.has(id)) record('mail.queued', { id, from, text });
  }

  #setAtWork(name: string): void {
    if (!isAtWork(this.#member(name))) this.#setStatus({ name, status: 'running' });
    this.#schedule(name);
  }

  #setStatus(change: Payload<'team.status'>): void {
    const changes = isAtWork(change) !== isAtWork(this.#member(change.name));
    this.lead.record('team.status', change);
    if (changes) this.#waits.announceChange();
  }

  #schedule(name: string): void {
    if (name === LEAD || this.#member(name).delegated_by) return;
    const attend = (): Promise<void> =>
      this.#attend(name).catch((error: unknown) => this.#fail(name, messageOf(error)));
    void this.#turns.run(name, attend).then(() => this.#lookForStall());
  }

  async #attend(name: string): Promise<void> {
    const isDue = (): boolean => this.#open && isAtWork(this.#member(name));
    const loaded = this.#sessions.get(name);
    if (!loaded && !isDue()) return;
    const session = loaded ?? (await this.load(name, this.lead.children));
    const { messages } = this.snapshot;
    const written = messages.length;
    // No member may read a message that a kill could still take from the team's journal.
    await Promise.all([this.lead.journal.flush(), this.#catchUp(name, session, !loaded)]);
    if (!this.#open) return;

    for (const { id, from, to, text } of messages.slice(this.#offered.get(name) ?? 0, written)) {
      if (to !== name) continue;
      const sender =
        from === FROM_USER ? USER : ({ kind: from === FROM_ORCA ? 'machine' : 'agent', id: from } as const);
      // The team's journal has the message, so a member's that cannot be written loses nothing, and ends its turn.
      session.receive({ type: 'mail', id, sender, mail: { id, from, text } }).catch(() => {});
    }
    this.#offered.set(name, written);
    if (session.ledger.approval) await passAnswer(this.lead, name, session);

    const member = this.#member(name);
    if (!isDue() || session.busy || session.ledger.turns > member.turn) return;
    // The message that it is to be woken for may be a later one, whose turn comes next.
    if (messages.slice(written).some(({ to }) => to === name)) return this.#schedule(name);
    if (member.status === 'provisioning') this.#setStatus({ name, status: 'running' });
    session.wake();
  }

  /** Tells the team what a member has read and how its turn ended, once its own journal has that. */
  async #catchUp(name: string, session: MemberSession, justLoaded = false): Promise<void> {
    const { ledger } = session;
    const taken = this.#takenBy(ledger);
    const hasEnded = !ledger.turn.open && ledger.turns > this.#member(name).turn;
    if (taken.length === 0 && !hasEnded) return;
    await session.flush().catch(() => {});
    this.#markDelivered(taken);
    if (hasEnded) this.#hearEnd(name, ledger, justLoaded);
  }

  #takenBy(ledger: Ledger): string[] {
    const waiting = this.snapshot.waitingFor(nameOf(ledger)).map(({ id }) => id);
    return waiting.filter((id) => ledger.received.has(id) && !ledger.mail.some((mail) => mail.id === id));
  }

  #markDelivered(ids: string[]): void {
    if (ids.length > 0) this.lead.record('team.delivered', { ids });
  }

  async #stop(name: string, why: typeof LEAD_ENDED): Promise<void> {
    const session = this.#sessions.get(name);
    if (!session) return;
    await session.stop(why);
    await this.#catchUp(name, session);
  }

  #hearEnd(name: string, ledger: Ledger, justLoaded: boolean): void {
    const { turns: turn, outcome } = ledger;
    const { status, reason = '' } = outcome ?? {};
    const member = this.#member(name);
    const { teamwork } = this.lead.ledger;
    const key = `${member.session_id}/${turn}`;
    if (isCutShort(ledger)) {
      if (justLoaded) return this.#setStatus({ name, status: 'running', turn });
      this.#setStatus({ name, status: 'inactive', turn, reason, paused: true });
      if (this.#open) this.notify(LEAD, `${name} has stopped. ${reason}`);
      return this.#relay();
    }
    if (status === 'cancelled') {
      if (!ledger.turn.trips[INTERRUPTED.code]) this.notify(LEAD, `The user has stopped ${name}.`);
      return this.#setStatus({ name, status: 'idle', turn, reason });
    }
    const failed = status !== 'success' && status !== 'verification_failed';
    if ((failed || teamwork.owesAnswer(name)) && !teamwork.sent.has(key))
      this.#post(name, LEAD, clip(reportOf(ledger), LIMITS.message_bytes), key);
    if (failed) return this.#fail(name, reason, turn);
    this.#setStatus({ name, status: this.#hasWork(member) ? 'running' : 'idle', turn });
  }

  #fail(name: string, reason: string, turn?: number): void {
    if (this.#member(name).status === 'failed' && turn === undefined) return;
    const held = this.snapshot.openTasks.filter(({ owner }) => owner === name);
    for (const task of held) this.lead.record('team.task', { by: FROM_ORCA, action: 'release', task: released(task) });
    const unread = this.snapshot.waitingFor(name).length;
    const message = [
      `${name} failed: ${reason}`,
      held.length > 0 && `It has given up ${listed(held.map(({ id }) => id))}.`,
      unread > 0 && `It has ${plural(unread, 'unread message')}.`,
    ]
      .filter(Boolean)
      .join(' ');
    this.raise(LEAD, { guard: 'teammateFailed', numbers: { tasks_released: held.length, unread }, message });
    this.notify(LEAD, `${message} A message makes it try again.`);
    this.#setStatus({ name, status: 'failed', reason, ...(turn !== undefined && { turn }) });
  }

  #hearResult(name: string, result: Payload<'tool.call.completed'>): void {
    const { checks = [], cleared = [], stash, fingerprint } = result;
    if (fingerprint && result.status === 'success' && !TEAM_TOOLS.includes(result.name) && !isBookkeeping(result.name))
      this.#chatter.progress(`${fingerprint.call} ${fingerprint.result}`);
    if (name === LEAD || (checks.length === 0 && !stash)) return;
    // All work on the same files, so a pass covers another member's failure as it would the member's own.
    const covered = coverage(this.lead.ledger.evidence.failing, checks).cleared ?? [];
    this.lead.record('team.checked', { name, checks, cleared: [...new Set([...cleared, ...covered])], stash });
  }

  #hearAnswer({ id, decision }: Payload<'approval.resolved'>): void {
    for (const [name, { answer }] of this.lead.ledger.teamwork.answers)
      if (answer.id === id && this.#open) this.#setAtWork(name);
    if (decision === 'always') queueMicrotask(() => this.reconsider());
    this.#relaySoon();
  }

  /** After the transition that is under way, which may be followed by another. */
  #relaySoon(): void {
    if (this.#sessions.size > 0) setImmediate(() => this.#relay());
  }

  #relay(): void {
    if (!this.#open) return;
    relayRequests(this.lead, this.#sessions);
    if (this.#leadMustDecide()) this.#waits.end(LEAD, 'change');
  }

  #lookForStall(): void {
    // A teammate that is being attended to may be about to get a message.
    if (!this.#open || !this.#waits.has(LEAD) || this.#turns.keys.length > 0) return;
    const { teammates } = this.snapshot;
    if (teammates.some((member) => isAtWork(member) && !this.#waits.has(member.name))) return;
    const sleepers = teammates.filter((member) => !isAtWork(member) && this.#hasWork(member));
    for (const { name } of sleepers) this.#setAtWork(name);
    if (sleepers.length === 0) this.#waits.breakStall();
  }
}
