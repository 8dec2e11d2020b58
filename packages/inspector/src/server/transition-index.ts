import type { BatchIndex } from './batch-index.ts';
import type { IndexUpdate, Move, PackedTransition, Position, StepPoint } from './protocol.ts';

export const BEGINNING: Position = { moves: 0, transitions: 0, steps: 0, revision: 0 };

/** The part of a journal that the page keeps whole, in a form that can be sent a piece at a time. */
export class TransitionIndex {
  readonly transitions: PackedTransition[] = [];
  readonly steps: StepPoint[] = [];
  private readonly moves: Move[] = [];
  private readonly moveNumbers = new Map<string, number>();

  constructor(readonly batch?: BatchIndex) {}

  add({ from, to, event, guard, machine, task, trial }: Move, at_ms: number, numbers?: Record<string, number>): void {
    const key = `${machine} ${from} ${to} ${event} ${guard} ${task} ${trial}`;
    const move = this.moveNumbers.get(key) ?? this.moves.push({ from, to, event, guard, machine, task, trial }) - 1;
    this.moveNumbers.set(key, move);
    this.transitions.push(numbers ? [move, at_ms, numbers] : [move, at_ms]);
  }

  /** The last step may still change, so every update sends it again. */
  get position(): Position {
    return {
      moves: this.moves.length,
      transitions: this.transitions.length,
      steps: Math.max(0, this.steps.length - 1),
      revision: this.batch?.revision ?? 0,
    };
  }

  since(from: Position): IndexUpdate {
    return {
      from,
      moves: this.moves.slice(from.moves),
      transitions: this.transitions.slice(from.transitions),
      steps: this.steps.slice(from.steps),
      batch: this.batch?.since(from.revision),
    };
  }
}
