// How fast a long session opens and scrubs: node packages/inspector/bench/open.mjs [--steps N] [--runs N] [--keep DIR]
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { benchmark } from './rig.mjs';

const { values, home, cwd, simulate, report } = benchmark({ steps: '10000' });

async function record(steps) {
  writeFileSync(join(cwd, 'book.txt'), 'the quick brown fox jumps over the lazy dog\n'.repeat(steps + 25));
  writeFileSync(join(home, 'config.toml'), 'context_window = 100000');
  let step = 0;
  const script = ({ body }) => {
    if (++step >= steps) return { text: 'Done.' };
    if (JSON.stringify(body.messages.at(-1)).includes('replaced by your summary')) return { text: 'Read some pages.' };
    const calls = [{ name: 'read_file', arguments: { path: 'book.txt', offset: step, limit: 25 } }];
    return { reasoning: `Page ${step} is next.`, calls };
  };
  await simulate(script, [['exec', '--max-steps', `${steps * 2}`, '--max-cost-usd', '1000', 'Read the book']]);
}

/** Runs in the page: moves the scrubber on every frame, across the whole session. */
async function scrub() {
  const input = document.querySelector('input[type=range]');
  const frames = [];
  let before = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < 300; frame++) {
    input.value = Math.floor((input.max * frame) / 300);
    input.dispatchEvent(new Event('input', { bubbles: true }));
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - before);
    before = now;
  }
  return frames.sort((a, b) => a - b);
}

const sessions = join(home, 'runtime', 'sessions');
if (!existsSync(sessions)) await record(Number(values.steps));
const [id] = readdirSync(sessions);
const journal = readFileSync(join(sessions, id, 'journal.jsonl'), 'latin1');
const count = (pattern) => journal.match(pattern).length;
console.log(
  `${count(/"type":"step\.completed"/g)} steps, ${count(/\n/g)} records, ${Math.round(journal.length / 1e6)} MB`,
);
await report(id, async ({ page, timeOf, cpu, pageCpu }) => {
  const open_ms = await timeOf('.details[aria-busy=false]');
  const [opened, open_cpu_ms] = [await pageCpu(), await cpu()];
  const frames = await page.evaluate(scrub);
  const frame_cpu_ms = ((await pageCpu()) - opened) / frames.length;
  await timeOf('.details[aria-busy=false]');
  const asked = await page.evaluate(() => {
    document.querySelector('.tabs button:last-child').click();
    return performance.now();
  });
  const request_ms = (await timeOf('.details details')) - asked;
  return { open_ms, open_cpu_ms, frame_p50_ms: frames[150], frame_p95_ms: frames[285], frame_cpu_ms, request_ms };
});
