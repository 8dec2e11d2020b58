// Runs batches on real sessions and real git, while every call that a batch can make fails in its turn.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@orca/base';
import { follow } from '@orca/actors';
import { batchKind } from '@orca/fleet/batch-store';
import { toMessage } from '@orca/protocol';
import { openPorts } from '@orca/fleet/daemon/batch-ports';
import { Batches } from '@orca/fleet/daemon/batches';
import { Supervisor } from '@orca/fleet/daemon/supervisor';
import { type Script, startSimulator } from '@orca/probes/simulator';
import type { BatchSnapshot } from '@orca/protocol';
import type { Random } from './model.ts';

/** A call fails before it has done anything, fails after it has done everything, or never returns. */
type Fault = 'before' | 'after' | 'hang';

const PATIENCE_MS = 120_000;
const MAX_RESUMES = 60;
const TASKS = ['a', 'b', 'c', 'd'];

/** Each task adds its name to one file, so all but the first conflict. Its later turns remove the markers. */
const script: Script = ({ body: { messages } }) => {
  const name = /Do (\w)\./.exec(JSON.stringify(messages))?.[1];
  const again = JSON.stringify(messages).includes('Again.') ? `; touch again-${name}` : '';
  const command = `grep -qx ${name} log || echo ${name} >> log; grep -v '^[<=>]' log > new; mv new log${again}`;
  return messages.at(-1)?.role === 'tool' ? { text: 'Done.' } : { calls: [{ name: 'bash', arguments: { command } }] };
};

async function within<Value>(what: string, work: Promise<Value>): Promise<Value> {
  const late = sleep(PATIENCE_MS, undefined, { ref: false }).then(() => Promise.reject(new Error(`${what} hung`)));
  return Promise.race([work, late]);
}

function unlessInjected(error: unknown): void {
  if (!/^A fault in|left behind/.test(messageOf(error))) throw error;
}

/** One batch, in which each call meets `fault` once. With `hang`, only `hangs` of the calls do. */
async function runBatch(random: Random, fault: Fault, hangs: number): Promise<void> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'orca-faults-')));
  const [cwd, home] = [join(root, 'project'), join(root, 'home')];
  const simulator = await startSimulator({ script, keepRequests: false, appendOnly: false });
  const env = {
    PATH: process.env.PATH,
    HOME: root,
    ORCA_HOME: home,
    ORCA_API_KEY: 'soak',
    ORCA_BASE_URL: simulator.url,
  };
  const launch = { env, flags: { mode: 'full-auto', verifier: "! grep '^[<=>]' log" } } as const;
  const git = (...args: string[]): string => execFileSync('git', args, { cwd, env, encoding: 'utf8' }).trim();
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'log'), 'start\n');
  for (const args of ['init -q', 'add .', '-c user.name=Soak -c user.email=soak@example.invalid commit -qm Start'])
    git(...args.split(' '));

  const [calls, faulted] = [new Set<string>(), new Set<string>()];
  let id = '';
  let cancelling: Promise<unknown> | undefined;

  function cancelNow(): void {
    cancelling ??= sleep(100)
      .then(() => batches.deliver(id, launch.env, toMessage({ type: 'cancel' })))
      .catch(unlessInjected)
      .finally(() => (cancelling = undefined));
  }

  function inject<Port extends object>(port: Port): Port {
    const methods = Object.entries(port) as [string, (...args: unknown[]) => unknown][];
    const faulty = methods.map(([name, method]) => {
      calls.add(name);
      const fail = (): never => {
        throw new Error(`A fault in ${name}.`);
      };
      const call = (...args: unknown[]): unknown => {
        // A cancel in the middle of a turn is what leads to calls of `stop` and `resume`.
        if (name === 'listen' && !faulted.has('resume') && fault !== 'hang') cancelNow();
        const spared = fault === 'hang' && (name === 'newId' || faulted.size >= hangs || random() < 0.8);
        if (spared || faulted.has(name)) return method(...args);
        faulted.add(name);
        if (name === 'newId') return fail();
        if (fault !== 'hang') return Promise.resolve(fault === 'after' && method(...args)).then(fail);
        cancelNow();
        return new Promise(() => {});
      };
      return [name, call];
    });
    return Object.fromEntries(faulty) as Port;
  }

  const supervisor = new Supervisor(home);
  const batches = new Batches(supervisor, home, (...args) => {
    const { sessions, branch } = openPorts(...args);
    return { sessions: inject(sessions), branch: inject(branch) };
  });

  async function rest(): Promise<BatchSnapshot> {
    for await (const { state: snapshot } of follow(batches.store, id, batchKind)) {
      if (!snapshot.atRest) continue;
      await cancelling;
      return snapshot;
    }
    throw new Error('The batch is gone.');
  }

  async function resumeToSuccess(): Promise<void> {
    for (let resumes = 0; ; resumes++) {
      const { outcome } = await within(`After faults in ${[...faulted].join(', ')}, the batch`, rest());
      await within('A release', batches.release(id).catch(unlessInjected));
      if (outcome?.status === 'success') return;
      if (resumes === MAX_RESUMES) throw new Error(`The batch never succeeded: ${outcome?.reason}`);
      await within('A resume', batches.deliver(id, launch.env, toMessage({ type: 'resume', flags: launch.flags })));
    }
  }

  try {
    const tasks = TASKS.map((name) => ({ name, prompt: `Do ${name}.`, after: name === 'd' ? ['a'] : [] }));
    const started = await batches.start({
      launch,
      cwd,
      backlog: { title: 'Faults', preamble: '', tasks },
      max_cost_usd: 20,
    });
    id = started.id;
    await resumeToSuccess();
    // A correction of a landed task calls `fork`, and then `send` if that worked.
    for (const task of ['a', 'b']) {
      await within('A message', batches.deliver(id, launch.env, toMessage({ type: 'send', task, text: 'Again.' })));
      await resumeToSuccess();
    }
    const lines = git('show', `${started.branch}:log`).split('\n').sort().join();
    if (lines !== [...TASKS, 'start'].join()) throw new Error(`The branch has the lines ${lines}`);
    for (const task of ['a', 'b']) git('cat-file', '-e', `${started.branch}:again-${task}`);
    const missed = fault === 'hang' ? [] : [...calls].filter((name) => !faulted.has(name));
    if (missed.length > 0) throw new Error(`No fault reached ${missed.join(', ')}`);
  } finally {
    await within(
      'The shutdown',
      batches.close().then(() => supervisor.close()),
    ).finally(() => simulator.close());
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}

export async function failBatchCalls(random: Random, rounds: number): Promise<string[]> {
  const problems: string[] = [];
  for (let round = 0; round < rounds; round++)
    for (const fault of ['before', 'after', 'hang'] as const)
      await runBatch(random, fault, 2).catch((error: unknown) =>
        problems.push(`A batch with the fault "${fault}", round ${round}: ${messageOf(error)}`),
      );
  return problems;
}
