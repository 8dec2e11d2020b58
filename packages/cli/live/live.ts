// The probes and some small tasks, through the built CLI, against a real endpoint. It spends money, so it asks first.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { answerProbes, estimateProbeCost, type Finding, type ScriptedReply, startSimulator } from '@orca/probes';
import { endpointOf, loadSettings, priceTable } from '@orca/runtime';
import { formatCost, type OrcaEvent, TOOLSETS } from '@orca/protocol';
import { messageOf, OrcaError } from '@orca/base';
import { stringify } from 'smol-toml';
import manifest from '../../../package.json' with { type: 'json' };
import { playTeam, type TeamScript } from '../src/demo/team.ts';
import { ask, canAsk, notify } from '../src/output/terminal.ts';
import { problemWith, type Run, report, titleOf, type Trial } from './report.ts';
import { inShell, TASKS } from './tasks.ts';

const TURN_USD = 0.04;
const TURN_STEPS = 25;
const WINDOW = 48_000;
const PROBE_RUNS = 3;
const OPTIONS = {
  profile: { type: 'string' },
  model: { type: 'string' },
  report: { type: 'string', default: join(tmpdir(), `orca-live-${Date.now()}.md`) },
  toolset: { type: 'string', default: 'standard' },
  yes: { type: 'boolean' },
  simulator: { type: 'boolean' },
} as const;

type Settings = Awaited<ReturnType<typeof loadSettings>>['settings'];

interface Where {
  cwd: string;
  home: string;
}

const root = realpathSync(mkdtempSync(join(tmpdir(), 'orca-live-')));
let rehearsal: ScriptedReply[] | undefined;
let members: TeamScript = {};

/** Each task with each of the toolsets in a list such as `standard,shell`. */
function trialsOf(list: string): Trial[] {
  const toolsets = [...new Set(list.split(','))].map((name) => {
    const toolset = TOOLSETS.find((each) => each === name.trim().toLowerCase());
    if (!toolset) throw new OrcaError(`--toolset takes ${TOOLSETS.join(', ')}, or both with a comma between.`);
    return toolset;
  });
  return TASKS.flatMap((task) =>
    toolsets.filter((toolset) => toolset === 'standard' || !task.standardOnly).map((toolset) => ({ task, toolset })),
  );
}

/** A turn stops at its cap, but a step that is under way and the closing report may pass it, as may a teammate's. */
function mostCost(settings: Settings, trials: Trial[]): number | null {
  const { model } = settings;
  const prices = priceTable(settings);
  const probes = estimateProbeCost([], { model, prices, runs: PROBE_RUNS });
  const rates = prices[model]?.peak;
  if (probes === null || !rates) return null;
  const step = (WINDOW * rates.cache_miss + (WINDOW / 8) * rates.output) / 1e6;
  const teammates = trials.filter(({ task }) => task.members).length;
  return probes + trials.flatMap(({ task }) => task.turns).length * (TURN_USD + 2 * step) + teammates * 2 * step;
}

/** A folder and a home of its own, with the user's endpoint and none of their rules, servers or sessions. */
function place(name: string, settings: Settings, context_window = WINDOW): Where {
  const [cwd, home] = [join(root, name, 'project'), join(root, name, 'home')];
  for (const folder of [cwd, home]) mkdirSync(folder, { recursive: true });
  const { base_url, model, extra_body, prices, api_key } = settings;
  const live = { base_url, model, extra_body, context_window, api_key_env: api_key && 'ORCA_LIVE_KEY' };
  const budget = { max_cost_usd: TURN_USD, max_steps: TURN_STEPS, max_wall_time_secs: 600 };
  writeFileSync(
    join(home, 'config.toml'),
    stringify({ profile: 'live', web_tools: 'off', budget, prices, profiles: { live } }),
  );
  return { cwd, home };
}

async function orca(args: string[], { cwd, home }: Where, key?: string): Promise<[string, string, number | null]> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(ORCA|DEEPSEEK)_/.test(name));
  const env = { ...Object.fromEntries(inherited), ORCA_HOME: home, ORCA_LIVE_KEY: key };
  const child = spawn(process.execPath, [process.env.ORCA_BIN ?? '', ...args], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return [stdout, stderr, child.exitCode];
}

function parseEvents(jsonl: string): OrcaEvent[] {
  return jsonl.split('\n').flatMap((line) => (line ? [JSON.parse(line) as OrcaEvent] : []));
}

/** Returns what went wrong, if anything did. */
async function runBatch(args: string[], where: Where, key?: string): Promise<string | undefined> {
  const git = (...words: string[]): Buffer => execFileSync('git', words, { cwd: where.cwd });
  git('init', '-q');
  const config = { 'user.name': 'Live check', 'user.email': 'live@example.invalid', 'commit.gpgsign': 'false' };
  for (const pair of Object.entries(config)) git('config', ...pair);
  git('add', '.');
  git('commit', '-qm', 'Start', '--no-verify');
  // The daemon would outlive Ctrl-C, and go on spending.
  const stop = (): Buffer =>
    execFileSync(process.execPath, [process.env.ORCA_BIN ?? '', 'daemon', 'stop', '--force'], {
      env: { ...process.env, ORCA_HOME: where.home },
      stdio: 'pipe',
    });
  process.prependOnceListener('exit', stop);
  const batch = ['batch', ...args, '--max-batch-cost-usd', `${TURN_USD}`];
  for (const command of [batch, ['wait', 'last'], ['merge', 'last']]) {
    const [stdout, stderr, code] = await orca(command, where, key);
    if (code !== 0) return `orca ${command[0]} exited with ${code}. ${stdout} ${stderr}`;
  }
  return undefined;
}

