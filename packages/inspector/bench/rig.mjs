// What the inspector's benchmarks share. Each opens real work, which the built CLI did against the simulator.
// With --keep, that is made once and reused.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';

const BIN = process.env.ORCA_BIN ?? resolve(import.meta.dirname, '../../../bin/orca.js');

/** A process's CPU time, on Linux. A busy machine disturbs it less than it does the clock. */
function cpuOf(pid) {
  if (process.platform !== 'linux') return Number.NaN;
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11);
  return (Number(user) + Number(system)) * 10;
}

/** `defaults` are those of its own flags. */
export function benchmark(defaults) {
  const flags = Object.entries({ runs: '5', keep: '', ...defaults });
  const { values } = parseArgs({
    options: Object.fromEntries(flags.map(([name, value]) => [name, { type: 'string', default: value }])),
  });
  const root = resolve(values.keep || mkdtempSync(join(tmpdir(), 'orca-bench-')));
  if (!values.keep) process.once('exit', () => rmSync(root, { recursive: true, force: true }));
  const [home, cwd] = [join(root, 'home'), join(root, 'project')];
  for (const folder of [home, cwd]) mkdirSync(folder, { recursive: true });
  const env = { PATH: process.env.PATH, HOME: root, ORCA_HOME: home };
  const orca = (args, more = {}, output = 'ignore') =>
    spawn(process.execPath, [BIN, ...args], { cwd, env: { ...env, ...more }, stdio: ['ignore', output, 'ignore'] });

  /** Runs each of `commands` in turn, with `script` as the model. */
  async function simulate(script, commands) {
    const outfile = join(root, 'simulator.mjs');
    const stdin = { contents: "export * from '@orca/probes/simulator'", resolveDir: import.meta.dirname };
    await build({ stdin, outfile, bundle: true, format: 'esm', platform: 'node' });
    const simulator = await (await import(outfile)).startSimulator({ script, keepRequests: false, appendOnly: false });
    try {
      for (const args of commands) {
        const [code] = await once(orca(args, { ORCA_API_KEY: 'bench', ORCA_BASE_URL: simulator.url }), 'exit');
        if (code !== 0) throw new Error(`orca ${args[0]} ended with ${code}.`);
      }
    } finally {
      await once(orca(['daemon', 'stop', '--force']), 'exit');
      await simulator.close();
    }
  }

  /** Each run has a new server and a new page, so nothing is cached but the files themselves. */
  async function run(browser, id, measure) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
    const pageCpu = async () =>
      (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration').value * 1000;
    const shown = (selector) => document.querySelector(selector) && performance.now();
    const timeOf = async (selector) => (await page.waitForFunction(shown, selector)).jsonValue();
    const launched = performance.now();
    const server = orca(['inspect', id, '--no-open'], {}, 'pipe');
    try {
      const [url] = await once(server.stdout, 'data');
      const command_ms = performance.now() - launched;
      const started = cpuOf(server.pid);
      const cpu = async () => (await pageCpu()) + cpuOf(server.pid) - started;
      await page.goto(String(url).trim(), { waitUntil: 'commit' });
      const figures = { command_ms, ...(await measure({ page, timeOf, cpu, pageCpu })) };
      return {
        ...Object.fromEntries(Object.entries(figures).map(([name, ms]) => [name, Math.round(ms)])),
        load: +loadavg()[0].toFixed(1),
      };
    } finally {
      await page.close();
      server.kill();
    }
  }

  /** Prints what `measure` finds on the page of `id`, for each run. */
  async function report(id, measure) {
    const browser = await chromium.launch({
      executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
      args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    });
    try {
      const runs = [];
      while (runs.length < Number(values.runs)) runs.push(await run(browser, id, measure));
      console.table(runs);
    } finally {
      await browser.close();
    }
  }

  return { values, home, cwd, simulate, report };
}
