// How fast a large batch opens: node packages/inspector/bench/batch.mjs [--tasks N] [--runs N] [--keep DIR]
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { benchmark } from './rig.mjs';

const { values, home, cwd, simulate, report } = benchmark({ tasks: '1000' });

/** Four tasks in five are after an earlier one, so the graph has arrows to route. */
async function record(tasks) {
  const sections = Array.from({ length: tasks }, (_, at) => {
    const after = at > 40 && at % 5 ? `after: task-${Math.floor(at / 3)}\n` : '';
    return `## task-${at}\n${after}Write file-${at}.txt.\n`;
  });
  writeFileSync(join(cwd, 'backlog.md'), sections.join('\n'));
  const git = (...words) => execFileSync('git', words, { cwd });
  git('init', '-q');
  git('config', 'user.name', 'Bench');
  git('config', 'user.email', 'bench@example.invalid');
  git('add', '.');
  git('commit', '-qm', 'Start');
  const script = ({ body: { messages } }) => {
    if (messages.some(({ role }) => role === 'tool')) return { text: 'Done.' };
    const [, path] = /Write (file-\d+\.txt)/.exec(JSON.stringify(messages));
    return { calls: [{ name: 'write_file', arguments: { path, content: `${path}\n` } }] };
  };
  const flags = ['--verifier', 'true', '--mode', 'full-auto', '--max-batch-cost-usd', '1000'];
  await simulate(script, [
    ['batch', 'backlog.md', ...flags],
    ['wait', 'last'],
  ]);
}

const batches = join(home, 'runtime', 'batches');
if (!existsSync(batches)) await record(Number(values.tasks));
await report(readdirSync(batches)[0], async ({ page, timeOf, cpu }) => {
  const open_ms = await timeOf('.task-table [data-task]');
  const open_cpu_ms = await cpu();
  const show = async (view, selector) => {
    const asked = await page.evaluate((name) => {
      document.querySelector(`[data-tab=${name}]`).click();
      return performance.now();
    }, view);
    return (await timeOf(selector)) - asked;
  };
  const timeline_ms = await show('Timeline', '.batch-timeline [data-task]');
  return { open_ms, open_cpu_ms, timeline_ms, graph_ms: await show('Graph', '.task-graph [data-task]') };
});
