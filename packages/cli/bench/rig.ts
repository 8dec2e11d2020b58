// A simulator, a scratch home and a folder of 2 KB files for one agent, with the clocks that the measures read.
import { spawn } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ScriptedReply, type SeenRequest, startSimulator } from '@orca/probes/simulator';
import type { Agent } from './agents.ts';
import { megabytesOf, processesIn } from './processes.ts';

/** Taken at the socket, so the simulator's own work is in no agent's time. */
export interface Exchange {
  receivedAt: number;
  answeredAt: number;
  bytes: number;
}

export interface Rig {
  home: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  exchanges: Exchange[];
  /** Sessions that got to the closing reply. */
  finished: number;
  prefixBytes: number;
  /** Resolves with its stdout, and throws if it fails. */
  run(command: string[]): Promise<string>;
  /** The proportional memory of every process with this home, in MB. */
  memory(): number;
}

interface Workload {
  reads: number;
  delayMs?: number;
  contextWindow?: number;
  /** Plays the model instead of the reads. */
  play?: (request: SeenRequest) => ScriptedReply;
  env?: NodeJS.ProcessEnv;
}

export async function withRig<Value>(
  agent: Agent,
  workload: Workload,
  use: (rig: Rig) => Promise<Value>,
): Promise<Value> {
  const { reads, delayMs, contextWindow } = workload;
  const root = mkdtempSync(join(tmpdir(), 'orca-bench-'));
  const [home, cwd] = [join(root, 'home'), join(root, 'work')];
  mkdirSync(cwd);
  for (let at = 0; at < reads; at++)
    writeFileSync(join(cwd, `${at}.txt`), `file ${at} `.padEnd(63, '.').concat('\n').repeat(32));

  function script({ body: { messages, tools } }: SeenRequest): ScriptedReply {
    const done = messages.filter(({ role }) => role === 'tool').length;
    if (!tools) return { text: 'A title' };
    rig.prefixBytes ||= Buffer.byteLength(JSON.stringify([messages[0], tools]));
    if (done < reads) return { delayMs, calls: [{ name: agent.readTool, arguments: { path: `${done}.txt` } }] };
    if (
      reads > 0 &&
      !JSON.stringify(messages.findLast(({ role }) => role === 'tool')).includes(`file ${reads - 1} ...`)
    )
      return { fault: { type: 'http', status: 400 } };
    rig.finished++;
    return { delayMs, text: 'All read.' };
  }

  function clock(message: unknown): void {
    const { request, response } = message as { request: IncomingMessage; response: ServerResponse };
    if (!request.url?.endsWith('/chat/completions')) return;
    const exchange = { receivedAt: 0, answeredAt: 0, bytes: Number(request.headers['content-length']) };
    rig.exchanges.push(exchange);
    request.prependOnceListener('end', () => (exchange.receivedAt = performance.now()));
    response.once('finish', () => (exchange.answeredAt = performance.now()));
  }

  const simulator = await startSimulator({ script: workload.play ?? script, contextWindow, keepRequests: false });
  const env = {
    ...workload.env,
    PATH: process.env.PATH,
    HOME: home,
    DEEPSEEK_API_KEY: 'bench',
    DO_NOT_TRACK: '1',
    ...agent.prepare(home, simulator.url),
  };
  const rig: Rig = {
    home,
    cwd,
    env,
    exchanges: [],
    finished: 0,
    prefixBytes: 0,
    run: (command) => run(command, cwd, env),
    memory: () => megabytesOf(processesIn(home)),
  };
  subscribe('http.server.request.start', clock);
  try {
    return await use(rig);
  } finally {
    unsubscribe('http.server.request.start', clock);
    await simulator.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
}

function run([program = '', ...args]: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<string> {
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const [out, errors]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on('data', (chunk: Buffer) => out.push(chunk));
  child.stderr.on('data', (chunk: Buffer) => errors.push(chunk));
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => {
      if (code === 0) resolve(Buffer.concat(out).toString());
      else
        reject(
          new Error(
            `${args.slice(0, 3).join(' ')} exited with ${code}: ${Buffer.concat(errors).toString().slice(-500)}`,
          ),
        );
    });
  });
}