async function runTask({ task, toolset }: Trial, settings: Settings): Promise<Run> {
  const where = place(`${task.name}-${toolset}`, settings, task.contextWindow);
  for (const [path, content] of Object.entries(task.files)) {
    mkdirSync(dirname(join(where.cwd, path)), { recursive: true });
    writeFileSync(join(where.cwd, path), content);
  }
  rehearsal = toolset === 'shell' ? task.rehearsal.map(inShell) : [...task.rehearsal];
  members = task.members ?? {};
  const run: Run = { task, toolset, events: [], outcomes: [], stderr: '' };
  for (const turn of task.turns.map((words) => ['--toolset', toolset, ...words])) {
    if (task.batch) run.unmerged = await runBatch(turn, where, settings.api_key);
    else run.stderr += (await orca(['exec', ...turn], where, settings.api_key))[1];
  }
  const sessions = join(where.home, 'runtime', 'sessions');
  for (const id of existsSync(sessions) ? readdirSync(sessions) : []) {
    const events = parseEvents(readFileSync(join(sessions, id, 'journal.jsonl'), 'utf8'));
    run.events.push(...events);
    if (events.some(({ type, payload }) => type === 'session.started' && payload.parent_id)) continue;
    run.outcomes.push(...events.flatMap(({ type, payload }) => (type === 'session.completed' ? [payload] : [])));
  }
  notify(`${titleOf(run)}: ${problemWith(run) ?? 'pass'}`);
  return run;
}

async function check(settings: Settings, trials: Trial[], path: string, yes: boolean | undefined): Promise<number> {
  const { model, base_url, api_key, keys } = settings;
  const host = new URL(base_url).host;
  endpointOf(settings, process.env);
  const [checks] = await orca(['doctor', '--json'], place('doctor', settings), api_key);
  for (const { name, status, detail } of JSON.parse(checks) as Record<string, string>[]) {
    if (status === 'failed' || (name === 'sandbox' && status !== 'ok')) throw new OrcaError(`${name}: ${detail}`);
  }
  const cost = mostCost(settings, trials);
  const price =
    cost === null ? `an unknown amount, in at most ${TURN_STEPS} steps a turn` : `at most about ${formatCost(cost)}`;
  notify(`The probes and ${trials.length} tasks on ${model} at ${host} cost ${price}.`);
  if (!yes && !(canAsk() && /^y(es)?$/i.test((await ask('Go on? [y/N] ')) ?? ''))) {
    throw new OrcaError('Nothing was spent. Pass --yes to run without this question.');
  }

  const [found] = await orca(
    ['probe', '--yes', '--json', '--runs', `${PROBE_RUNS}`],
    place('probes', settings),
    api_key,
  );
  const runs: Run[] = [];
  for (const trial of trials) runs.push(await runTask(trial, settings));
  const setup = `Orca ${manifest.version}, Node ${process.versions.node} on ${process.platform}; ${model} at ${host}.`;
  const written = report(setup, JSON.parse(found) as Finding[], runs)
    .replaceAll(root, '$LIVE')
    .replaceAll(`${homedir()}/`, '~/');
  writeFileSync(
    path,
    (keys?.apiKeys ?? []).reduce((rest, key) => (key.length < 8 ? rest : rest.replaceAll(key, '[key]')), written),
  );
  notify(`The report is in ${path}.`);
  return runs.some(problemWith) ? 1 : 0;
}

async function main(): Promise<number> {
  const { profile, model, report: path, yes, simulator, toolset } = parseArgs({ options: OPTIONS }).values;
  const trials = trialsOf(toolset);
  if (!simulator) {
    const { settings } = await loadSettings({ cwd: root, env: process.env, flags: { profile, model } });
    return check(settings, trials, path, yes);
  }
  const server = await startSimulator({
    script(request) {
      if (!rehearsal) return answerProbes(request);
      const asked = JSON.stringify(request.body.messages.at(-1));
      const isAside = /your summary|turn is ending/.test(asked);
      return (isAside ? undefined : (rehearsal.shift() ?? playTeam(members, request))) ?? { text: 'That is all.' };
    },
  });
  const env = { ORCA_HOME: root, ORCA_API_KEY: 'sk-simulated-0123456789', ORCA_BASE_URL: server.url };
  return check((await loadSettings({ cwd: root, env, flags: {} })).settings, trials, path, true).finally(() =>
    server.close(),
  );
}

process.once('exit', () => rmSync(root, { recursive: true, force: true }));
process.once('SIGINT', () => process.exit(130));
process.exitCode = await main().catch((error: unknown) => {
  notify(messageOf(error), 'red');
  return 1;
});
