// The merge queue's trials. Each builds on the tip or on the trial before it, as if that one had passed.
import type { BatchPayload } from './batch-events.ts';

export type TrialState = 'judging' | 'passed' | 'failed' | 'broken' | 'stopped';

export interface Trial {
  id: number;
  state: TrialState;
  /** What its commits are above. */
  onto: string;
  commits: BatchPayload<'queue.combined'>['commits'];
  /** It runs one task's failure again to tell a flake. Nothing builds on it, so the others need not wait. */
  recheck: boolean;
  /** The user has dropped one of its tasks, or written to one. */
  withdrawn?: boolean;
  verdict?: BatchPayload<'queue.verified'>;
}

export function lastCommit({ commits, onto }: Trial): string {
  return commits.at(-1)?.commit ?? onto;
}

/** The trials that lead on from `tip`, up to the first that did not pass. A recheck is one only if there is no other. */
export function lineOf(trials: Iterable<Trial>, tip: string): Trial[] {
  const all = [...trials];
  const line: Trial[] = [];
  for (const trial of all) {
    const last = line.at(-1);
    if (last && last.state !== 'judging' && last.state !== 'passed') break;
    if (!trial.recheck && trial.onto === (last ? lastCommit(last) : tip)) line.push(trial);
  }
  const cleared = all.filter(({ onto, state }) => onto === tip && state === 'passed');
  return line.length > 0 ? line : cleared.slice(0, 1);
}

/** The front of the line, as far as it has passed. */
export function passedIn(line: Trial[]): Trial[] {
  const end = line.findIndex(({ state }) => state !== 'passed');
  return end < 0 ? line : line.slice(0, end);
}
