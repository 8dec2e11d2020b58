import type { OrcaEvent } from '@orca/protocol';
import { expect, it } from 'vitest';
import { Repeats } from './repeats.ts';

/** The count after one step at each of these minutes. */
function countsAt(minutes: number[], polls?: boolean) {
  const repeats = new Repeats();
  return minutes.map((minute) => {
    const payload = { name: 'bash', status: 'success', fingerprint: { call: 'tail', result: 'same', polls } };
    repeats.apply({ type: 'step.completed' } as OrcaEvent);
    repeats.apply({ type: 'tool.call.completed', timestamp_ms: minute * 60_000, payload } as OrcaEvent);
    return repeats.worst?.count;
  });
}

it('counts a poll as a repeat only once it has given one result for ten minutes', () => {
  expect(countsAt([0, 1, 2])).toEqual([1, 2, 3]);
  expect(countsAt([0, 1, 2, 9.9, 10, 11], true)).toEqual([1, 1, 1, 1, 2, 3]);
});
