// A fork is a copy of a journal's beginning. Copied records keep their timestamps, so they, and only they, are
// older than the fork's `session.started`.
import { beginIntent, endIntent } from '@orca/workspace/intents';
import { sessionKind, type SessionStore } from '../journal/session-store.ts';
import { readJournal } from '@orca/actors';
import { constants } from 'node:fs';
import { cp, type FileHandle, mkdir, open, realpath, rename } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { codeOf, type Environment, listed, messageOf, OrcaError } from '@orca/base';
import { type EventType, type Header, isUnfinished, type OrcaEvent } from '@orca/protocol';
import { readLedger } from '../journal/history.ts';
import { journalPath, newSessionId, sessionFolder } from '../journal/paths.ts';
import { outcomeOf } from '../ledger/describe.ts';
import { Ledger } from '../ledger/ledger.ts';
import { toText } from '@orca/workspace/git';
import { clearAway } from './remove.ts';
import { snapshotsOf } from './session-snapshots.ts';
import { readSnapshot, type Snapshots, undoSteps } from '@orca/workspace/snapshots';
import { branchOff, commitOf, createWorktree, findHome, exists, namesFor } from '@orca/workspace/repository';
import { abandonCalls, type Recorder, tell } from '../ledger/recorder.ts';

/** Where the source's journal is cut, and what is known of its files there. */
interface Cut {
  header: Header;
  step: number;
  seq: number;
  atMs: number;
  /** Steering that no step had taken yet was meant for the source alone. */
  unheard: number[];
  snapshot?: string;
  /** Some change up to the cut has no snapshot. */
  blind: boolean;
  changedLater: Set<string>;
  /** Set for a rewind, which cuts the conversation alone. */
  beforeTurn?: number;
}

/** For a batch's follow-up, which has the conversation of a task that has landed, and the files of the commit `base`. */
interface FollowUp {
  id: string;
  base: string;
  batch: string;
}

/** The end of a step, by default the last; or the moment before a turn. */
type ForkPoint = number | undefined | { beforeTurn: number };

/** Once a step's calls are answered, these belong to the next one. */
const BEGINNINGS = new Set<EventType>(['step.started', 'turn.started', 'steering.taken', 'note.added']);
/** A rewind leaves the files, the settings and the title as they are, so it keeps their later records. */
const OUTLAST_REWIND = new Set<EventType>([
  'workspace.changed',
  'workspace.undone',
  'backup.changed',
  'work.tested',
  'work.reviewed',
  'settings.changed',
  'session.renamed',
]);
const WRITE_CHARACTERS = 1 << 20;

