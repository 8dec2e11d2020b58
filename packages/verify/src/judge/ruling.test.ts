import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RoomError } from '../room/room-error.ts';
import { ruleOn } from './ruling.ts';

const NAMES = ['a', 'b', 'c', 'd'];

function verdict(failing: string[], more = {}) {
  const tests = NAMES.map((id) => ({ id, status: failing.includes(id) ? 'failed' : 'passed' }));
  const passed = failing.length === 0;
  const report = { tests, unloaded: [], complete: true };
  return { tree: 't', command: 'test', passed, clean: true, tests: report, output: '', exitCode: +!passed, ...more };
}

/** Plays `runs` in order, and then the last one for ever. */
async function rule(base, runs, terms = {}, own?) {
  let count = 1;
  const again = async () => runs[Math.min(count++, runs.length - 1)];
  const ruling = await ruleOn(
    { first: runs[0], again, baseline: async () => base, inOwnFolder: own && (async () => own) },
    terms,
  );
  return { ...ruling, count };
}

test('a pass, a known failure and a load error each take one run', async () => {
  const unloaded = verdict([], { passed: false, tests: { tests: [], unloaded: ['a.py'], complete: true } });
  expect(await rule(verdict([]), [verdict([])])).toMatchObject({ accepted: true, count: 1 });
  expect(await rule(verdict(['a']), [verdict(['a'])])).toMatchObject({ accepted: false, onlyKnown: true, count: 1 });
  expect(await rule(verdict([]), [unloaded])).toMatchObject({ accepted: false, broken: ['a.py'], count: 1 });
});

test('a new failure is confirmed once, in the own folder if there is one', async () => {
  expect(await rule(verdict([]), [verdict(['a'])])).toMatchObject({ broken: ['a'], count: 2 });
  expect(await rule(verdict([]), [verdict(['a'])], {}, verdict(['a']))).toMatchObject({ broken: ['a'], count: 1 });
  expect(await rule(verdict([]), [verdict(['a'])], { retry: false })).toMatchObject({ broken: ['a'], count: 1 });
});

test('runs go on while no test has failed in all of them', async () => {
  const runs = [verdict(['a']), verdict(['b']), verdict([])];
  expect(await rule(verdict([]), runs)).toMatchObject({ accepted: true, flaky: ['a', 'b'], count: 3 });
});

test('a remembered failure never refuses work by itself', async () => {
  const runs = [verdict(['a'], { remembered: true }), verdict([])];
  expect(await rule(verdict(['a']), runs, { retry: false })).toMatchObject({ accepted: true, count: 2 });
});

test('a ratchet does not excuse a run that stopped early, or failed for no named test', async () => {
  const base = verdict(['a']);
  const early = verdict(['a'], { tests: { ...base.tests, complete: false } });
  const lint = verdict([], { passed: false, exitCode: 1 });
  for (const run of [early, lint]) expect((await rule(base, [run], { ratchet: true })).accepted).toBe(false);
});

test("an install that fails is the tree's fault only if the base installs and the cause is inside", async () => {
  const failed = (outside) => verdict([], { passed: false, tests: undefined, before: { command: 'npm ci', outside } });
  expect(await rule(verdict([]), [failed(false)])).toMatchObject({ accepted: false, count: 1 });
  await expect(rule(verdict([]), [failed(true)])).rejects.toThrow(RoomError);
  await expect(rule(failed(false), [failed(false)])).rejects.toThrow(RoomError);
});

test('work is accepted only on a run in which nothing new fails, and runs are few', async () => {
  const failing = fc.subarray(NAMES);
  await fc.assert(
    fc.asyncProperty(
      failing,
      fc.array(failing, { minLength: 1 }),
      fc.boolean(),
      fc.option(failing),
      async (base, runs, ratchet, own) => {
        const ruling = await rule(
          verdict(base),
          runs.map((each) => verdict(each)),
          { ratchet },
          own && verdict(own),
        );
        const last = runs[Math.min(ruling.count, runs.length) - 1];
        expect(ruling.accepted).toBe(last.every((name) => ratchet && base.includes(name)));
        expect(ruling.knownFailures).toEqual(last.filter((name) => base.includes(name)));
        expect(ruling.count).toBeLessThanOrEqual(4);
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});
