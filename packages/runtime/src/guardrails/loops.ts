import type { Access } from '@orca/tools';
import type { Guardrail } from './guardrail.ts';

/** A call that has had the same result this often is no longer run. */
export const REFUSE_AFTER = 2;
const STOP_AT = 5;
/** Results that differ only in times may be progress, as in a countdown or a benchmark, so they get far longer. */
const SIMILAR = { noteAt: 5, stopAt: 20 };

const SLEEPS = /(?:^|[\s;&|(])sleep\s+[\d.$"]/;

/**
 * Whether a call that ran no check may be waiting for something to happen: it sleeps, or it looks while a process of
 * the session's is running.
 */
export function isPoll(access: Access, busy: boolean): boolean {
  if (access.kind === 'command') return busy || SLEEPS.test(access.command);
  return busy && access.kind === 'read';
}

export const repeating: Guardrail = ({ repeat }) => {
  if (repeat?.count === 1 && repeat.similar === SIMILAR.noteAt) {
    return {
      numbers: { repeats: repeat.similar, limit: SIMILAR.stopAt },
      message: `The same ${repeat.tool} call gave nearly the same result ${repeat.similar} times.`,
      note: `You made one ${repeat.tool} call ${repeat.similar} times, and only times and ids changed in its result. Unless that is progress, change your approach.`,
    };
  }
  if (!repeat || repeat.count < 2 || repeat.count >= STOP_AT) return false;
  const { tool, count } = repeat;
  const numbers = { repeats: count, limit: STOP_AT };
  if (count > REFUSE_AFTER) return { numbers, message: `The same ${tool} call came ${count} times; it was not run.` };
  return {
    numbers,
    message: `The same ${tool} call gave the same result twice.`,
    note: `You repeated a ${tool} call and got the same result. A third will not run unless something changes first.`,
  };
};

export const noProgress: Guardrail = ({ repeat }) => {
  if (!repeat) return false;
  const [repeats, limit] = repeat.count >= STOP_AT ? [repeat.count, STOP_AT] : [repeat.similar, SIMILAR.stopAt];
  return (
    repeats >= limit && {
      numbers: { repeats, limit },
      message: `No progress: the model made the same ${repeat.tool} call ${repeats} times.`,
      ends: 'blocked',
    }
  );
};
