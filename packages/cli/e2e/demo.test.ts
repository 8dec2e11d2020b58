import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { world } from './harness.ts';

it("fixes a real failing test with no key, ignores the user's settings and leaves nothing behind", async () => {
  const w = await world([], { config: 'not toml' });
  const TMPDIR = join(w.root, 'tmp');
  mkdirSync(TMPDIR);
  const { code, stdout, stderr } = await w.orca(['demo'], { env: { DEEPSEEK_API_KEY: undefined, TMPDIR } });
  expect(code).toBe(0);
  expect(stderr).toMatch(/replies in this demo are scripted.*✗.*✓ passed.*success, verified/s);
  expect(stderr).toMatch(
    /--team.*receipts → pricing: What.*pricing → receipts: wrapFee.*success, verified.*orca batch/s,
  );
  expect(stderr).toMatch(/orca batch.*fails `node --test` together.*sent back.*4 landed, 1 held/s);
  expect(stderr).toMatch(/free-delivery held: .*\+.*delivery\(20\), 0.*1 proven: show-cents .*shows the cents/s);
  expect(stdout).not.toBe('');
  expect([w.simulator.requests, readdirSync(TMPDIR), readdirSync(w.cwd)]).toEqual([[], [], []]);
});
