// Holds the screens, routes keys to the one in front, and decides when to draw.
import type { BatchSummary } from '@orca/protocol';
import { type Client, projectFilter } from '@orca/fleet/client';
import { messageOf, OrcaError, plural } from '@orca/base';
import { DashboardScreen } from './dashboard/screen.ts';
import { Choice, choiceLine } from './input/choice.ts';
import type { CommandHelp } from './input/completion.ts';
import { Composer } from './input/composer.ts';
import type { Key } from './input/keys.ts';
import type { Comment } from './review/comments.ts';
import { DiffScreen } from './review/screen.ts';
import { subjectOf } from './review/subject.ts';
import { TaskReviewScreen } from './review/tasks-screen.ts';
import { SessionScreen } from './session/screen.ts';
import { editInEditor } from './shell/external-editor.ts';
import { fileLister } from './shell/files.ts';
import { History } from './shell/history.ts';
import { imageAt } from './shell/images.ts';
import type { Terminal } from './shell/terminal.ts';
import { TeamScreen } from './team/screen.ts';
import type { Tone } from './text/line.ts';
import type { App, Options, Screen, Setup } from './app/app.ts';
import { type Scene, TICK_MS } from './app/chrome.ts';
import { Connection } from './app/connection.ts';
import { helpScreen } from './help.ts';
import { countWaiting, describeNeed, justFinished, newlyNeeding, titleFor } from './app/needs.ts';
import { type ListedSession, Listing } from './app/listing.ts';

const FRAME_MS = 16;

export class Tui implements App {
  sessions: readonly ListedSession[] | undefined;
  readonly inProject: App['inProject'];
  private readonly history: History;
  private readonly connection: Connection;
  private readonly dashboard: DashboardScreen;
  private readonly drafts = new Map<string | undefined, string>();
  /** Review comments that have not been sent, by session or task. */
  private readonly comments = new Map<string, Comment[]>();
  private readonly listing: Listing;
  private session?: SessionScreen;
  private base: Screen;
  private overlay?: Screen;
  private message: Scene['message'];
  private question?: { choice: Choice<'yes' | 'no'>; onYes: () => unknown };
  private next?: { timer: NodeJS.Timeout; at: number };
  private drawnAt = 0;
  private closed = false;

  constructor(
    readonly client: Client,
    readonly options: Options,
    private readonly terminal: Terminal,
    readonly quit: () => void,
  ) {
    this.history = new History(client.home);
    this.connection = new Connection(client, () => this.redraw());
    this.inProject = projectFilter(options.cwd, client.env);
    this.base = this.dashboard = new DashboardScreen(this, options);
    client.events.on('warning', (text) => this.say(text, 'warn'));
    this.listing = new Listing(client, () => this.takeListing());
    const { start } = options;
    if (typeof start === 'object' && !('batch' in start)) {
      this.showSession(start.id);
      if (start.prompt) this.session?.submit(start.prompt, start.goal);
    }
    this.redraw();
  }

  /** The session on screen, if it exists yet. */
  get attached(): string | undefined {
    return this.base === this.session ? this.session.conversation.id : undefined;
  }

  get batches(): readonly BatchSummary[] {
    return this.listing.batches;
  }

  refresh(): void {
    this.listing.refresh('now');
  }

