import type { Obey } from '@orca/actors';
import type { RunningChart } from '@orca/actors/chart';
import { messageOf, OrcaError } from '@orca/base';
import { type CancelReason, type Command, type Flags, FROM_ORCA, type Message } from '@orca/protocol';
import { forceRest } from '../ledger/interruption.ts';
import { allowForProject, releaseWhenAllowed } from '../permissions/hosts.ts';
import { letGo } from './actions.ts';
import { recordFault, startActor } from './actor.ts';
import { readAttachments } from './attach.ts';
import { checkFixedFlags, configure } from './configure.ts';
import type { ChildReport, SessionEvent } from './machine.ts';
import { notifyUser } from './notify.ts';
import type { Scope } from './scope.ts';
import { StoredSession } from './stored-session.ts';

export const MAX_PROMPT_BYTES = 4 << 20;

const MAX_TITLE_CHARS = 200;

type Answer = Command<'answer'>['answer'];
type Accepted = Promise<Obey | undefined> | Obey | undefined;

const ANSWERS: Partial<Record<Answer['decision'], 'DENY' | 'ANSWER'>> = { deny: 'DENY', answer: 'ANSWER' };

const ENDING = ['finishing.reporting', 'finishing.settling', 'cancelling'];

export function checkPrompt(text: string): void {
  if (!text.trim()) throw new OrcaError('The prompt is empty.');
  if (Buffer.byteLength(text) > MAX_PROMPT_BYTES) {
    throw new OrcaError('The prompt is over 4 MiB. Put the text in a file, and name the file in the prompt.');
  }
}

/** Throws unless the answer fits the session's open request, which it returns. */
export function checkAnswer<Request extends { id: string; kind: string }>(
  id: string,
  request: Request | null | undefined,
  answer: Answer,
): Request {
  if (!request) throw new OrcaError(`Session ${id} is not waiting for an answer.`);
  if (answer.id && answer.id !== request.id)
    throw new OrcaError(`Request ${answer.id} is no longer open; ${request.id} is.`);
  if (request.kind === 'question' && answer.decision !== 'deny' && !answer.text)
    throw new OrcaError(`Session ${id} asked a question. Answer it with \`orca send ${id} TEXT\`.`);
  return request;
}

/** A session with its machine and tools, which turns messages into the machine's events. */
export class Session extends StoredSession {
  private actor: RunningChart<SessionEvent>;

  constructor(
    private readonly scope: Scope,
    private readonly closeTools: () => Promise<void>,
  ) {
    super(scope);
    this.actor = this.startActor();
    notifyUser(scope);
    releaseWhenAllowed(scope, () => this.reconsider());
  }

  override get isChild(): boolean {
    return this.scope.parent !== undefined;
  }

  override get hasJobs(): boolean {
    return this.scope.shell.hasRunningJobs;
  }

  /** Resolves once every process has ended and the outcome is written. */
  override async stop(why?: CancelReason): Promise<void> {
    this.actor.send({ type: 'CANCEL', why });
    await this.settled();
  }

  wake(): void {
    this.actor.send({ type: this.ledger.mail.some(({ from }) => from !== FROM_ORCA) ? 'MAIL' : 'RESUME' });
  }

  reconsider(): void {
    this.actor.send({ type: 'RECONSIDER' });
  }

  /** Tells this session's machine what one of its children has done. */
  hear(report: ChildReport): void {
    this.actor.send({ type: 'CHILD_REPORT', report });
  }

  protected override accept(message: Message): Accepted {
    const { flags } = message;
    if (flags) checkFixedFlags(this.ledger.header, flags);
    const withFlags = (obey?: Obey): Obey | undefined =>
      flags && Object.values(flags).some((value) => value !== undefined)
        ? () => (this.configure(flags), obey?.())
        : obey;
    const accepted = this.acceptCommand(message);
    return accepted instanceof Promise ? accepted.then(withFlags) : withFlags(accepted);
  }

  private acceptCommand(message: Message): Accepted {
    const { ledger, record, gate } = this.scope;
    switch (message.type) {
      case 'send':
        return this.acceptText(message);
      case 'send_to':
        return this.acceptForTeammate(message);
      case 'mail':
        return () => record('mail.queued', message.mail);
      case 'attach':
        return readAttachments(this.scope, message.attachments);
      case 'answer':
        return this.acceptAnswer(message.answer);
      case 'configure':
        return undefined;
      case 'withdraw':
        return () => {
          const texts = [...ledger.steering];
          if (texts.length > 0) record('steering.withdrawn', {});
          this.actor.send({ type: 'WITHDRAW' });
          return texts;
        };
      case 'rename': {
        const title = message.title.trim().replace(/\s+/g, ' ');
        if (!title || title.length > MAX_TITLE_CHARS)
          throw new OrcaError(`A title has 1 to ${MAX_TITLE_CHARS} characters.`);
        return () => record('session.renamed', { title });
      }
      case 'resume':
        if (!this.busy && ledger.turns === 0)
          throw new OrcaError(`Session ${this.id} has nothing to resume. Give it a prompt.`);
        gate?.probeNow();
        return () => this.actor.send({ type: 'RESUME' });
      case 'compact':
        if (this.busy) throw new OrcaError('A turn is under way. Compact once it has ended.');
        return () => this.actor.send({ type: 'COMPACT' });
      case 'cancel':
        return this.busy ? () => this.stop(message.why).then(() => true) : undefined;
      default:
        throw new OrcaError(`Session ${this.id} cannot take \`${message.type}\` while its tools are open.`);
    }
  }

