// The session on screen: its state, and the commands sent to it. Before the first prompt it has no id.
import { messageOf, OrcaError } from '@orca/base';
import { runUserCommand } from '@orca/fleet/client';
import type { Attachment, Command, Flags, Mode, OrcaEvent, Reply, SessionSnapshot } from '@orca/protocol';
import type { App, Setup } from '../app/app.ts';
import { infoOf, newInfo, type SessionInfo, setupLike } from './info.ts';
import type { Team } from './team.ts';
import { Transcript } from './transcript.ts';

export class Conversation {
  readonly transcript = new Transcript();
  info: SessionInfo;
  /** What the user has asked for in plan mode, and the plan, if the last turn ended with one. */
  planning: { prompts: string[]; plan?: string } = { prompts: [] };
  /** The sandboxed mode in which a plan is carried out. */
  workMode: Mode = 'auto-edit';
  /** Set while a command of the user's runs. */
  userCommand?: AbortController;
  /** Commands that the user ran before there was a session. */
  private readonly early: Attachment[] = [];
  private following?: Promise<(() => void) | void>;
  private followingLead?: Promise<(() => void) | void>;
  /** Its own team, or its lead's. */
  private known?: Team;
  private closed = false;

  constructor(
    private readonly app: App,
    private start: Setup,
    public id?: string,
  ) {
    this.info = newInfo(start);
    this.noteMode(start.mode);
    if (id) this.follow(id);
  }

  /** The setup for a new session like this one. */
  get setup(): Setup {
    const { model, mode } = this.info;
    return this.id ? setupLike(this.info, this.start) : { ...this.start, model, mode };
  }

  /** The team that it leads or is in, once that has a teammate or a task. */
  get team(): Team | undefined {
    const { teammates = [], tasks } = this.known?.snapshot ?? {};
    return teammates.length > 0 || tasks?.size ? this.known : undefined;
  }

  /** Its name, if it is a teammate. */
  get teammate(): string | undefined {
    return this.team?.snapshot.teammates.find(({ session_id }) => session_id === this.id)?.name;
  }

  /** Resolves once the session's history has been read, and its lead's. */
  async loaded(): Promise<void> {
    await this.following;
    await this.followingLead;
  }

  requireId(): string {
    if (!this.id) throw new OrcaError('There is no session yet. Describe a task first.');
    return this.id;
  }

  tell<Sent extends Command>(command: Sent): Promise<Reply<Sent>> {
    return this.app.client.tell(this.requireId(), command);
  }

  close(): void {
    this.closed = true;
    this.userCommand?.abort();
    for (const following of [this.following, this.followingLead]) void following?.then((stop) => stop?.());
  }

  async send(text: string, { goal = false, images = [] as string[] } = {}): Promise<void> {
    const { client } = this.app;
    const { cwd, flags } = this.start;
    const attachments = [...this.early, ...images.map((image) => ({ image }))];
    const { team, teammate } = this;
    // A teammate works only within its lead's turn, so the lead passes on all but an answer to its question.
    if (team && teammate && this.info.approval?.kind !== 'question') {
      if (goal || images.length > 0)
        throw new OrcaError('A teammate takes only text. Give goals and images to the lead.');
      return client.tell(team.leadId, { type: 'send_to', to: teammate, text });
    }
    if (this.id) return this.tell({ type: 'send', text, goal, attachments });
    const { id, warnings } = await client.spawn(text, { cwd, flags, goal, worktree: false, attachments });
    this.id = id;
    // The early commands are in the journal now, and following it will show them again.
    this.early.length = this.transcript.blocks.length = 0;
    for (const warning of warnings) this.transcript.note(warning, 'warn');
    if (!this.closed) this.follow(id);
  }

  async configure(flags: Pick<Flags, 'mode' | 'model' | 'effort'>): Promise<void> {
    if (this.id) await this.tell({ type: 'configure', flags });
    else this.start = { ...this.start, flags: { ...this.start.flags, ...flags } };
    this.info = { ...this.info, ...flags };
    this.noteMode(this.info.mode);
  }

  /** Runs the user's own command. The model is not asked, and sees the output with the next prompt. */
  async run(command: string): Promise<void> {
    const { app, id, transcript } = this;
    if (!command) throw new OrcaError('Use: !COMMAND');
    const { signal } = (this.userCommand = new AbortController());
    if (this.closed) this.userCommand.abort();
    let result = { command, output: '', exit_code: null as number | null };
    const onOutput = (output: string): void => {
      transcript.showCommand({ command, output });
      app.redraw();
    };
    onOutput('');
    try {
      const { store, env } = app.client;
      result = await runUserCommand(command, { store, id, cwd: this.info.cwd, env, signal, onOutput });
      if (id) return await this.tell({ type: 'attach', attachments: [result] });
      this.early.push(result);
      transcript.showCommand(result);
    } catch (error) {
      transcript.showCommand(result);
      throw error;
    } finally {
      this.userCommand = undefined;
    }
  }

  private noteMode(mode: Mode): void {
    if (mode !== 'plan') this.workMode = mode === 'suggest' ? mode : 'auto-edit';
  }

  private notePlanning({ type, payload }: OrcaEvent): void {
    const { prompts } = this.planning;
    const inPlanMode = this.info.mode === 'plan';
    if (type === 'turn.started') this.planning = { prompts: inPlanMode ? prompts.concat(payload.prompt ?? []) : [] };
    if (type === 'session.completed' && inPlanMode && payload.status === 'success')
      this.planning = { prompts, plan: payload.report };
  }

  /** The team is in its lead's journal. */
  private findTeam(id: string, { header: { member, parent_id: leadId }, team }: SessionSnapshot): void {
    if (!member || !leadId) this.known = { leadId: id, snapshot: team };
    if (!member || !leadId || this.closed) return;
    const onEvent = (_: OrcaEvent, lead: SessionSnapshot): void => {
      this.known = { leadId, snapshot: lead.team };
      this.app.redraw();
    };
    const onError = (error: unknown): void => this.app.say(messageOf(error), 'bad');
    this.followingLead = this.app.client.follow(leadId, { onEvent, onError }).catch(onError);
  }

  private follow(id: string): void {
    const onEvent = (event: OrcaEvent, snapshot: SessionSnapshot): void => {
      if (event.type === 'session.started') this.findTeam(id, snapshot);
      this.transcript.apply(event);
      this.info = infoOf(snapshot);
      this.noteMode(this.info.mode);
      this.notePlanning(event);
      this.app.redraw();
    };
    const onError = (error: unknown): void => {
      this.transcript.note(messageOf(error), 'bad');
      this.info = { ...this.info, state: 'blocked', status: 'failed', approval: undefined, heardAt: undefined };
      this.app.redraw();
    };
    this.following = this.app.client.follow(id, { onEvent, onError }).catch(onError);
  }
}