  /** Waits for what was sent just before leaving, and resolves with why it failed, if it did. */
  async settle(): Promise<string | undefined> {
    await this.session?.outbox;
    return this.message?.tone === 'bad' ? this.message.text : undefined;
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.next?.timer);
    this.connection.close();
    this.session?.conversation.close();
    this.listing.close();
  }

  press(key: Key): void {
    const { question } = this;
    const answer = question?.choice.press(key, '', ['yes', 'no']);
    if (answer !== true) this.message = this.question = undefined;
    if (key.name === 'ctrl+z') this.terminal.suspend();
    else if (key.name === 'ctrl+l') this.terminal.clear();
    else if (!question) (this.overlay ?? this.base).press(key);
    else if (answer === 'yes') this.attempt(question.onYes);
    if (this.base === this.dashboard) this.listing.refresh('stale');
    this.redraw();
  }

  redraw(inMs = this.drawnAt + FRAME_MS - performance.now()): void {
    const at = performance.now() + inMs;
    if (this.closed || (this.next && this.next.at <= at + 1)) return;
    clearTimeout(this.next?.timer);
    this.next = { at, timer: setTimeout(() => this.draw(), Math.max(0, inMs)) };
  }

  say(text: string, tone: Tone = 'muted'): void {
    // A question that is no longer on screen cannot be answered.
    this.question = undefined;
    this.message = { text, tone };
    this.redraw();
  }

  report(done: string, warnings: readonly string[]): void {
    this.say([done, ...warnings].join(' '), warnings.length ? 'warn' : 'good');
  }

  attempt(work: () => unknown): void {
    new Promise((resolve) => resolve(work())).then(
      () => this.redraw(),
      (error: unknown) => this.say(messageOf(error), 'bad'),
    );
  }

  confirm(question: string, work: () => unknown): void {
    this.say(question, 'warn');
    this.question = { choice: new Choice(), onYes: work };
  }

  async spawn(task: string, { cwd, flags }: Setup = this.options): Promise<string> {
    const { id, branch, warnings } = await this.client.spawn(task, { cwd, flags });
    this.report(`Started ${id} in ${branch ? 'a worktree' : cwd}.`, warnings);
    return id;
  }

  composer(commands: readonly CommandHelp[], folder: () => string): Composer {
    const list = fileLister(() => {
      composer.refresh();
      this.redraw();
    });
    const sources = { commands, files: () => list(folder()) };
    // Only the session screen's editor can attach images. It is the only one that is given commands.
    const images = commands.length > 0 && { imageAt: (text: string) => imageAt(text, folder()) };
    const composer = new Composer(this.history.entries, { ...sources, ...images });
    return composer;
  }

  remember(text: string): void {
    this.history.add(text);
  }

  editOutside(composer: Composer): void {
    this.attempt(async () => composer.set(await this.terminal.lend(() => editInEditor(composer.text))));
  }

  copy(text: string): void {
    this.terminal.copy(text);
    this.say(`Sent ${plural(text.split('\n').length, 'line')} to the terminal's clipboard.`, 'good');
  }

  async init(cwd: string): Promise<void> {
    const { init } = this.options;
    if (!init) throw new OrcaError('Run `orca init` in your own project.');
    await this.terminal.lend(() => init(cwd));
  }

  showSession(id?: string, setup: Setup = this.options, draft?: string): void {
    if (!this.session || this.session.conversation.id !== id) {
      if (this.session) this.drafts.set(this.session.conversation.id, this.session.composer.text);
      this.session?.conversation.close();
      this.session = new SessionScreen(this, setup, id);
      this.session.composer.set(this.drafts.get(id) ?? '');
    }
    if (draft) this.session.restore(draft);
    this.show(this.session);
  }

  showDashboard(): void {
    this.dashboard.select(this.session?.conversation.id);
    this.show(this.dashboard);
    this.listing.refresh('stale');
  }

  async showDiff(id: string): Promise<void> {
    this.say('Reading the changes…');
    const { batches, work } = this.client;
    const { bytes, warning } = await (this.batches.some((batch) => batch.id === id) ? batches : work).diff(id);
    this.message = this.question = undefined;
    if (bytes.length)
      this.overlay = new DiffScreen(this, () => subjectOf(this, id), bytes.toString(), this.commentsOn(id));
    else this.say('There are no changes.');
    if (warning) this.say(warning, 'warn');
  }

  reviewTasks(batch: BatchSummary, first?: string): void {
    this.overlay = new TaskReviewScreen(this, batch, first, (id) => this.commentsOn(id));
  }

  showTeam(): void {
    const { team, id } = this.session?.conversation ?? {};
    if (team) this.overlay = new TeamScreen(this, team, id);
    else this.say('This session has no team. With --team, the model can start one.');
  }

  showHelp(): void {
    this.overlay = helpScreen(this);
  }

  back(): void {
    this.show(this.overlay ? this.base : (this.session ?? this.base));
  }

  private commentsOn(id: string): Comment[] {
    const comments = this.comments.get(id) ?? [];
    this.comments.set(id, comments);
    return comments;
  }

  private takeListing(): void {
    const [before, after = []] = [this.sessions, (this.sessions = this.listing.sessions)];
    const [needing] = before ? newlyNeeding(before, after) : [];
    const news = needing ?? (before && justFinished(before, after, this.attached));
    if (needing) this.terminal.bell();
    if (news) this.terminal.notify(describeNeed(news));
    if (this.base === this.dashboard && !this.closed) this.listing.refresh('changed');
    this.redraw();
  }

  private show(screen: Screen): void {
    this.base = screen;
    this.overlay = undefined;
  }

  private draw(): void {
    this.next = undefined;
    this.drawnAt = performance.now();
    const screen = this.overlay ?? this.base;
    const frame = screen.frame({
      ...this.terminal.size,
      now: Date.now(),
      connected: this.connection.connected,
      waiting: screen === this.dashboard ? 0 : countWaiting(this.sessions ?? [], this.attached),
      message: this.message,
      buttons: this.question && choiceLine(['yes', 'no'], this.question.choice.selected('')),
      banner: this.options.banner,
    });
    this.terminal.draw(frame);
    this.terminal.setTitle(titleFor(this.sessions ?? [], this.attached));
    if (frame.animated) this.redraw(TICK_MS);
  }
}
