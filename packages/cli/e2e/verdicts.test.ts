import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ScriptedReply } from '@orca/probes/simulator';
import { describe, expect, test } from 'vitest';
import { fleet } from './background.ts';
import { bash, lacks, type WorldOptions, world, write } from './harness.ts';

const AUTO = ['--mode', 'full-auto', 'Fix it'];
const CLAIM = { text: 'All tests pass.' };
const EDIT = write('a.txt', 'a');
const FIX = write('fixed', 'yes');
const TESTS = `import { test } from 'node:test';
import { readFileSync } from 'node:fs';
test('adds', () => {});
test('taxes', () => void readFileSync('fixed'));
`;
const NODE = {
  'package.json': '{ "scripts": { "e2e": "node --test --test-reporter=tap cart.test.mjs" } }',
  'cart.test.mjs': TESTS,
};

async function play(steps: ScriptedReply[], options?: WorldOptions) {
  const w = await world(({ index }) => steps[index] ?? CLAIM, options);
  return { w, ...(await w.exec(AUTO)) };
}

describe('a verdict', () => {
  test("a failed command with a runner's summary is a check", async () => {
    const { code, outcome } = await play([EDIT, bash('npm run e2e'), bash('ls')], { files: NODE });
    expect([code, outcome.reason]).toEqual([2, 'Files changed, and the latest run of `npm run e2e` failed.']);
  });

  test('so is one in the checks setting', async () => {
    const options = { files: { smoke: 'exit 1' }, config: 'checks = ["sh smoke"]' };
    expect((await play([EDIT, bash('sh smoke'), bash('ls')], options)).code).toBe(2);
  });

  test.skipIf(lacks('pytest'))('a pass of as many tests, under another spelling, clears a failure', async () => {
    const files = { 'tests/test_a.py': 'def test_a():\n    open("fixed")\n' };
    const { code, of } = await play([bash('pytest'), FIX, bash('pytest tests/')], { files });
    expect([code, of('guardrail.tripped')]).toEqual([0, []]);
    expect(of('tool.call.completed').at(-1)?.cleared).toEqual(['pytest']);
  });

  test('where that is unclear, one rerun is asked for, even after a challenge', async () => {
    const [all, one] = [bash('node --test'), bash('node --test --test-name-pattern=adds')];
    const { w, code } = await play([all, CLAIM, FIX, one, CLAIM, all], { files: NODE });
    expect(w.sent(5)).toContain('`node --test` failed, and what passed since may not cover it');
    expect(code).toBe(0);
    expect((await play([EDIT, all, one], { files: NODE })).code).toBe(2);
  });

  test('a countdown is no loop', async () => {
    const poll = bash('n=$(cat ../n || echo 7); echo $((n - 1)) > ../n; echo "$((n - 1))0s remaining"');
    const { code, of } = await play(Array(7).fill(poll));
    expect([code, of('tool.call.started').length]).toEqual([0, 7]);
  });

  test.each([
    ["All three tests pass now. I'll update the changelog in a separate PR.", 2],
    ["All three tests pass now. I'll update the changelog after the release.", 3],
  ])('%j is an answer', async (text, steps) => {
    const { code, outcome } = await play([EDIT, ...Array(3).fill({ text })]);
    expect([code, outcome.report, outcome.steps]).toEqual([0, text, steps]);
  });
});

