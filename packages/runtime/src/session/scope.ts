import type { ChatRequest, Message, ReplyResult, requestReply } from '@orca/provider';
import type { Access, Envelope, Shell, Tool } from '@orca/tools';
import type { Environment } from '@orca/base';
import type { OpenCall } from '@orca/protocol';
import type { Settings } from '../config/settings.ts';
import type { LoadedSettings } from '../config/load.ts';
import type { Guidance } from '../guidance/guidance.ts';
import type { HookAnswer } from '../hooks/answer.ts';
import type { Hook } from '../hooks/hook.ts';
import type { SessionJournal, SessionStore } from '../journal/session-store.ts';
import type { Recorder } from '../ledger/recorder.ts';
import type { Authority, Reach } from '../permissions/context.ts';
import type { Roster } from '../roles/roster.ts';
import type { Children } from '../team/member.ts';
import type { Team } from '../team/team.ts';
import type { ChangeTracker } from '../work/change-tracker.ts';
import type { SessionFiles } from './files.ts';
import type { ChildReport } from './machine.ts';
import type { Site } from '../site/site.ts';
import type { VerifierSlot } from '../site/verifier-slots.ts';

/** Why no request on a key can succeed just now. */
export interface Trouble {
  reason: 'outage' | 'balance';
  message: string;
}

/** How a host shares its capacity among sessions. A session alone in its process has none. */
export interface Gate {
  /** Names the session's endpoint and key. Limits and outages are shared by all that name the same. */
  useKey(key: string): void;
  /** Takes a place if one is free. Otherwise, why the session must wait. */
  enter(): 'queued' | 'rate_limit' | Trouble['reason'] | null;
  /** Resolves when `enter` is worth trying again. */
  wait(signal: AbortSignal): Promise<void>;
  leave(): void;
  /** The endpoint asked this session to slow down. */
  throttle(ms: number): void;
  /** What holds this key now. */
  trouble(): Trouble | undefined;
  /** Holds every session on the key. False: the fault seems to be this session's own, so it must handle the failure. */
  hold(trouble: Trouble): boolean;
  /** The endpoint has answered this session: with a `whole` reply, or else with the start of one, or a refusal. */
  heard(answer: { whole: boolean }): void;
  /** Ends the pause before a held key is next tried. */
  probeNow(): void;
  /** A child shares its parent's place. Otherwise parents could fill every place and wait for ever. */
  forChild(): Gate;
}

/** A call that has been judged: it either runs a tool, or is answered without running. */
export type Cleared = { call: OpenCall; access: Access } & ({ tool: Tool; reach: Reach } | { result: Envelope });

/** Answers one request. The provider's `requestReply`, bound to an endpoint, unless a host brings its own. */
export type Model = (request: ChatRequest, options: Parameters<typeof requestReply>[2]) => Promise<ReplyResult>;

/** What a pool's worker brings to a session, which another worker must be able to take over. */
export interface RemoteHost {
  /** Makes the journal and the files so far outlast this machine. */
  save(): Promise<void>;
  /** Applies the worker's terms. */
  adjust(loaded: LoadedSettings): LoadedSettings;
  /** Tells the model where it is, and what did not travel. */
  note: string;
  /** A turn that is found open goes on at the next resume, unless a call had started. */
  takeOver: boolean;
}

/** What a session shares with all its children. Budgets, the mode and permissions are the root session's. */
export interface Root extends Authority {
  readonly tracker: ChangeTracker;
  readonly remote?: RemoteHost;
  readonly team: Team;
}

/** All that a child has of its parent. */
export interface Parent {
  /** 1 for a child of the root. */
  depth: number;
  send(report: ChildReport): void;
}

/** The parts of a running session. Each effect declares the few that it needs, with `Pick`. */
export interface Scope extends Recorder {
  readonly id: string;
  readonly home: string;
  readonly cwd: string;
  /** Without the key. */
  readonly env: Environment;
  readonly attended: boolean;
  /** What the model leaves running outlives the session. */
  readonly keepServices?: boolean;
  settings: Settings;

  readonly store: SessionStore;
  readonly journal: SessionJournal;
  readonly model: Model;
  readonly tools: ReadonlyMap<string, Tool>;
  readonly guidance?: Guidance;
  readonly hooks: readonly Hook[];
  readonly roster: Roster;
  readonly team: Team;
  readonly children: Children;
  readonly site: Site;
  readonly shell: Shell;
  readonly files: SessionFiles;
  readonly gate?: Gate;
  /** None for a child, whose journal stays on its worker. */
  readonly remote?: RemoteHost;
  readonly root: Root;
  readonly parent?: Parent;
  /** What one effect leaves for the next: `authorize` for `run`, and `queue` for `verify`. */
  readonly handover: { cleared: Cleared[]; verifierSlot?: VerifierSlot };
  readonly done: DoneOnce;
}

/** What must not be done twice while the session is open. A compaction makes a new history, which starts afresh. */
export interface DoneOnce {
  briefed?: { history: readonly Message[]; turn: number };
  /** The history that the SessionStart hooks have seen. */
  started?: readonly Message[];
  /** The prompts that the hooks have seen. */
  screened: WeakSet<object>;
  /** A call that waits for approval is authorized again, with the answer that its hooks gave. */
  hookAnswers: WeakMap<OpenCall, HookAnswer>;
  warnedOfCut?: boolean;
}

export function remainingMs({ root }: Pick<Scope, 'root'>): number {
  const { turn } = root.ledger;
  const limit = turn.open ? turn.limits.max_wall_time_secs : undefined;
  return limit === undefined ? Number.POSITIVE_INFINITY : Math.max(0, limit * 1000 - turn.elapsedMs(Date.now()));
}