/** Starts a new session, at rest, with the history of `id` up to `point`. It is made as a draft, and renamed last. */
export async function forkSession(
  store: SessionStore,
  id: string,
  point: ForkPoint,
  env: Environment,
  followUp?: FollowUp,
): Promise<{ id: string; warnings: string[] }> {
  const { home } = store;
  const step = typeof point === 'object' ? undefined : point;
  const cut = await (typeof point === 'object' ? findTurnCut(store, id, point.beforeTurn) : findCut(store, id, step));
  const forkId = followUp?.id ?? newSessionId();
  const draftId = `${forkId}.draft`;
  const { parent_id: _, race: __, member: ___, batch, ...kept } = cut.header;
  const source = kept.worktree;
  const worktree = source && { ...source, ...namesFor(home, forkId) };
  const forked_from = { id, step: cut.step, before_turn: cut.beforeTurn };
  const header: Header = { ...kept, worktree, forked_from, batch: followUp?.batch };
  const warnings: string[] = [];
  const intent = { home, kind: 'fork', id: forkId } as const;
  let record: FileHandle | undefined;
  try {
    record = await beginIntent(intent);
    await mkdir(sessionFolder(home, draftId), { mode: 0o700 });
    const hasSnapshots = !followUp && (await copySnapshots(sessionFolder(home, id), sessionFolder(home, draftId)));
    const snapshot = step !== undefined && hasSnapshots && !cut.blind ? cut.snapshot : undefined;
    let landed: string | undefined;
    const { changes } = await readLedger(store, id, ({ type, payload }) => {
      if (type === 'worktree.merged' && batch) landed = payload.commit;
    });
    if (source && (followUp || changes.pruned)) {
      // The user's own commit lacks a task's work until they merge its batch.
      const base = followUp?.base ?? (landed && (await commitOf((await findHome(source, env)).git, landed)));
      const made = await createWorktree({ home, id: forkId, cwd: source.source, env, base });
      if (!made.worktree) throw new OrcaError(`${source.source} is no longer in a git repository with a commit.`);
      header.worktree = made.worktree;
      header.cwd = await realpath(made.cwd);
      warnings.push(
        `Session ${id} has been pruned, so the fork has the files of ${base ? 'the commit that it landed as' : 'your current commit'}.`,
      );
    } else if (source && worktree) {
      const made = await branchOff(source, await findHome(source, env), worktree.path, snapshot ? cut.atMs : undefined);
      header.worktree = made.worktree;
      header.cwd = await realpath(made.cwd);
      if (snapshot) warnings.push(...(await rewind(snapshotsOf(home, draftId, header.cwd, env), snapshot)));
      else if (step !== undefined && (cut.blind || cut.changedLater.size > 0)) {
        warnings.push(`There is no snapshot of step ${step}, so the fork has the files of ${id} as they are now.`);
      }
    } else if (cut.changedLater.size > 0) {
      const files = listed([...cut.changedLater]);
      warnings.push(`The fork shares ${header.cwd} with ${id}, which changed these after step ${step}: ${files}.`);
    }
    await writeJournal(journalPath(home, id), journalPath(home, draftId), forkId, header, cut, hasSnapshots);
    await rename(sessionFolder(home, draftId), sessionFolder(home, forkId));
    await endIntent(intent).catch(() => {});
    return { id: forkId, warnings };
  } catch (error) {
    // What cannot be removed now keeps its record, for the next command.
    await clearAway(home, draftId, env, worktree)
      .then(() => endIntent(intent))
      .catch(() => {});
    throw codeOf(error) ? new OrcaError(`Cannot fork ${id}: ${messageOf(error)}`) : error;
  } finally {
    await record?.close();
  }
}

async function findCut(store: SessionStore, id: string, step: number | undefined): Promise<Cut> {
  const cut: Omit<Cut, 'header' | 'step'> = { seq: 0, atMs: 0, unheard: [], blind: false, changedLater: new Set() };
  let answered = false;
  let past = false;
  const { header, steps } = await readLedger(store, id, ({ type, payload, seq, timestamp_ms }, ledger) => {
    past ||= answered && BEGINNINGS.has(type);
    if (type === 'workspace.changed' || type === 'workspace.undone') {
      if (past) for (const file of 'files' in payload ? payload.files : payload.restored) cut.changedLater.add(file);
      cut.snapshot = past ? (cut.snapshot ?? payload.before) : payload.after;
      cut.blind ||= !past && !payload.after;
    }
    if (past) return;
    if (type === 'warning' && payload.code === 'no_snapshots') cut.blind = true;
    if (type === 'steering.queued') cut.unheard.push(seq);
    if (type === 'steering.taken') cut.unheard.splice(0, payload.count);
    if (type === 'steering.withdrawn') cut.unheard = [];
    cut.seq = seq;
    cut.atMs = Math.max(cut.atMs, timestamp_ms);
    answered = step !== undefined && ledger.steps >= step && ledger.openCalls.size === 0;
    past = answered && !ledger.turn.open;
  });
  if (step !== undefined && !(Number.isInteger(step) && step >= 1 && step <= steps)) {
    throw new OrcaError(steps ? `Session ${id} has steps 1 to ${steps}.` : `Session ${id} has finished no step yet.`);
  }
  return { ...cut, header, step: step ?? steps };
}

async function findTurnCut(store: SessionStore, id: string, beforeTurn: number): Promise<Cut> {
  const cut = { seq: 0, step: 0, atMs: 0, unheard: [] as number[], blind: false, changedLater: new Set<string>() };
  const { header } = await readLedger(store, id, ({ type, payload, seq, timestamp_ms }, ledger) => {
    cut.atMs = Math.max(cut.atMs, timestamp_ms);
    // A prompt's goal and images are journalled just before its turn starts.
    if (ledger.turns >= beforeTurn || type === 'goal.updated' || type === 'user.image') return;
    if (type === 'steering.queued') cut.unheard.push(seq);
    if (type === 'steering.taken') cut.unheard.splice(0, payload.count);
    if (type === 'steering.withdrawn') cut.unheard = [];
    [cut.seq, cut.step] = [seq, ledger.steps];
  });
  return { ...cut, header, beforeTurn };
}

