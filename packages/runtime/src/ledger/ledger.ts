import type { ChatRequest, Message } from '@orca/provider';
import { FROM_USER, type OrcaEvent, type Payload, SessionSnapshot } from '@orca/protocol';
import { Attachments } from './attachments.ts';
import { Changes } from './changes.ts';
import { Completion } from './completion.ts';
import { Evidence } from './evidence.ts';
import { RefusedHosts } from './refused-hosts.ts';
import { Live } from './live.ts';
import { Repeats } from './repeats.ts';
import { Submission } from './submission.ts';
import { renderMail, Teamwork } from './teamwork.ts';
import { Transcript } from './transcript.ts';

/** All that is known of a session: its snapshot, and what only the runtime needs. It does no I/O and reads no clock. */
export class Ledger extends SessionSnapshot {
  readonly transcript = new Transcript();
  /** All that the user has said, and whether a turn has since dealt with it. */
  readonly userWords: { text: string; done: boolean; reply?: { call: string; to: string } }[] = [];
  /** What others sent as a prompt or as steering, such as a batch's account of a failure. It has no authority. */
  private readonly othersWords = new Set<string>();
  /** The prompts that no request has carried yet, and that may therefore still be revised. */
  unsent: { text: string }[] = [];
  approvals = 0;
  /** Patterns that the user allowed with "always". */
  readonly grants: { tool: string; pattern: string }[] = [];
  /** The hash of each file as the model last saw it, by real path. */
  readonly seen = new Map<string, string>();
  /** What the user has been told of hooks that failed. */
  readonly hookFailures = new Set<string>();
  readonly refused = new RefusedHosts();
  /** The lines of those files that it has not been shown. */
  readonly unseen = new Map<string, [number, number][]>();
  readonly live = new Live();
  readonly attachments = new Attachments();
  override readonly changes = new Changes();
  /** The mode that the model believes it is in. */
  toldMode?: string;
  /** Only with an output schema. */
  readonly submission?: Submission;
  readonly completion = new Completion(this.header.batch !== undefined);
  readonly teamwork = new Teamwork();
  evidence = new Evidence();
  repeats = new Repeats();
  /** The last experiment on the work, whose files may have changed since. */
  lastTested?: Payload<'work.tested'>;

  constructor(started: OrcaEvent<'session.started'>) {
    super(started);
    const { mode, flags } = started.payload;
    this.submission = flags.output_schema && new Submission(flags.output_schema);
    this.transcript.start(started.payload);
    // The modes that change nothing about how to work need no note at the start.
    if (mode === 'auto-edit' || mode === 'full-auto') this.toldMode = mode;
  }

  /** The experiment on the files that this turn's verifier last accepted. */
  get tested(): Payload<'work.tested'> | undefined {
    const { verdict } = this.turn;
    return verdict?.passed && verdict.tree === this.lastTested?.tree ? this.lastTested : undefined;
  }

  /** The request that a step starting now would send. */
  request(instruction?: string): ChatRequest {
    const { messages } = this.transcript;
    return {
      settings: this.setup.request,
      tools: this.header.tools,
      messages: instruction ? [...messages, { role: 'user', content: instruction }] : messages,
    };
  }

