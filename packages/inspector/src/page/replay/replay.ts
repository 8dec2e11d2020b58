// A session, a batch or a race as the page knows it, and how to move through it.
import type {
  BatchOverview,
  CallPoint,
  Check,
  IndexUpdate,
  ListUpdate,
  Move,
  StepPoint,
  TaskRow,
} from '../../server/protocol.ts';

export interface Transition extends Move {
  at_ms: number;
  numbers?: Record<string, number>;
}

/** A batch as it now stands, wherever its replay is. */
export interface LiveBatch {
  overview: BatchOverview;
  tasks: TaskRow[];
  checks: Check[];
}

export interface Replay {
  moves: Move[];
  transitions: Transition[];
  steps: StepPoint[];
  batch?: LiveBatch;
}

export const EMPTY: Replay = { moves: [], transitions: [], steps: [] };

/** Who took a transition of a batch or a race. */
export function actorOf({ machine = 'session', task, trial }: Move): string {
  return task ?? (trial ? `trial ${trial}` : machine);
}

export function isSession({ batch, moves }: Replay): boolean {
  return !batch && !moves[0]?.machine;
}

export function applyUpdate(replay: Replay, { from, batch, ...update }: IndexUpdate): Replay {
  const moves = replay.moves.slice(0, from.moves).concat(update.moves);
  const added = update.transitions.map(([move, at_ms, numbers]): Transition => {
    const { from, to, event, guard, machine, task, trial } = moves[move] as Move;
    return { from, to, event, guard, machine, task, trial, at_ms, numbers };
  });
  return {
    moves,
    transitions: replay.transitions.slice(0, from.transitions).concat(added),
    steps: replay.steps.slice(0, from.steps).concat(update.steps),
    batch: batch && {
      overview: batch.overview,
      tasks: revise(replay.batch?.tasks ?? [], batch.tasks),
      checks: revise(replay.batch?.checks ?? [], batch.checks),
    },
  };
}

function revise<Item>(items: Item[], { length, changed }: ListUpdate<Item>): Item[] {
  if (changed.length === 0 && length === items.length) return items;
  const revised = items.slice(0, length);
  for (const [position, item] of changed) revised[position] = item;
  return revised;
}

/** The position in `steps` of the step that a transition belongs to, or -1 before the first. */
export function stepAt({ steps }: Replay, transition: number): number {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((steps[middle] as StepPoint).transition <= transition) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The calls that waited for the user, ran or ended in the state that a transition entered. */
export function callsAt(replay: Replay, at: number): CallPoint[] {
  return replay.steps[stepAt(replay, at)]?.calls.filter(({ transitions }) => transitions.includes(at)) ?? [];
}

/** The transition at which a session ran the call that started `child`. Undefined until that child has ended. */
export function delegationTo({ steps }: Replay, child: string): number | undefined {
  return steps.flatMap(({ calls }) => calls).find((call) => call.child === child)?.transitions[0];
}

/**
 * How long the state that a transition entered lasted. Unknown while it lasts, and when a crash or a fork ended it:
 * those are recorded at some later time, perhaps days later.
 */
export function timeSpent({ transitions }: Replay, at: number): number | undefined {
  const entered = transitions[at];
  // A trial's only transition ends it.
  if (!entered || entered.machine === 'trial') return undefined;
  // In a batch, other machines move in between.
  for (let next = at + 1; next < transitions.length; next++) {
    const { machine, task, event, at_ms } = transitions[next] as Transition;
    if (machine !== entered.machine || task !== entered.task) continue;
    return event === 'CRASH' || event === 'FORK' ? undefined : Math.max(0, at_ms - entered.at_ms);
  }
  return undefined;
}

/** A fork keeps whole steps, so it starts from the latest one that has a reply. */
export function forkCommand(id: string, replay: Replay, transition: number): string | undefined {
  const at = stepAt(replay, transition);
  const step = replay.steps.findLast(({ tokens }, each) => each <= at && tokens);
  return step && `orca fork ${id} --step ${step.step}`;
}

/** Where a batch's machines go when something is wrong. Unlike a session's, nearly all of their guards have numbers, so numbers mark nothing out. */
const BATCH_TROUBLE = new Set([
  'held',
  'failed',
  'broken',
  'skipped',
  'dropped',
  'splitting',
  'rechecking',
  'rejecting',
  'draining',
  'stopping',
  'holding',
]);
const BATCH_RETRIES = new Set(['canSendBack', 'canHalve', 'canRetry', 'tipFailed', 'takenOff', 'baseFails']);

/** Off the usual path: a cancel, a fault or a crash, a guard decided by numbers, or a repaired or refused call. */
export function isNotable(replay: Replay, at: number): boolean {
  const { machine, to, event, guard, numbers } = replay.transitions[at] as Transition;
  if (event === 'CANCEL' || event === 'CRASH' || event.endsWith('.error')) return true;
  if (machine) return BATCH_TROUBLE.has(to) || BATCH_RETRIES.has(guard ?? '');
  return numbers !== undefined || callsAt(replay, at).some(({ marks }) => marks.some((mark) => mark !== 'failed'));
}

export type Stride = 'transition' | 'step' | 'notable';

/** Where one stride from `at` lands. With nowhere to go, that is `at`. */
export function seek(replay: Replay, at: number, stride: Stride, direction: 1 | -1): number {
  const { transitions, steps } = replay;
  if (stride === 'step') {
    const next = direction > 0 ? stepAt(replay, at) + 1 : stepAt(replay, at - 1);
    return steps[next]?.transition ?? at;
  }
  for (let next = at + direction; transitions[next]; next += direction)
    if (stride === 'transition' || isNotable(replay, next)) return next;
  return at;
}
