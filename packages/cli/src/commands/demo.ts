import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { startSimulator } from '@orca/probes/simulator';
import { loadSettings } from '@orca/runtime';
import { type Environment } from '@orca/base';
import { describeBatchEvent, EXIT_CODES, type Flags, type Status, summarizeBatch } from '@orca/protocol';
import { Client } from '@orca/fleet/client';
import { BACKLOG, BACKLOG_FILES, BACKLOG_FLAGS } from '../demo/backlog.ts';
import { createShop, FIX_THE_TEST } from '../demo/shop.ts';
import { TEAM_ACT } from '../demo/team.ts';
import { playTour, TOUR } from '../demo/tour.ts';
import { batchReport } from '../output/batch-report.ts';
import { notify, print } from '../output/terminal.ts';
import { STOP_SIGNALS } from '../signals.ts';
import { exitCodeOf, hasScreen } from './attach.ts';
import { loadSession, runTurn } from './exec.ts';

export async function demo(): Promise<number> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'orca-demo-')));
  const simulator = await startSimulator({ script: (request) => playTour(request, hasScreen()) });
  try {
    const cwd = join(root, 'shop');
    createShop(cwd);
    createShop(mendedShop(cwd), { mended: true, more: BACKLOG_FILES });
    notify("The model's replies in this demo are scripted, and come from a local simulator.", 'bold');
    notify('The machine, the tools, the repository and its failing test are real.');
    // None of the user's own settings, keys or proxies take part.
    const env = {
      PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
      HOME: root,
      ORCA_HOME: join(root, 'home'),
      ORCA_API_KEY: 'demo',
      ORCA_PROFILE: undefined,
      ORCA_BASE_URL: simulator.url,
    };
    return await (hasScreen() ? onDashboard(cwd, env) : inPlainText(cwd, env));
  } finally {
    await simulator.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}

function mendedShop(cwd: string): string {
  return `${cwd}-checkout`;
}

async function inPlainText(cwd: string, env: Environment): Promise<number> {
  const { prompt, verifier } = FIX_THE_TEST;
  let status = await turnInPlainText(cwd, env, { prompt, flags: { verifier, mode: 'full-auto' } });
  // The shop's test now passes, so the team's work can be verified there.
  if (status === 'success') status = await turnInPlainText(cwd, env, TEAM_ACT);
  if (status === 'success') status = await batchInPlainText(mendedShop(cwd), env);
  notify('\nTo work with the real model, set DEEPSEEK_API_KEY and run `orca exec "your task"`.');
  return EXIT_CODES[status];
}

async function turnInPlainText(
  cwd: string,
  env: Environment,
  { prompt, flags }: { prompt: string; flags: Flags & { verifier: string } },
): Promise<Status> {
  notify(`\n$ orca exec "${prompt}" ${flags.team ? '--team ' : ''}--verifier "${flags.verifier}"`, 'dim');
  const session = await loadSession({ env, flags, attended: false }, undefined, { cwd, title: prompt });
  return (await runTurn(session, prompt, { outputFormat: 'text' })).status;
}

async function batchInPlainText(cwd: string, env: Environment): Promise<Status> {
  notify(`\n$ orca batch backlog.md --verifier "${BACKLOG_FLAGS.verifier}"`, 'dim');
  for (const { name, prompt } of BACKLOG.tasks) notify(`  ${name}: ${prompt}`);
  const client = new Client(env);
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) process.on(signal, () => stop.abort());
  try {
    const { id } = await client.batches.start(BACKLOG, { cwd, flags: BACKLOG_FLAGS });
    for await (const { state: snapshot, events } of client.batches.follow(id, stop.signal)) {
      for (const line of events.flatMap((event) => describeBatchEvent(event) ?? [])) notify(line, 'dim');
      if (!snapshot.outcome) continue;
      // The repository goes with the demo, so there is nothing to merge.
      print(process.stderr, [[''], ...batchReport({ ...summarizeBatch(snapshot), merged: true })]);
      // The held task is part of the show.
      return snapshot.outcome.status === 'approval_required' ? 'success' : snapshot.outcome.status;
    }
    return 'cancelled';
  } finally {
    await client.stopDaemon({ force: true }).finally(() => client.close());
  }
}

async function onDashboard(cwd: string, env: Environment): Promise<number> {
  const { runTui } = await import('@orca/tui');
  const { model, mode } = (await loadSettings({ cwd, env, flags: {} })).settings;
  const client = new Client(env);
  // No signal may end the process before the scratch daemon has been stopped.
  for (const signal of STOP_SIGNALS) process.on(signal, () => undefined);
  try {
    for (const { prompt, flags } of TOUR) await client.spawn(prompt, { cwd, flags });
    await client.spawn(TEAM_ACT.prompt, { cwd: mendedShop(cwd), flags: TEAM_ACT.flags });
    await client.batches.start(BACKLOG, { cwd: mendedShop(cwd), flags: BACKLOG_FLAGS });
    const banner = 'scripted demo';
    const parting = await runTui(client, {
      cwd,
      flags: {},
      model,
      mode,
      start: 'dashboard',
      allProjects: true,
      banner,
    });
    notify('To work with the real model, set DEEPSEEK_API_KEY and run `orca`.');
    return exitCodeOf(parting);
  } finally {
    await client.stopDaemon({ force: true }).finally(() => client.close());
  }
}
