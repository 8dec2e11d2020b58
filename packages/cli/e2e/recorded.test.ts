import { expect, it } from 'vitest';
import { harborSettings, recorded } from '../bench/recorded/recorded.ts';
import { bash, call, world, write } from './harness.ts';
import { DONE } from './requests.ts';

const HARBOR = harborSettings(`${import.meta.dirname}/../../..`);

type Step = [command: string, returncode?: number];

/** A run as mini-swe-agent records it. */
function miniSwe(reward: number, ...steps: Step[]): string {
  const played = [...steps, ['echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT']].map(([keystrokes, returncode = 0]) => ({
    tool_calls: [{ arguments: { keystrokes } }],
    observation: { results: [{ content: JSON.stringify({ returncode, output: '' }) }] },
  }));
  return JSON.stringify({ reward, trajectory: { steps: [{ message: 'Mend it.' }, ...played] } });
}

const row = (report: string, label: string) => report.match(new RegExp(`^${label} {2,}(.*)`, 'm'))?.[1]?.split(/ {2,}/);

it('counts what the rules would have done to recorded runs, and runs none of their commands', async () => {
  const w = await world([]);
  w.put('runs/kills.json', miniSwe(1, [`touch ${w.cwd}/ran`], ['pkill -f no-such-program']));
  w.put('runs/scratch.json', miniSwe(1, ['echo > test_a.py; python test_a.py', 1], ['ls']));
  w.put('runs/fails.json', miniSwe(0, ['pytest', 1], ['ls']));
  w.put('runs/settings.json', '{}');
  const folder = `${w.cwd}/runs`;

  const report = await recorded(folder, HARBOR, true);
  expect(row(report, 'Runs')).toEqual(['2', '1']);
  expect(row(report, 'Refused, or ended in failure')).toEqual(['0 (0.0%)', '1 (100.0%)']);
  expect(report).toMatch(/^fails.json \(unsolved\)\n.*challenged.*\n.*verification_failed.*`pytest`/);
  const withoutRule = await recorded(folder, { ...HARBOR, config: '' });
  expect(row(withoutRule, 'Refused a call')).toEqual(['1 (50.0%)', '0 (0.0%)']);
  expect(w.exists('ran')).toBe(false);

  w.put('runs/torn.json', '{"trajectory":');
  await expect(recorded(folder, HARBOR)).rejects.toThrow('torn.json is not a recording');
});

it("gives Orca's own exports the outcomes that they had", async () => {
  const edit = [call('read_file', { path: 'a.txt' }), write('b.txt', 'b')];
  const script = [
    ...edit,
    bash('sh check.sh | tail'),
    DONE,
    DONE,
    write('test_a.sh', 'exit 1'),
    bash('sh test_a.sh'),
    bash('ls'),
    DONE,
  ];
  const w = await world(script, { files: { 'a.txt': 'a', 'check.sh': 'exit 1' }, appendOnly: false });
  for (const [reward, status] of ['verification_failed', 'success'].entries()) {
    const { id, outcome } = await w.exec(['--mode', 'full-auto', 'go']);
    expect(outcome.status).toBe(status);
    w.put(`../trials/${id}/agent/trajectory.json`, (await w.orca(['export', id, '--format', 'atif'])).stdout);
    w.put(`../trials/${id}/verifier/reward.txt`, `${reward}\n`);
  }
  const report = await recorded(`${w.cwd}/../trials`, HARBOR);
  expect(row(report, 'Ended in failure')).toEqual(['0 (0.0%)', '1 (100.0%)']);
  expect(row(report, 'Ended in success')).toEqual(['1 (100.0%)', '0 (0.0%)']);
});
