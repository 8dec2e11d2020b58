// One task of a batch, as the batch's journal shows it.
import { isAllowed } from './allowances.ts';
import type { BatchEvent, BatchPayload, TaskWork } from './batch-events.ts';
import type { Caution, Status } from './events.ts';

/** A test checks that this list matches the machine's states. */
export const TASK_STATES = ['waiting', 'running', 'queued', 'landed', 'held', 'failed', 'skipped', 'dropped'] as const;
export type TaskState = (typeof TASK_STATES)[number];

type AddedTask = BatchPayload<'task.added'>;

export interface BatchTask extends AddedTask {
  state: TaskState;
  /** Its machine's own state, such as `running.mending`. */
  step: string;
  /** Why it is held, failed or skipped. */
  reason?: string;
  /** How it failed. */
  ends?: Status;
  sessionId?: string;
  costUsd: number;
  /** What its session waits for the user to answer. */
  asking?: string;
  /** How its session last came to rest. Cleared while it runs. */
  result?: BatchPayload<'task.finished'>;
  /** What the model said of each piece of work that it finished. */
  reports: string[];
  approved: string[];
  /** Why the queue refused it, until its session is told. */
  rejection?: BatchPayload<'task.rejected'>;
  sendBacks: number;
  /** The conflicts that it was last refused for. */
  conflicts: string[];
  /** The files of its work, if that was refused for a conflict. */
  contested: string[];
  /** It was last refused only for what landed while it was sent back. */
  overtaken?: boolean;
  /** How often that was so. Those send-backs do not count against it. */
  excused: number;
  /** It has been in a trial. */
  tried?: boolean;
  behind?: string;
  /** The user has dropped it or written to it, so its work is not to land. Cleared when its state changes. */
  withdrawn?: boolean;
  /** On the batch's branch. */
  commit?: string;
  /** The commit beneath that one. */
  parent?: string;
  freed?: BatchPayload<'task.freed'>;
  /** Of the last verdict on its work: its session's, and then that of the commit with which it landed. */
  clean: boolean;
  knownFailures: string[];
  /** Work that no workspace holds, until a new session has it: that of a revert or a merge, or what was taken off. */
  takenOff?: { sessionId?: string; result: BatchPayload<'task.finished'> & { work: TaskWork } };
  /** It once made the tip fail after passing a quick trial, so its trials are cold. */
  blamed?: boolean;
  /** Sessions that it had before this one. */
  earlierSessions: string[];
  /** Whether a backlog gave it, so that an update may drop it. */
  listed: boolean;
  /** The user's messages that its session has yet to get. */
  mail: BatchPayload<'task.messaged'>[];
  /** Set once the user has taken it out. Its state follows when its session has stopped. */
  droppedBy?: 'user' | 'backlog';
  /** Its follow-ups and reverts, oldest first. */
  amendments: BatchTask[];
  /** Its latest revert, which need not have landed. */
  undoneBy?: BatchTask;
}

export function newTask(spec: AddedTask, listed: boolean): BatchTask {
  const task: BatchTask = {
    ...spec,
    state: 'waiting',
    step: 'waiting',
    costUsd: 0,
    reports: [],
    approved: [],
    sendBacks: 0,
    conflicts: [],
    contested: [],
    excused: 0,
    clean: false,
    knownFailures: [],
    earlierSessions: [],
    listed,
    mail: [],
    amendments: [],
  };
  if (spec.merges) giveWork(task, spec.merges);
  return task;
}

export function foldTask(task: BatchTask, { type, payload }: BatchEvent): void {
  switch (type) {
    case 'task.started':
      // If the user removed an earlier session, its cost stays in the batch's.
      if (task.sessionId) task.earlierSessions.push(task.sessionId);
      Object.assign(task, { sessionId: payload.session_id, costUsd: 0, freed: undefined });
      // The user's branch may change tests as it likes, but a model that resolves the merge may not.
      if (task.merges) task.allow = ['no-change'];
      break;
    case 'task.messaged':
      task.mail.push(payload);
      task.droppedBy = undefined;
      task.withdrawn = true;
      break;
    case 'task.told':
      task.mail = task.mail.filter(({ id }) => !payload.ids.includes(id));
      break;
    case 'task.dropped':
      task.droppedBy = payload.by ?? undefined;
      if (task.droppedBy) task.withdrawn = true;
      break;
    case 'task.spent':
      task.costUsd = payload.cost_usd;
      break;
    case 'task.asked':
      task.asking = payload.request ?? undefined;
      break;
    case 'task.finished':
      Object.assign(task, {
        result: payload,
        clean: payload.clean ?? false,
        knownFailures: payload.known_failures ?? [],
      });
      task.rejection = undefined;
      if (payload.status === 'success' && task.reports.at(-1) !== payload.report) task.reports.push(payload.report);
      break;
    case 'task.work_missing':
      task.result = undefined;
      break;
    case 'task.cautioned':
      task.result &&= { ...task.result, cautions: [...task.result.cautions, payload.caution] };
      break;
    case 'task.approved':
      task.approved.push(...payload.cautions);
      break;
    case 'task.deferred':
      task.behind = payload.behind;
      break;
    case 'task.rejected':
      task.rejection = payload;
      task.conflicts = payload.conflicts;
      task.contested = payload.failure ? [] : [...payload.conflicts, ...(task.result?.evidence?.paths ?? [])];
      task.overtaken = payload.overtaken;
      if (payload.overtaken) task.excused++;
      break;
    case 'task.sent_back':
      task.rejection = undefined;
      task.takenOff = undefined;
      task.sendBacks++;
      break;
    case 'task.freed':
      task.freed = payload;
      if (task.step === 'landed.unfreed') task.step = 'landed.freed';
      break;
    default:
  }
}

/** Gives a task work that no workspace holds. */
export function giveWork(task: BatchTask, work: TaskWork): void {
  const result = { task: task.name, status: 'success' as const, report: '', cautions: [], ...task.result, work };
  Object.assign(task, { result, takenOff: { sessionId: task.sessionId, result } });
}

/** A revert's work is its task's commit backwards, and follows that task if it is taken off and lands again. */
export function prepareRevert({ undoneBy, commit, parent, result }: BatchTask): void {
  if (undoneBy && !undoneBy.sessionId && commit && parent)
    giveWork(undoneBy, { start: commit, commit: parent, empty: result?.work?.empty ?? false });
}

/** The cautions that neither the user nor the backlog has accepted. */
export function openCautions({ result, approved, allow }: BatchTask): Caution[] {
  return (result?.cautions ?? []).filter((each) => !isAllowed(each, allow) && !approved.includes(each.message));
}
