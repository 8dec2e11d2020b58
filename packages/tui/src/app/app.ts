// What a screen may ask of the application around it.
import { type BatchSummary, type Flags, type Mode } from '@orca/protocol';
import type { Client } from '@orca/fleet/client';
import type { CommandHelp } from '../input/completion.ts';
import type { Composer } from '../input/composer.ts';
import type { Key } from '../input/keys.ts';
import type { Tone } from '../text/line.ts';
import type { Frame, Scene } from './chrome.ts';
import type { ListedSession } from './listing.ts';

/** Where a new session starts, and with what. */
export interface Setup {
  cwd: string;
  flags: Flags;
  /** The model and mode that result from those flags and the user's settings. */
  model: string;
  mode: Mode;
}

export interface Options extends Setup {
  /** `picker` is the dashboard with its search open, newest first. */
  start: 'dashboard' | 'picker' | { batch: string } | { id?: string; prompt?: string; goal?: boolean };
  /** Runs `orca init`, and gives it the terminal until it ends. */
  init?: (cwd: string) => Promise<void>;
  /** The dashboard opens on every project, and not only this one. */
  allProjects?: boolean;
  /** Stays in the header of every screen. */
  banner?: string;
}

export interface Screen {
  frame(scene: Scene): Frame;
  press(key: Key): void;
}

export interface App {
  readonly client: Client;
  readonly options: Options;
  /** Undefined until the first listing arrives. */
  readonly sessions: readonly ListedSession[] | undefined;
  readonly batches: readonly BatchSummary[];
  /** Whether a session or a batch is in the project that the TUI was opened in. */
  inProject(work: { cwd: string; source?: string }): boolean;
  /** Asks git again which sessions are merged. */
  refresh(): void;
  redraw(): void;
  /** Shows a message until the next key is pressed. */
  say(text: string, tone?: Tone): void;
  /** Shows what was done, with any warnings. */
  report(done: string, warnings: readonly string[]): void;
  /** Runs work that may fail, and shows why if it does. */
  attempt(work: () => unknown): void;
  /** Runs `work` if the user chooses Yes. Any other key withdraws the question. */
  confirm(question: string, work: () => unknown): void;
  /** Starts a background session in a worktree. */
  spawn(task: string, setup?: Setup): Promise<string>;
  composer(commands: readonly CommandHelp[], folder: () => string): Composer;
  remember(text: string): void;
  editOutside(composer: Composer): void;
  copy(text: string): void;
  init(cwd: string): Promise<void>;
  /** Opens a session, or a new one if there is no id. `draft` is put in its editor. */
  showSession(id?: string, setup?: Setup, draft?: string): void;
  showDashboard(): void;
  showDiff(id: string): Promise<void>;
  /** Starts at the task named `first`, or else at the one that most needs reading. */
  reviewTasks(batch: BatchSummary, first?: string): void;
  /** Opens the team of the session on screen. */
  showTeam(): void;
  showHelp(): void;
  /** Closes a diff, the team or the help. From the dashboard, returns to the last session. */
  back(): void;
  quit(): void;
}
