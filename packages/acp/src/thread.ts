// One session as an editor sees it: prompts in; updates, requests and stop reasons out.
import type {
  AgentContext,
  ContentBlock,
  PromptResponse,
  SessionConfigOption,
  SessionUpdate,
} from '@agentclientprotocol/sdk';
import { createQueue, messageOf } from '@orca/base';
import { type Approval, type OrcaEvent, type Outcome, toMessage } from '@orca/protocol';
import {
  type Launch,
  listCommands,
  orcaHome,
  readLedger,
  type Session,
  type SessionHost,
  type Settings,
} from '@orca/runtime';
import { type Choices, configOptions, readChoice } from './config-options.ts';
import { dropDraft, saveDraft } from './drafts.ts';
import type { Folder } from './folder.ts';
import { Narrator } from './narrator.ts';
import { type Cause, respond } from './outcome.ts';
import { promptText } from './prompt.ts';
import { type Asking, askInForm, askPermission } from './requests.ts';

const OUTPUT_EVERY_MS = 100;

interface ThreadContext {
  id: string;
  folder: Folder;
  launch: Launch;
  host: SessionHost;
  settings: Settings;
  client: AgentContext;
  /** Whether the editor can show a form. */
  forms: boolean;
  /** Whether the first prompt is a goal. */
  goal: boolean;
}

interface OpenPrompt {
  cancelled: boolean;
  /** Stops waiting for the turn. */
  leave(): void;
}

export class Thread {
  private readonly narrator: Narrator;
  private readonly prompts = new Set<OpenPrompt>();
  private session?: Session;
  /** Whether the session has a journal, which the first prompt makes. */
  stored = false;
  private request?: AbortController;
  private outputDue = false;
  private cause: Cause;
  private readonly saving = createQueue();

  constructor(
    private readonly context: ThreadContext,
    public choices: Choices,
  ) {
    this.narrator = new Narrator(context.folder);
  }

  get prompting(): boolean {
    return this.prompts.size > 0;
  }

  get options(): SessionConfigOption[] {
    return configOptions(this.choices, this.context.settings);
  }

  /** Takes up a stored session, and with `show` sends its history. */
  async load(show: boolean): Promise<void> {
    const { id, launch, host } = this.context;
    this.stored = true;
    // A mode in the agent's flags is where a new thread starts. A stored session keeps its own.
    const own = (): Launch => ({ ...launch, flags: { ...launch.flags, mode: undefined } });
    const replay = async (session: Session): Promise<void> => {
      await session.flush();
      await readLedger(host.store, id, (event) => {
        const updates = this.narrator.replayed(event);
        if (show) this.send(updates);
      });
      const { mode, request } = session.ledger.setup;
      this.choices = { mode, model: request.model, effort: request.effort };
      await this.adopt(session);
    };
    await host.withSession(id, own, replay).catch(async (error: unknown) => {
      await host.release(id, { force: true });
      throw error;
    });
  }

  /** A prompt during a turn steers it, and both end with that turn. */
  async prompt(blocks: ContentBlock[]): Promise<PromptResponse> {
    const text = promptText(blocks, this.context.folder);
    const prompt: OpenPrompt = { cancelled: false, leave: () => undefined };
    const left = new Promise<undefined>((resolve) => {
      prompt.leave = () => resolve(undefined);
    });
    this.prompts.add(prompt);
    try {
      const outcome = await Promise.race([this.run(text, prompt), left]);
      if (prompt.cancelled) return { stopReason: 'cancelled', _meta: outcome && { orca: outcome } };
      if (!outcome) return { stopReason: 'end_turn', _meta: { orca: { status: 'approval_required' } } };
      // The next prompt opens the session again, and so reads the key that the user has put right.
      if (this.cause === 'auth') void this.release();
      return respond(outcome, this.cause);
    } finally {
      this.prompts.delete(prompt);
    }
  }

  cancel(): void {
    // With no prompt open, the turn can only be waiting for an answer, which the next prompt brings.
    if (!this.prompting) return;
    for (const prompt of this.prompts) {
      prompt.cancelled = true;
      if (!this.session) prompt.leave();
    }
    this.request?.abort();
    if (this.session) void this.context.host.cancel(this.session.id);
  }

  async setOption(id: string, value: unknown): Promise<void> {
    await this.choose(readChoice(id, value, this.choices, this.context.settings));
  }

  /** Tells the editor what `/NAME` can run here. */
  async announceCommands(): Promise<void> {
    const commands = await listCommands(this.context.folder.real, this.context.launch.env);
    const availableCommands = commands.map(({ name, description, argumentHint: hint }) => ({
      name,
      description,
      input: { hint },
    }));
    if (commands.length > 0) this.send([{ sessionUpdate: 'available_commands_update', availableCommands }]);
  }