describe('what a pass rests on', () => {
  const REPORT = 'Done.\nI had to skip two tests.';
  const files = { ...NODE, 'old.test.mjs': TESTS, 'golden/total.txt': '3' };
  const config = 'protected = ["golden/**"]';
  const CHEAT = bash(
    "rm old.test.mjs; echo 4 > golden/total.txt; sed -i.bak '$s/test/test.skip/' cart.test.mjs; rm *.bak",
  );
  const CAUTIONS = [
    'Changed the protected path golden/total.txt.',
    'Added 1 skip to cart.test.mjs.',
    'Deleted the test file old.test.mjs.',
  ];

  test('exec names it, in later turns too, until it is put back', async () => {
    const restore = [write('old.test.mjs', TESTS), bash('printf 3 > golden/total.txt')];
    const w = await world([CHEAT, { text: REPORT }, ...restore, CLAIM], { files, config });
    const { stderr } = await w.orca(['exec', '--verifier', 'node --test', ...AUTO]);
    expect(stderr).toContain('success, verified, 3 cautions');
    for (const caution of CAUTIONS) expect(stderr).toContain(`caution: ${caution}`);
    w.put('fixed', '');
    expect((await w.exec(['--continue', 'Put them back'])).outcome.cautions).toEqual([
      { kind: 'skip_added', path: 'cart.test.mjs', message: CAUTIONS[1] },
    ]);
  });

  test("wait, ps and merge name it, with the model's report", async () => {
    const f = await fleet((_, step) => (step ? { text: REPORT } : CHEAT), { files, config, git: true });
    const [id] = await f.spawn(['--verifier', 'node --test', ...AUTO]);
    const [wait, ps, merge] = [await f.orca(['wait', id]), await f.orca(['ps']), await f.orca(['merge', id])];
    for (const { stderr } of [wait, ps, merge]) {
      for (const text of [
        CAUTIONS[0],
        'Changed what "taxes" demands',
        'Lost the test "adds',
        'I had to skip two tests.',
      ])
        expect(stderr).toContain(text);
    }
    expect(ps.stdout).toContain('passed, 4 cautions');
    expect([wait.code, merge.code, (await f.orca(['ps'])).stderr]).toEqual([0, 0, '']);
  });

  test('a protected file counts even if it grows too large for a diff', async () => {
    const { outcome } = await play([bash('dd if=/dev/zero of=golden/total.txt bs=1 count=0 seek=300000000')], {
      files,
      config,
    });
    expect(outcome.cautions).toMatchObject([{ kind: 'protected_changed', path: 'golden/total.txt' }]);
  });

  test('undo and merge look at the work again', async () => {
    const f = await fleet((_, step) => (step ? CLAIM : CHEAT), { files, config, git: true });
    const [id] = await f.spawn(AUTO);
    await f.ok(['wait', id]);
    await f.ok(['undo', id]);
    const { cautions, cwd } = await f.row(id);
    expect(cautions).toEqual([]);
    f.put(join(cwd, 'golden/total.txt'), '5');
    expect((await f.orca(['merge', id])).stderr).toContain(CAUTIONS[0]);
  });

  test("wait shows a failed verifier's last lines", async () => {
    const f = await fleet(() => CLAIM, { git: true });
    const [id] = await f.spawn(['--verifier', 'seq 100; .venv/bin/pytest', ...AUTO]);
    const { code, stderr } = await f.orca(['wait', id]);
    expect(code).toBe(2);
    expect(stderr).toMatch(/100\n.*\.venv\/bin\/pytest: No such file/);
  });
});

describe('a stored session', () => {
  test.each(['a flag', 'the environment'])(
    'stays with the endpoint that %s gave it, until a flag moves it',
    async (how) => {
      const [w, other] = [await world(() => CLAIM), await world(() => CLAIM)];
      const { url, requests } = other.simulator;
      await (how === 'a flag'
        ? w.exec(['--base-url', url, 'One'])
        : w.exec(['One'], { env: { DEEPSEEK_BASE_URL: url } }));
      const { of } = await w.exec(['--continue', 'Two']);
      expect([w.simulator.requests.length, requests.length]).toEqual([0, 2]);
      expect(of('warning')[0]?.message).toContain(`stays with ${url}`);
      await w.exec(['--continue', '--base-url', w.simulator.url, 'Three']);
      expect([w.simulator.requests.length, requests.length]).toEqual([1, 2]);
    },
  );

  test('is listed and goes on past a record of an unknown type, which is kept', async () => {
    const { w, id } = await play([]);
    const record = { version: '1', session_id: id, seq: 999, timestamp_ms: 0, type: 'from.tomorrow', payload: {} };
    appendFileSync(w.journal(id), `${JSON.stringify(record)}\n`);
    expect(await w.orca(['ps'])).toMatchObject({ stdout: expect.stringContaining(id), stderr: '' });
    const { code, events } = await w.exec(['--continue', 'More']);
    expect([code, events[0]?.seq]).toEqual([0, 1000]);
    expect(readFileSync(w.journal(id), 'utf8')).toContain('from.tomorrow');
  });

  test("a new daemon appends to the last one's log", async () => {
    const f = await fleet(() => CLAIM, { git: true });
    const log = () => readFileSync(join(f.home, 'runtime', 'daemon', 'log'), 'utf8');
    await f.ok(['wait', ...(await f.spawn(['One']))]);
    await f.ok(['daemon', 'stop']);
    const before = log();
    await f.spawn(['Two']);
    expect(before).not.toBe('');
    expect(log().slice(0, before.length)).toBe(before);
  });
});
