import { waitFor } from 'xstate';
import {
  type Flags,
  isAtRest,
  type OrcaEvent,
  type Outcome,
  type Payload,
  summarize,
  type Summary,
} from '@orca/protocol';
import type { Attachment } from '@orca/protocol/rpc';
import { messageOf, OrcaError } from '@orca/base';
import type { Ledger } from '../ledger/ledger.ts';
import { allowForProject, releaseWhenAllowed } from '../permissions/hosts.ts';
import { recordFault, type SessionActor, startActor } from './actor.ts';
import { attach } from './attach.ts';
import { configure } from './configure.ts';
import type { CancelReason, ChildReport } from './machine.ts';
import { forceRest } from '../ledger/interruption.ts';
import { notifyUser } from './notify.ts';
import type { Scope } from './scope.ts';

export const MAX_PROMPT_BYTES = 4 << 20;

const MAX_TITLE_CHARS = 200;

type ApprovalAnswer = Omit<Payload<'approval.resolved'>, 'id'> & { id?: string };

const COMMANDS: Partial<Record<ApprovalAnswer['decision'], 'DENY' | 'ANSWER'>> = { deny: 'DENY', answer: 'ANSWER' };

export function checkPrompt(text: string): void {
  if (!text.trim()) throw new OrcaError('The prompt is empty.');
  if (Buffer.byteLength(text) > MAX_PROMPT_BYTES) {
    throw new OrcaError('The prompt is over 4 MiB. Put the text in a file, and name the file in the prompt.');
  }
}

/** The handle on a running actor. Each command resolves once the journal holds it. */
export class Session {
  private actor: SessionActor;
  private closed?: Promise<void>;
  /** Tells its host that it is gone, whoever closed it. */
  onClose?: () => void;

  constructor(
    private readonly scope: Scope,
    private readonly closeTools: () => Promise<void>,
  ) {
    this.actor = this.startActor();
    notifyUser(scope);
    releaseWhenAllowed(scope, () => this.actor.send({ type: 'RECONSIDER' }));
  }

  get id(): string {
    return this.scope.id;
  }

  get ledger(): Ledger {
    return this.scope.ledger;
  }

  get summary(): Summary {
    return summarize(this.id, this.ledger, this.scope.journal.broken);
  }

  get busy(): boolean {
    return !isAtRest(this.ledger.state);
  }

  /** Whether closing it would end a background job. */
  get hasJobs(): boolean {
    return this.scope.shell.hasRunningJobs;
  }

  subscribe(listener: (event: OrcaEvent) => void): () => void {
    const { events } = this.scope.journal;
    events.on('event', listener);
    return () => events.off('event', listener);
  }

  /** Starts a turn, or steers the one under way. While the model waits on a question, this is its answer. */
  async send(text: string, { goal = false } = {}): Promise<void> {
    const { ledger, record } = this.scope;
    this.checkOpen();
    checkPrompt(text);
    this.scope.settings.keys?.surveyFor(text);
    if (goal) record('goal.updated', { goal: text, status: 'active' });
    if (ledger.approval?.kind === 'question') return this.answer({ decision: 'answer', text });
    this.actor.send(this.busy ? { type: 'STEER', text } : { type: 'PROMPT', text, goal });
    await this.flush(true);
  }

  /** The model gets these with the user's next message. */
  async attach(attachments: Attachment[] = []): Promise<void> {
    this.checkOpen();
    await attach(this.scope, attachments);
  }

  /** Takes back the steering that the model has not been given, and returns it. */
  async withdraw(): Promise<string[]> {
    this.checkOpen();
    const texts = [...this.ledger.steering];
    if (texts.length === 0) return [];
    this.scope.record('steering.withdrawn', {});
    this.actor.send({ type: 'WITHDRAW' });
    await this.flush(true);
    return texts;
  }

  async rename(text: string): Promise<void> {
    this.checkOpen();
    const title = text.trim().replace(/\s+/g, ' ');
    if (!title || title.length > MAX_TITLE_CHARS)
      throw new OrcaError(`A title has 1 to ${MAX_TITLE_CHARS} characters.`);
    this.scope.record('session.renamed', { title });
    await this.flush(true);
  }

  /** Goes on with an unfinished task, on a new budget. */
  async resume(): Promise<void> {
    this.checkOpen();
    this.scope.gate?.probeNow();
    if (this.busy) return this.flush(true);
    if (this.ledger.turns === 0) throw new OrcaError(`Session ${this.id} has nothing to resume. Give it a prompt.`);
    this.actor.send({ type: 'RESUME' });
    await this.flush(true);
  }

