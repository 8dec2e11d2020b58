import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, KEY, type World, world } from './harness.ts';

async function doctor(w: World, env = {}) {
  const { code, stdout } = await w.orca(['doctor', '--json'], { env });
  return {
    code,
    stdout,
    checks: Object.fromEntries(JSON.parse(stdout).map((check: { name: string }) => [check.name, check])),
  };
}

test('doctor passes a good set-up without a chat request or a daemon', async () => {
  const w = await world([]);
  const { code, checks } = await doctor(w);
  expect(code).toBe(0);
  for (const name of ['node', 'config', 'key', 'endpoint', 'model', 'balance', 'git', 'ripgrep', 'daemon'])
    expect(checks[name].status).toBe('ok');
  expect(checks.balance.detail).toBe('10.00 USD');
  expect(w.simulator.requests).toEqual([]);
  expect((await w.orca(['daemon', 'status'])).stdout).toContain('not running');
});

test.each([
  ['key', { DEEPSEEK_API_KEY: '' }, 'failed', 'export DEEPSEEK_API_KEY'],
  ['key', { DEEPSEEK_API_KEY: `${KEY}x` }, 'failed', 'key'],
  ['model', { ORCA_MODEL: 'gpt' }, 'warning', 'deepseek-flash, deepseek-v4-pro'],
  ['config', { ORCA_MODE: 'yolo' }, 'failed', 'auto-edit'],
  ['git', { PATH: '/nowhere' }, 'failed', 'Orca needs git 2.34 or later'],
])('doctor names a fault in %s, and its fix', async (name, env, status, advice) => {
  const { code, checks, stdout } = await doctor(await world([]), env);
  expect(checks[name].status).toBe(status);
  expect(`${checks[name].detail} ${checks[name].fix}`).toContain(advice);
  expect(code).toBe(status === 'failed' ? 1 : 0);
  expect(stdout).not.toContain(KEY);
});

test('doctor finds an endpoint that is not the API', async () => {
  const w = await world([]);
  const { checks } = await doctor(w, { DEEPSEEK_BASE_URL: `${w.simulator.url}/wrong` });
  expect([checks.endpoint.status, checks.model.status]).toEqual(['failed', 'skipped']);
});

test('usage totals the journals, counting children and forks once, and outlives them', async () => {
  const script = [
    call('read_file', { file_path: 'a.txt' }),
    call('delegate_task', { task: 'look' }),
    { text: 'Child.' },
    { text: 'Done.' },
    { text: 'Pro.' },
  ];
  const w = await world(script, { files: { 'a.txt': 'a', 'other/b.txt': 'b' }, appendOnly: false });
  const first = await w.exec(['go']);
  const second = await w.exec(['hi', '--model', 'deepseek-v4-pro', '--cwd', 'other']);
  await w.orca(['fork', first.id]);

  const report = JSON.parse((await w.orca(['usage', '--json'])).stdout);
  const hits = w.simulator.requests.reduce((sum, { usage }) => sum + (usage?.prompt_cache_hit_tokens ?? 0), 0);
  expect(report.total).toMatchObject({ steps: 5, calls: 2, repaired_calls: 1, cache_hit_tokens: hits });
  expect(report.total.cost_usd).toBeCloseTo(first.outcome.cost_usd + second.outcome.cost_usd, 10);
  expect(report.by_model).toMatchObject({ 'deepseek-flash': { steps: 4 }, 'deepseek-v4-pro': { steps: 1 } });
  expect(report.by_project).toMatchObject({ [w.cwd]: { steps: 4 }, [`${w.cwd}/other`]: { steps: 1 } });
  expect(report.repairs).toEqual({ 'key-alias': 1 });

  appendFileSync(w.journal(second.id), 'damage\n');
  const { stdout, stderr } = await w.orca(['usage', '--days', '2']);
  expect(stdout).toMatch(/ 5 .* total\n/);
  expect(stderr).toContain('is damaged at line');

  expect((await w.orca(['rm', first.id, second.id, '--force'])).code).toBe(0);
  const after = JSON.parse((await w.orca(['usage', '--json', '--days', '2'])).stdout);
  const rounded = (value: object) =>
    JSON.parse(JSON.stringify(value, (key, each) => (key === 'cost_usd' ? each.toFixed(10) : each)));
  expect(rounded(after)).toEqual(rounded(report));
});
