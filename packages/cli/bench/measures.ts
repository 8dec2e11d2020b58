import { cpSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Agent, orca, orcaCommand } from './agents.ts';
import { type Exchange, type Rig, withRig } from './rig.ts';

export type Figures = Record<string, number>;

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function expectFinished(rig: Rig, sessions: number): void {
  if (rig.finished !== sessions) throw new Error(`${rig.finished} of ${sessions} sessions finished their reads.`);
}

/** The gap from the end of one reply to the end of the next request, over the 20 steps before `step`. */
function harnessMs(exchanges: Exchange[], step: number): number {
  return median(
    exchanges
      .slice(step - 19, step + 1)
      .map((next, at) => next.receivedAt - (exchanges[step - 20 + at]?.answeredAt ?? 0)),
  );
}

async function toFirstRequest(rig: Rig, command: string[]): Promise<number> {
  rig.exchanges.length = 0;
  const start = performance.now();
  await rig.run(command);
  return (rig.exchanges[0]?.receivedAt ?? Number.NaN) - start;
}

export async function withPeakMemory(
  rig: Rig,
  work: () => Promise<unknown>,
): Promise<{ seconds: number; megabytes: number }> {
  let megabytes = 0;
  const sampler = setInterval(() => (megabytes = Math.max(megabytes, rig.memory())), 250);
  const ms = await timed(work).finally(() => clearInterval(sampler));
  return { seconds: ms / 1000, megabytes };
}

/** From a stopped daemon to the last outcome. */
async function spawnAndWait(rig: Rig, sessions: number): Promise<void> {
  const ids = await rig.run(
    orcaCommand('spawn', ...Array.from({ length: sessions }, (_, at) => `Read the files, ${at}`)),
  );
  await rig.run(orcaCommand('wait', ...ids.trim().split('\n')));
}

function stopDaemon(rig: Rig): Promise<string> {
  return rig.run(orcaCommand('daemon', 'stop', '--force'));
}

export function launch(agent: Agent): Promise<Figures> {
  return withRig(agent, { reads: 0 }, async (rig) => {
    const times: number[] = [];
    for (let run = 0; run < 8; run++) times.push(await toFirstRequest(rig, agent.command('Hello')));
    // The first run fills whatever caches an agent keeps.
    return {
      'Launch to first request, ms': median(times.slice(1)),
      'System prompt and tools, KB': rig.prefixBytes / 1000,
    };
  });
}

export function steps(agent: Agent): Promise<Figures> {
  return withRig(agent, { reads: 200 }, async (rig) => {
    await rig.run(agent.command('Read the files'));
    expectFinished(rig, 1);
    return { 'Harness time at step 200, ms': harnessMs(rig.exchanges, 200) };
  });
}

export function parallel(agent: Agent): Promise<Figures> {
  return withRig(agent, { reads: 10, delayMs: 200 }, async (rig) => {
    const each = (): Promise<unknown> =>
      Promise.all(Array.from({ length: 20 }, (_, at) => rig.run(agent.command(`Read the files, ${at}`))));
    const { seconds, megabytes } = await withPeakMemory(rig, agent === orca ? () => spawnAndWait(rig, 20) : each);
    if (agent === orca) await stopDaemon(rig);
    expectFinished(rig, 20);
    return { '20 sessions, s': seconds, '20 sessions, MB': megabytes };
  });
}

/** The window is widened so that no compaction shortens the request. */
export function long(): Promise<Figures> {
  const contextWindow = 8_000_000;
  return withRig(orca, { reads: 2000, contextWindow }, async (rig) => {
    const config = join(rig.home, '.orca/config.toml');
    writeFileSync(config, `context_window = ${contextWindow}\n${readFileSync(config, 'utf8')}`);
    await rig.run(orca.command('Read the files'));
    expectFinished(rig, 1);
    const { exchanges } = rig;
    return {
      'Harness time at step 2,000, ms': harnessMs(exchanges, 2000),
      'Growth from step 200: time': harnessMs(exchanges, 2000) / harnessMs(exchanges, 200),
      'Growth from step 200: request size': (exchanges[2000]?.bytes ?? 0) / (exchanges[200]?.bytes ?? 0),
    };
  });
}

export function thousand(): Promise<Figures> {
  return withRig(orca, { reads: 4, delayMs: 2000 }, async (rig) => {
    const listings: number[] = [];
    let running = true;
    const work = withPeakMemory(rig, () => spawnAndWait(rig, 1000)).finally(() => (running = false));
    for (await sleep(2000); running; await sleep(2000)) listings.push(await timed(() => rig.run(orcaCommand('ps'))));
    const { seconds, megabytes } = await work.finally(() => stopDaemon(rig));
    expectFinished(rig, 1000);
    return {
      '1,000 sessions (model: 10 s), s': seconds,
      '1,000 sessions, MB': megabytes,
      'Slowest ps meanwhile, ms': Math.max(...listings),
    };
  });
}

export function stored(): Promise<Figures> {
  return withRig(orca, { reads: 10 }, async (rig) => {
    const [first = '{}'] = (await rig.run(orcaCommand('exec', 'Read the files', '--output-format', 'jsonl'))).split(
      '\n',
    );
    const id = JSON.parse(first).session_id as string;
    const folder = (name: string): string => join(rig.home, '.orca/runtime/sessions', name);
    const summary = readFileSync(join(folder(id), 'summary.json'), 'utf8');
    for (let at = 1; at < 10_000; at++) {
      const copy = at.toString(16).padStart(10, '0');
      cpSync(folder(id), folder(copy), { recursive: true });
      writeFileSync(join(folder(copy), 'summary.json'), summary.replaceAll(id, copy));
    }
    const times: number[] = [];
    for (let run = 0; run < 5; run++) times.push(await timed(() => rig.run(orcaCommand('ps'))));
    const listed = (JSON.parse(await rig.run(orcaCommand('ps', '--json'))) as unknown[]).length;
    if (listed !== 10_000) throw new Error(`ps listed ${listed} sessions.`);
    return { 'ps with 10,000 stored sessions, ms': median(times) };
  });
}

/** The journal is a real 50-step turn, repeated with a compaction after each. */
export function resume(): Promise<Figures> {
  return withRig(orca, { reads: 50 }, async (rig) => {
    const lines = (await rig.run(orcaCommand('exec', 'Read the files', '--output-format', 'jsonl'))).trim().split('\n');
    const [header, ...turn] = lines.map((line) => JSON.parse(line)).filter(({ type }) => !type.endsWith('.delta'));
    const summary = { text: '<summary>Read.</summary>', keep_from: 1000 };
    const compaction = {
      ...header,
      type: 'compaction.completed',
      payload: { method: 'summary', before_tokens: 0, after_tokens: 0, trimmed: [], summary },
    };
    const rounds = Math.ceil(50e6 / JSON.stringify(turn).length);
    const records = [header, ...Array.from({ length: rounds }, () => [compaction, ...turn]).flat()];
    const path = join(rig.home, '.orca/runtime/sessions', header.session_id, 'journal.jsonl');
    writeFileSync(path, records.map((record, at) => `${JSON.stringify({ ...record, seq: at + 1 })}\n`).join(''));
    const megabytes = statSync(path).size / 1e6;
    const times: number[] = [];
    for (let run = 0; run < 3; run++)
      times.push(await toFirstRequest(rig, orcaCommand('exec', '--resume', header.session_id, 'More')));
    return { 'Resume to first request, ms': median(times), 'Size of that journal, MB': megabytes };
  });
}
