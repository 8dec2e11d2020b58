// npm run soak -- [--sessions N] [--kills N] [--cuts N] [--seed N]
// The seed fixes the stream of choices. Which session meets which choice still depends on timing.
import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startSimulator } from '@orca/probes/simulator';
import type { Summary } from '@orca/protocol';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { processesIn } from '../bench/processes.ts';
import { auditFollower, auditJournal, auditMarks, openFiles, readJournals } from './audit.ts';
import { failBatchCalls } from './batch-faults.ts';
import { retainedKilobytes, startMeasurable } from './heap.ts';
import { interruptWork } from './interrupt.ts';
import { interruptMerge } from './interrupt-merge.ts';
import { erraticModel, pick, type Random } from './model.ts';

const PATIENCE_SECONDS = 240;
/** Code that a wave is the first to load takes up to 2.5 MB. Fifty sessions that were never let go take 10. */
const GROWTH_KILOBYTES = 5 * 1024;

const { values } = parseArgs({
  options: {
    sessions: { type: 'string', default: '200' },
    kills: { type: 'string', default: '6' },
    cuts: { type: 'string', default: '1' },
    seed: { type: 'string', default: '1' },
  },
});

function seeded(seed: number): Random {
  const generator = xoroshiro128plus(seed);
  return () => uniformFloat64(generator);
}

const random = seeded(Number(values.seed));
const heard = new Set<string>();
const simulator = await startSimulator({
  script: erraticModel(seeded(-Number(values.seed)), heard),
  keepRequests: false,
});
const root = mkdtempSync(join(tmpdir(), 'orca-soak-'));
const [cwd, home] = [join(root, 'project'), join(root, 'home')];
const env = { PATH: process.env.PATH, HOME: root, ORCA_HOME: home, ORCA_API_KEY: 'soak', ORCA_BASE_URL: simulator.url };
const acknowledged: string[] = [];
const followers: Promise<{ id: string; stdout: string }>[] = [];
const problems: string[] = [];

function orca(args: string[], timeout = 0): Promise<{ ok: boolean; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const options = { cwd, env, timeout, killSignal: 'SIGKILL', maxBuffer: 1 << 28 } as const;
    execFile(process.execPath, [process.env.ORCA_BIN as string, ...args], options, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr }),
    );
  });
}

async function daemon(): Promise<{ pid: number | null; loaded: number }> {
  return JSON.parse((await orca(['daemon', 'status', '--json'])).stdout);
}

async function meddle(id: string, text: string): Promise<void> {
  const action = pick(random, ['send', 'send', 'cancel', 'resume', 'approve', 'follow']);
  if (action === 'follow')
    followers.push(
      orca(['logs', id, '--follow', '--json'], 300 + Math.floor(random() * 3000)).then(({ stdout }) => ({
        id,
        stdout,
      })),
    );
  else if (action !== 'send') await orca([action, id]);
  else if ((await orca(['send', id, text])).ok) acknowledged.push(text);
}

/** Answers every question, and resumes each session that has not yet passed on all that it was told. */
async function drain(): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_SECONDS * 1000; Date.now() < deadline; ) {
    await orca(['wait', '--timeout', '20']);
    const sessions = JSON.parse((await orca(['ps', '--json'])).stdout) as Summary[];
    const unheard = new Set(acknowledged.filter((text) => !heard.has(text)).map((text) => text.split(' ')[1]));
    const open = sessions.filter(
      ({ id, title, state }) => !/^(idle|blocked)$/.test(state) || unheard.has(id) || unheard.has(title.split(' ')[1]),
    );
    if (open.length === 0) return;
    for (const { id, approval, parent_id } of open)
      if (!parent_id) await orca([approval ? pick(random, ['approve', 'deny']) : 'resume', id]);
  }
  problems.push(`Sessions were still at work after ${PATIENCE_SECONDS} s.`);
}