/** The index describes the source's folder, and drafts may vanish while the source runs, so neither is copied. */
async function copySnapshots(from: string, to: string): Promise<boolean> {
  if (!(await exists(join(from, 'snapshots')))) return false;
  await cp(join(from, 'snapshots'), join(to, 'snapshots'), {
    recursive: true,
    mode: constants.COPYFILE_FICLONE,
    filter: (path) => !/^(index|latest|tmp_)|\.new$/.test(basename(path)),
  });
  return true;
}

/** Makes the fork's files those of `snapshot`, and returns a warning if some could not be. */
async function rewind(snapshots: Snapshots, snapshot: string): Promise<string[]> {
  const { refused } = await undoSteps(snapshots, [{ before: snapshot, after: await snapshots.take() }]);
  const scan = snapshots.scanOf(snapshot);
  const skipped = scan ? (await snapshots.withStore((store) => readSnapshot(store, scan))).notes.skipped : [];
  const inexact = [...new Set([...refused.map(({ path }) => path), ...skipped.map(toText)])];
  return inexact.length > 0 ? [`These files may not be as they were at that step: ${listed(inexact)}.`] : [];
}

async function writeJournal(
  from: string,
  to: string,
  id: string,
  header: Header,
  cut: Cut,
  hasSnapshots: boolean,
): Promise<void> {
  const now = Math.max(Date.now(), cut.atMs + 1);
  let seq = 0;
  let text = '';
  function add(type: EventType, payload: unknown, timestamp_ms = now): OrcaEvent {
    const event = { version: '1', session_id: id, seq: ++seq, timestamp_ms, type, payload };
    text += `${JSON.stringify(event)}\n`;
    return event as OrcaEvent;
  }
  const ledger = new Ledger(add('session.started', header) as OrcaEvent<'session.started'>);
  const unheard = new Set(cut.unheard);
  const oldFolder = `${cut.header.cwd}/`;

  const file = await open(to, 'ax', 0o600);
  const flush = (): Promise<void> => {
    const lines = text;
    text = '';
    return file.appendFile(lines);
  };
  try {
    await readJournal(sessionKind, from, ({ type, payload, seq: at, timestamp_ms }) => {
      const isCut = at > cut.seq && !(cut.beforeTurn && OUTLAST_REWIND.has(type));
      if (isCut || unheard.has(at) || type === 'session.started' || (header.worktree && type.startsWith('worktree.'))) {
        return undefined;
      }
      if (type === 'workspace.undone' && !hasSnapshots) return undefined;
      if (type === 'workspace.changed' && !hasSnapshots) payload.before = payload.after = undefined;
      // What the model has read of the source's files, it has read of the fork's.
      const seen = type === 'tool.call.completed' ? payload.details?.file : undefined;
      if (seen?.path.startsWith(oldFolder)) seen.path = join(header.cwd, seen.path.slice(oldFolder.length));
      ledger.apply(add(type, payload, timestamp_ms));
      return text.length > WRITE_CHARACTERS ? flush() : undefined;
    });
    comeToRest({ ledger, record: (type, payload) => ledger.apply(add(type, payload)) }, cut.header.cwd);
    await flush();
    await file.datasync();
  } finally {
    await file.close();
  }
}

function comeToRest(recorder: Recorder, oldFolder: string): void {
  const { ledger, record } = recorder;
  const { turn, outcome, state, header } = ledger;
  abandonCalls(recorder, 'the session was forked');
  if (header.cwd !== oldFolder && ledger.transcript.messages.some((each) => JSON.stringify(each).includes(oldFolder))) {
    tell(
      recorder,
      'forked',
      `This session was forked. Its files are now in ${header.cwd}, and no longer in ${oldFolder}.`,
    );
  }
  if (header.batch)
    tell(
      recorder,
      'forked',
      "Your work has been committed. Your folder now has the latest files of the backlog's branch.",
    );
  // A turn that ended badly would leave the fork asking for attention that only the source needs.
  const ends = turn.open || isUnfinished(outcome?.status);
  if (state !== 'idle') record('state.changed', { from: state, to: 'idle', event: 'FORK', guard: null });
  if (!ends) return;
  const reason = `Forked from ${header.forked_from?.id} after step ${ledger.steps}. Send a prompt, or resume, to go on.`;
  record('session.completed', { ...outcomeOf(ledger), status: 'cancelled', reason, report: reason, verified: false });
}