  override apply(event: OrcaEvent): void {
    const { type, payload } = event;
    this.evidence.apply(event);
    this.completion.apply(event);
    this.repeats.apply(event);
    this.refused.apply(event);
    this.attachments.apply(event);
    this.teamwork.apply(event, this);
    const args = type === 'tool.call.completed' ? this.openCalls.get(payload.id)?.arguments : undefined;
    this.live.apply(event, args);
    this.submission?.apply(event, args);
    switch (type) {
      case 'turn.started':
        this.startTurn(event);
        break;
      case 'steering.queued':
        if (payload.sender) this.othersWords.add(payload.text);
        break;
      case 'steering.taken':
        for (const text of this.steering.slice(0, payload.count)) this.hear(text);
        break;
      case 'mail.taken':
        for (const mail of this.mail.slice(0, payload.count)) {
          if (mail.from === FROM_USER) this.hear(mail.text);
          else this.transcript.addUser(renderMail(mail));
        }
        break;
      case 'history.inherited':
        this.transcript.inherit(payload.messages as Message[]);
        break;
      case 'prompt.revised':
        this.revise(payload);
        break;
      case 'step.started':
        this.unsent = [];
        break;
      case 'note.added':
        this.transcript.addUser(payload.text);
        if (payload.code.startsWith('mode:')) this.toldMode = payload.code.slice('mode:'.length);
        break;
      case 'step.completed':
        if (payload.purpose !== 'summary') this.transcript.addReply(payload);
        break;
      case 'tool.call.requested':
        this.transcript.addCall(payload);
        break;
      case 'tool.call.started':
        // Once the model has asked for more access, the earlier refusals need no further note.
        if (this.openCalls.get(payload.id)?.arguments.permission) this.refused.hosts = [];
        break;
      case 'tool.call.completed':
        this.transcript.addResult(payload);
        if (payload.details?.file) this.see(payload.details.file);
        break;
      case 'approval.requested':
        this.approvals++;
        break;
      case 'approval.resolved':
        this.resolveApproval(payload);
        break;
      case 'warning':
        if (payload.code === 'hook_failed') this.hookFailures.add(payload.message);
        break;
      case 'work.tested':
        this.lastTested = payload;
        break;
      case 'worktree.merged':
        this.lastTested = undefined;
        break;
      case 'compaction.completed':
        this.transcript.compact(payload);
        break;
      case 'session.completed':
        if (this.openCalls.size === 0) this.transcript.endTurn();
        if (payload.status === 'success') for (const words of this.userWords) words.done = true;
        break;
      default:
    }
    // Last, so that the cases above see the steering, call or request that this event takes away.
    super.apply(event);
  }

  private startTurn({ payload }: OrcaEvent<'turn.started'>): void {
    // A resume goes on with the same task, so a check that was failing still is.
    if (payload.prompt !== null || this.outcome?.status === 'success') this.evidence = new Evidence();
    if (payload.prompt !== null && payload.sender) this.othersWords.add(payload.prompt);
    if (payload.prompt !== null) this.hear(payload.prompt);
    this.repeats = new Repeats();
  }

  private see({ path, hash, unseen = [] }: { path: string; hash: string; unseen?: [number, number][] }): void {
    // The latest file comes last.
    this.seen.delete(path);
    this.seen.set(path, hash);
    this.unseen.set(path, unseen);
  }

  private hear(text: string): void {
    const words = { text, done: false };
    if (!this.othersWords.delete(text)) this.userWords.push(words);
    this.unsent.push(words);
    const { notes, images } = this.attachments.take();
    for (const note of notes) this.transcript.addUser(note);
    this.transcript.addUser(text, images);
  }

  private revise({ prompt, text }: Payload<'prompt.revised'>): void {
    const words = this.unsent.findLast((each) => each.text === prompt);
    if (!words) return;
    this.transcript.reviseUser(prompt, text);
    if (text !== null) return void (words.text = text);
    for (const list of [this.unsent, this.userWords])
      if (list.includes(words as never)) list.splice(list.lastIndexOf(words as never), 1);
  }

  private resolveApproval(answer: Payload<'approval.resolved'>): void {
    if (!this.approval) return;
    const { call_id, tool, always, kind, detail } = this.approval;
    if (answer.text) {
      const to = `${kind === 'question' ? 'Asked' : 'Refused'}: ${detail.slice(0, 300).toWellFormed()}`;
      this.userWords.push({ text: answer.text, done: false, reply: { call: call_id, to } });
    }
    if (answer.decision === 'always') this.grants.push(...always.map((pattern) => ({ tool, pattern })));
  }
}

/** Builds a ledger from a journal's records, the first of which is always `session.started`. */
export function fold(ledger: Ledger | undefined, event: OrcaEvent): Ledger {
  if (!ledger) return new Ledger(event as OrcaEvent<'session.started'>);
  ledger.apply(event);
  return ledger;
}