async function wave(name: string, size: number, kills: number): Promise<void> {
  console.error(`Wave ${name}: ${size} sessions, ${kills} kills`);
  const prompts = Array.from({ length: size }, (_, at) => `Task ${name}${at}`);
  const { ok, stdout, stderr } = await orca(['spawn', '--max-steps', '12', ...prompts]);
  if (!ok) throw new Error(stderr);
  acknowledged.push(...prompts);
  const ids = stdout.trim().split('\n');
  const killAt = new Set(Array.from({ length: kills }, (_, at) => Math.floor(((at + random()) * size) / kills)));
  for (let round = 0; round < size; round++) {
    const { pid } = killAt.has(round) ? await daemon() : { pid: null };
    const pair = [pick(random, ids), pick(random, ids)].map((id, at) => meddle(id, `Steer ${id} ${round}.${at}`));
    // Timed to land while those commands are under way.
    if (pid) await sleep(random() * 300).then(() => process.kill(pid, 'SIGKILL'));
    await Promise.all(pair);
  }
  await drain();
}

interface Level {
  kilobytes: number;
  files: number;
}

async function replaceDaemon(): Promise<number> {
  await orca(['daemon', 'stop', '--force']);
  const pid = startMeasurable(home, root, env);
  for (const deadline = Date.now() + 60_000; (await daemon()).pid !== pid; )
    if (Date.now() > deadline) throw new Error(`The daemon did not start. Its log is in ${home}.`);
  return pid;
}

/** Waits until sessions are unloaded, and idle connections have closed to leave at most `files` descriptors. */
async function level(pid: number, files: number): Promise<Level> {
  const deadline = Date.now() + 60_000;
  while (((await daemon()).loaded > 0 || openFiles(pid) > files) && Date.now() < deadline) await sleep(1000);
  return { files: openFiles(pid), kilobytes: await retainedKilobytes(pid, root) };
}

mkdirSync(cwd);
writeFileSync(join(cwd, 'README.md'), 'A project.\n');
for (const args of ['init -q', 'add .', '-c user.name=Soak -c user.email=soak@example.invalid commit -qm Start'])
  execFileSync('git', args.split(' '), { cwd, env });

try {
  const quarter = Math.ceil(Number(values.sessions) / 4);
  await wave('a', Number(values.sessions) - 2 * quarter, Number(values.kills));
  // One daemon serves both of the last waves: the first warms it up, and the second must leave it as it was.
  const pid = await replaceDaemon();
  await wave('b', quarter, 0);
  const before = await level(pid, 39);
  await wave('c', quarter, 0);
  const after = await level(pid, before.files + 2);
  if (after.files > before.files + 2 || after.kilobytes > before.kilobytes + GROWTH_KILOBYTES)
    problems.push('Memory or file descriptors did not return to their level.');

  const shown = await Promise.all(followers);
  const journals = await readJournals(home, async (id) => (await orca(['logs', id, '--json'])).stdout);
  const marks = auditMarks(home);
  problems.push(
    ...processesIn(root)
      .filter((each) => each !== pid)
      .map((each) => `Process ${each} is left.`),
    ...[...journals].flatMap(([id, events]) => auditJournal(id, events)),
    ...acknowledged.filter((text) => !heard.has(text)).map((text) => `The model never got "${text}".`),
    ...marks.problems,
    ...simulator.rejections.map(({ error }) => `A request was rejected: ${error}`),
    ...shown.flatMap(({ id, stdout }) => auditFollower(id, stdout, journals.get(id) ?? [])),
    ...readFileSync(join(home, 'runtime/daemon/log'), 'utf8')
      .split('\n')
      .filter((line) => line && !/^Daemon \d+, build /.test(line))
      .map((line) => `The daemon logged: ${line}`),
  );

  const outcomes: Record<string, number> = {};
  for (const { type, payload } of [...journals.values()].flat())
    if (type === 'session.completed') outcomes[payload.status] = (outcomes[payload.status] ?? 0) + 1;
  console.log({
    sessions: journals.size,
    prompts: acknowledged.length,
    commands: marks.commands,
    clients: shown.length,
    outcomes,
    before,
    after,
  });
} finally {
  await orca(['daemon', 'stop', '--force']);
  await simulator.close();
}

problems.push(...(await interruptWork(random, Number(values.cuts))));
problems.push(...(await interruptMerge(Number(values.seed), Number(values.cuts))).problems);
problems.push(...(await failBatchCalls(random, Number(values.cuts))));

if (problems.length === 0) rmSync(root, { recursive: true });
console.log(problems.length ? `${problems.join('\n')}\nThe journals are in ${home}.` : 'The soak is clean.');
process.exitCode = problems.length ? 1 : 0;