  async answer({ id, ...answer }: ApprovalAnswer): Promise<void> {
    this.checkOpen();
    const { approval } = this.ledger;
    if (!approval) throw new OrcaError(`Session ${this.id} is not waiting for an answer.`);
    if (id && id !== approval.id) throw new OrcaError(`Request ${id} is no longer open; ${approval.id} is.`);
    if (approval.kind === 'question' && answer.decision !== 'deny' && !answer.text) {
      throw new OrcaError(`Session ${this.id} asked a question. Answer it with \`orca send ${this.id} TEXT\`.`);
    }
    // The request is announced a moment before the machine has moved on from making it.
    const hasAsked = (state: string): boolean => state !== 'toolCalling.authorizing';
    if (!hasAsked(this.ledger.state)) await this.until(hasAsked);
    if (this.ledger.approval !== approval) throw new OrcaError(`Request ${approval.id} is no longer open.`);
    if (answer.decision === 'always' && approval.hosts) allowForProject(this.scope, approval.hosts);
    this.scope.record('approval.resolved', { id: approval.id, ...answer });
    if (!this.busy) return this.resume();
    this.actor.send({ type: COMMANDS[answer.decision] ?? 'APPROVE' });
    await this.flush(true);
  }

  configure(flags: Flags): void {
    configure(this.scope, flags);
    // The new choice may remove the reason to wait.
    const { approval, hold } = this.ledger;
    const lifted = flags.off_peak === false && hold?.reason === 'off_peak';
    if (lifted || (flags.mode && approval?.kind === 'approval')) this.actor.send({ type: 'RECONSIDER' });
  }

  flush(durable = false): Promise<void> {
    return this.scope.journal.flush(durable);
  }

  async compact(): Promise<void> {
    this.checkOpen();
    if (this.busy) throw new OrcaError('A turn is under way. Compact once it has ended.');
    this.actor.send({ type: 'COMPACT' });
    await this.scope.journal.flush();
  }

  /** Resolves once every process has ended and the outcome is written. */
  async cancel(why?: CancelReason): Promise<void> {
    this.actor.send({ type: 'CANCEL', why });
    await this.until(isAtRest);
    await this.scope.journal.flush().catch(() => undefined);
  }

  /** The last outcome, once the session has come to rest. */
  async settled(): Promise<Outcome | undefined> {
    const { journal } = this.scope;
    await this.until(isAtRest);
    const { outcome } = this.ledger;
    await journal.flush().catch(() => undefined);
    return outcome && journal.announced(outcome);
  }

  /** Tells this session's machine what one of its children has done. */
  hear(report: ChildReport): void {
    this.actor.send({ type: 'CHILD_REPORT', report });
  }

  close(): Promise<void> {
    return (this.closed ??= this.shutDown());
  }

  private async shutDown(): Promise<void> {
    await this.cancel();
    this.actor.stop();
    const { journal, shell, site, files, root, parent } = this.scope;
    if (this.scope.hooks.length > 0) {
      const { onSessionEnd } = await import('./hooks.ts');
      await onSessionEnd(this.scope).catch((error: unknown) =>
        this.scope.record('warning', { code: 'hook_failed', message: messageOf(error) }),
      );
    }
    // The journal's lock must go even if a process or a server will not.
    const tracker = parent ? undefined : root.tracker;
    await Promise.all([
      shell.close().finally(() => site.close()),
      files.close(),
      tracker?.close(),
      this.closeTools(),
    ]).catch((error: unknown) => this.scope.record('warning', { code: 'release', message: messageOf(error) }));
    await journal.close(this.summary).finally(() => this.onClose?.());
  }

  /** A turn that started now would lose its machine, and never end. */
  private checkOpen(): void {
    if (this.closed) throw new OrcaError(`Session ${this.id} is closing or closed. Open it again first.`);
  }

  /** Resolves once the machine is in a state that passes `test`. An actor that crashes is replaced by one at rest. */
  private async until(test: (state: string) => boolean): Promise<void> {
    await waitFor(this.actor, () => test(this.ledger.state)).catch(() => undefined);
  }

  private startActor(): SessionActor {
    return startActor(this.scope, (error) => {
      recordFault(this.scope, error);
      forceRest(this.scope, 'Orca hit a fault');
      this.scope.gate?.leave();
      void this.scope.shell.close();
      void this.scope.handover.verifierSlot?.release();
      this.actor = this.startActor();
    });
  }
}