  private acceptText({ text, goal = false, briefing, attachments = [], sender }: Message<'send'>): Accepted {
    const { ledger, record } = this.scope;
    checkPrompt(text);
    this.scope.settings.keys?.surveyFor(text);
    const answers = sender.kind === 'user' && ledger.approval?.kind === 'question';
    const from = sender.kind === 'user' ? undefined : sender;
    const say = (): void =>
      this.actor.send(this.busy ? { type: 'STEER', text, from } : { type: 'PROMPT', text, from, goal, briefing });
    const obeying = (attach?: Obey, answer: Obey = say): Obey => {
      return () => {
        attach?.();
        if (goal) record('goal.updated', { goal: text, status: 'active' });
        return answer();
      };
    };
    if (attachments.length === 0 && !answers) return obeying();
    return readAttachments(this.scope, attachments).then(async (attach) =>
      obeying(attach, answers ? await this.acceptAnswer({ decision: 'answer', text }) : undefined),
    );
  }

  private async acceptForTeammate({ to, text }: Message<'send_to'>): Promise<Obey> {
    const { team, settings, parent } = this.scope;
    checkPrompt(text);
    if (parent) throw new OrcaError(`Session ${this.id} leads no team.`);
    const name = team.checkFromUser(to, text);
    const { approval } = this.ledger;
    if (approval?.kind === 'question' && approval.teammate?.name === name)
      return this.acceptAnswer({ decision: 'answer', text });
    settings.keys?.surveyFor(text);
    // A turn whose end is decided would not wait for the teammate.
    await this.until((state) => !ENDING.includes(state) && (state !== 'compacting' || this.ledger.turn.open));
    return () => {
      team.sendFromUser(name, text);
      this.actor.send({ type: 'MAIL' });
    };
  }

  private async acceptAnswer(answer: Answer): Promise<Obey> {
    const approval = checkAnswer(this.id, this.ledger.approval, answer);
    // The request is announced a moment before the machine has moved on from making it.
    if (!approval.teammate) await this.until((state) => state !== 'toolCalling.authorizing');
    if (this.ledger.approval !== approval) throw new OrcaError(`Request ${approval.id} is no longer open.`);
    return () => {
      if (answer.decision === 'always' && approval.hosts) allowForProject(this.scope, approval.hosts);
      this.scope.record('approval.resolved', { ...answer, id: approval.id });
      this.actor.send({ type: this.busy ? (ANSWERS[answer.decision] ?? 'APPROVE') : 'RESUME' });
    };
  }

  private configure(flags: Flags): void {
    configure(this.scope, flags);
    // The new choice may remove the reason to wait.
    const { approval, hold } = this.ledger;
    const lifted = flags.off_peak === false && hold?.reason === 'off_peak';
    if (lifted || (flags.mode && approval?.kind === 'approval')) this.reconsider();
    if (flags.mode && !this.isChild) this.scope.team.reconsider();
  }

  protected override async shutDown(): Promise<void> {
    await this.stop();
    await this.actor.stop();
    if (!this.isChild) await this.scope.team.pause();
    const { shell, site, files, root, parent } = this.scope;
    if (this.scope.hooks.length > 0) {
      const { onSessionEnd } = await import('./hooks.ts');
      await onSessionEnd(this.scope).catch((error: unknown) =>
        this.scope.record('warning', { code: 'hook_failed', message: messageOf(error) }),
      );
    }
    // The journal's lock must go even if a process or a server will not.
    const tracker = parent ? undefined : root.tracker;
    await Promise.all([
      (this.scope.keepServices ? shell.disown() : shell.close()).finally(() => site.close()),
      files.close(),
      tracker?.close(),
      this.closeTools(),
    ]).catch((error: unknown) => this.scope.record('warning', { code: 'release', message: messageOf(error) }));
    await super.shutDown();
  }

  /** An actor that dies is replaced by one at rest. */
  private startActor(): RunningChart<SessionEvent> {
    return startActor(this.scope, (error) => {
      recordFault(this.scope, error);
      forceRest(this.scope, 'Orca hit a fault');
      letGo(this.scope);
      this.actor = this.startActor();
    });
  }
}
