import { expect, test } from 'vitest';
import { batches } from './batches.ts';

const PLAN = `# Checkout

## Overview
Prices are whole cents.

## Phase 1
- [x] T001 Do old.
- [ ] T002 Do cart.
- [ ] ~~T003 Do dropped.~~

## Phase 2
- [ ] T004 Do tax. (depends on T002)
`;
const LISTING = `Checkout: 2 tasks, in 2 stages
  1  T002  Do cart.
  2  T004  Do tax. (depends on T002)
           after: T002
Skipped (ticked): T001
Skipped (struck out): T003
Context for every task: Overview
`;

test('a phased plan is listed, costs nothing in a dry run, and lands in its order', async () => {
  const w = await batches({});
  w.put('../tasks.md', PLAN);
  expect(await w.ok(['batch', '../tasks.md', '--dry-run'])).toBe(LISTING);
  expect(JSON.parse(await w.ok(['batch', '../tasks.md', '--dry-run', '--json'])).tasks).toMatchObject([
    { name: 'T002', after: [], stage: 1 },
    { name: 'T004', after: ['T002'], stage: 2 },
  ]);
  expect([w.simulator.requests.length, w.git('branch', '--list', 'orca/*')]).toEqual([0, '']);

  const { stdout, stderr } = await w.orca(['batch', '../tasks.md', '--mode', 'full-auto']);
  expect(stderr).toContain(LISTING);
  const id = stdout.trim();
  await w.ok(['wait', id]);
  expect(await w.states(id)).toEqual({ T002: 'landed', T004: 'landed' });
  expect(JSON.stringify(w.simulator.requests.at(-1)?.body.messages)).toContain('Prices are whole cents.');
  const { branch } = await w.summary(id);
  expect(w.git('log', '--format=%s', `main..${branch}`)).toBe('Do tax. (depends on T002)\nDo cart');
});
