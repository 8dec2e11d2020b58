// Three backlogs under a slow verifier, timed from the command to the last good task landed, in lengths of one run.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ScriptedReply, SeenRequest } from '@orca/probes/simulator';
import type { BatchEvent } from '@orca/protocol';
import { orca, orcaCommand } from './agents.ts';
import type { Figures } from './measures.ts';
import { withRig } from './rig.ts';

const RUN_SECONDS = 5;
const SLOTS = 32;
const VERIFIER = `sleep ${RUN_SECONDS} && ! ls bad-*`;
const HEADING = '## Unreleased\n\n';

const range = (count: number): number[] => Array.from({ length: count }, (_, at) => at);
const task = (at: number, prompt: string, field = ''): string => `## t${at}\n${field}\n\n${prompt}\n\n`;

/** It makes the one change that its prompt asks for, and mends nothing that it is sent back for. */
function play({ body: { messages } }: SeenRequest): ScriptedReply {
  const asked = /(Write|Log) ((?:file|bad)-\d+)\./.exec(JSON.stringify(messages));
  const [, verb, name] = asked ?? [];
  if (messages.some(({ role }) => role === 'tool')) return { text: 'Done.' };
  const write = { name: 'write_file', arguments: { path: `${name}.txt`, content: `${name}\n` } };
  const log = { name: 'bash', arguments: { command: `sed -i '2a - Add ${name}.' CHANGELOG.md` } };
  return { calls: verb === 'Log' ? [write, log] : [write] };
}

function timeBacklog(label: string, tasks: string[], good = tasks.length): Promise<Figures> {
  return withRig(orca, { reads: 1, play }, async (rig) => {
    const { cwd, home } = rig;
    writeFileSync(join(cwd, 'CHANGELOG.md'), `${HEADING}- The first entry.\n`);
    for (const args of ['init -q', 'add .', 'commit -qm Start'])
      await rig.run(['git', '-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', ...args.split(' ')]);
    writeFileSync(join(home, 'backlog.md'), tasks.join(''));
    writeFileSync(
      join(home, '.orca/config.toml'),
      `max_parallel_sessions = ${SLOTS}\nmax_parallel_verifiers = ${SLOTS}\n`,
    );
    try {
      const start = Date.now();
      const id = (await rig.run(orcaCommand('batch', join(home, 'backlog.md'), '--verifier', VERIFIER))).trim();
      // It exits with the code of a task that failed.
      await rig.run(orcaCommand('wait', id)).catch(() => undefined);
      const journal = await rig.run(orcaCommand('logs', id, '--json'));
      const events = journal
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line) as BatchEvent);
      const landings = events.flatMap(({ type, payload, timestamp_ms }) =>
        type === 'queue.landed' ? payload.commits.map(() => timestamp_ms) : [],
      );
      if (landings.length !== good) throw new Error(`${label}: ${landings.length} tasks landed, of ${good}.`);
      return { [`${label} (runs)`]: (Math.max(...landings) - start) / (RUN_SECONDS * 1000) };
    } finally {
      await rig.run(orcaCommand('daemon', 'stop', '--force'));
    }
  });
}

/** The two bad tasks pass a verifier of their own, so only the queue finds them out. */
export function failing(): Promise<Figures> {
  const tasks = range(20).map((at) =>
    at === 6 || at === 13
      ? task(at, `Write bad-${at}.`, `verify: sleep ${RUN_SECONDS}`)
      : task(at, `Write file-${at}.`),
  );
  return timeBacklog('20 tasks, of which 2 fail only in the queue', tasks, 18);
}

export function chain(): Promise<Figures> {
  const tasks = range(8).map((at) => task(at, `Write file-${at}.`, at > 0 ? `after: t${at - 1}` : ''));
  return timeBacklog('a chain of 8', tasks);
}

export function changelog(): Promise<Figures> {
  const tasks = range(12).map((at) => task(at, `Log file-${at}.`));
  return timeBacklog('12 tasks that each add a changelog line', tasks);
}