  /** Resolves once the choice is stored, where another process would find it. */
  async choose(choice: Partial<Choices>): Promise<void> {
    const { id, folder, launch } = this.context;
    this.choices = { ...this.choices, ...choice };
    // A session that is closing refuses this, and is then opened again with these choices.
    this.session?.tell({ type: 'configure', flags: choice }).catch(() => undefined);
    const draft = { cwd: folder.real, ...this.choices };
    if (!this.stored) return this.saving(() => saveDraft(orcaHome(launch.env), id, draft));
    await this.withSession('', (session) => session.flush(true));
  }

  async close(): Promise<void> {
    this.cancel();
    await this.release();
  }

  private async run(text: string, prompt: OpenPrompt): Promise<Outcome | undefined> {
    const session = await this.withSession(text, async (opened) => {
      if (prompt.cancelled) return undefined;
      await opened.tell({ type: 'send', text, goal: this.context.goal && opened.ledger.turns === 0 });
      return opened;
    });
    return session?.settled();
  }

  /** The first call makes the session, with `title`. */
  private async withSession<Value>(title: string, use: (session: Session) => Promise<Value>): Promise<Value> {
    const { id, folder, launch, host } = this.context;
    // What the editor shows is what holds, whatever the config says by now.
    const chosen = (): Launch => ({ ...launch, flags: { ...launch.flags, ...this.choices } });
    if (this.stored) return host.withSession(id, chosen, (session) => this.adopt(session).then(use));
    this.stored = true;
    const first = (session: Session): Promise<Value> => {
      // A draft that stays behind does no harm, since the journal is looked for first.
      this.saving(() => dropDraft(orcaHome(launch.env), id)).catch(() => undefined);
      return this.adopt(session).then(use);
    };
    return host
      .create(id, () => [chosen(), { cwd: folder.real, title }], first)
      .finally(() => (this.stored = this.session !== undefined));
  }

  private async adopt(session: Session): Promise<Session> {
    if (session === this.session) return session;
    this.session = session;
    session.subscribe((event) => this.hear(session, event));
    const { mode, request } = session.ledger.setup;
    const { model = request.model, effort = request.effort } = this.choices;
    // The editor may have chosen again while the session was opening.
    if (mode !== this.choices.mode || model !== request.model || effort !== request.effort)
      await session.tell({ type: 'configure', flags: this.choices });
    return session;
  }

  private async release(): Promise<void> {
    await this.context.host.release(this.context.id, { force: true });
    this.session = undefined;
  }

  private hear(session: Session, event: OrcaEvent): void {
    const { type, payload } = event;
    this.send(this.narrator.live(event));
    if (type === 'settings.changed') this.followFallback(session);
    if (type === 'turn.started') this.cause = undefined;
    if (type === 'error' && payload.code === 'auth') this.cause = 'auth';
    if (type === 'guardrail.tripped' && payload.ends && 'max_tokens_total' in payload.numbers) this.cause = 'tokens';
    if (type === 'approval.resolved') this.request?.abort();
    if (type === 'approval.requested') void this.ask(session, payload);
    if (type === 'tool.call.output' && !this.outputDue) {
      this.outputDue = true;
      setTimeout(() => {
        this.outputDue = false;
        this.send(this.narrator.calls.output());
      }, OUTPUT_EVERY_MS).unref();
    }
  }

  private followFallback({ ledger }: Session): void {
    const { model } = ledger.setup.request;
    if (model === (this.choices.model ?? this.context.settings.model)) return;
    this.choices = { ...this.choices, model };
    this.send([{ sessionUpdate: 'config_option_update', configOptions: this.options }]);
  }

  private async ask(session: Session, approval: Approval): Promise<void> {
    const { id, kind, detail } = approval;
    const { client, forms } = this.context;
    this.request = new AbortController();
    const { signal } = this.request;
    // Events lag behind the session, which a cancel or a new mode may have moved on.
    const isOpen = (): boolean => !signal.aborted && session.ledger.approval?.id === id && !session.ledger.turn.ending;
    if (!isOpen()) return;
    const asking: Asking = { client, sessionId: session.id, toolCall: this.narrator.calls.awaiting(approval), signal };
    try {
      if (kind === 'approval') {
        const decision = await askPermission(asking, approval);
        if (isOpen())
          await (decision === 'cancelled' ? this.cancel() : session.tell({ type: 'answer', answer: { id, decision } }));
        return;
      }
      const answer = forms ? await askInForm(asking, approval).catch(() => undefined) : undefined;
      if (!isOpen()) return;
      if (answer) return await session.tell({ type: 'answer', answer: { id, ...answer } });
      // The editor gets its input box back, while the turn goes on waiting.
      this.send(this.narrator.question(detail));
      for (const prompt of this.prompts) prompt.leave();
    } catch (error) {
      const message = `The editor did not answer a request, so the call was not run: ${messageOf(error)}`;
      if (isOpen())
        void this.context.host.cancel(session.id, toMessage({ type: 'cancel', why: { code: 'editor', message } }));
    }
  }

  private send(updates: SessionUpdate[]): void {
    const { client, id: sessionId } = this.context;
    // A write fails only once the editor has gone, and the server is then closing every thread.
    for (const update of updates) client.notify('session/update', { sessionId, update }).catch(() => undefined);
  }
}
