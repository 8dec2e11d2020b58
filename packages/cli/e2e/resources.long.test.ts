import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { like, play, results } from './guards.ts';
import { BIN, bash, lacks, type World, world } from './harness.ts';

const noNamespace = lacks('bwrap') || spawnSync('unshare', ['-Urm', 'true']).status !== 0;

/** Runs a script with Orca's home and the project on a disk of 512 MB that nobody else sees. */
async function onSmallDisk({ root, env }: World, script: string): Promise<string> {
  mkdirSync(`${root}/disk`);
  const setup = `mount -t tmpfs -o size=512m,nr_inodes=100k none disk; export ORCA_HOME=$PWD/disk/home; mkdir disk/project; cd disk/project
    orca() { "${process.execPath}" "${BIN}" "$@"; }; trap 'orca daemon stop --force >&2' EXIT`;
  const argv = ['-Urm', 'bash', '-c', `${setup}\n${script}`];
  return (await promisify(execFile)('unshare', argv, { cwd: root, env })).stdout;
}

describe.skipIf(noNamespace)('a session that fills the disk', () => {
  const FILL = 'while :; do head -c 1000000 /dev/zero >> /tmp/fill || break; done';

  it.each([
    ['in a command', bash(FILL)],
    ['with empty files', bash('n=0; while : > /tmp/$((n++)); do :; done')],
    ['from a process that it left behind', bash(`setsid sh -c '${FILL}' &`)],
  ])('%s is stopped and named, and its neighbour finishes', async (_, fill) => {
    const steady = 'for n in $(seq 60); do head -c 100000 /dev/zero > /tmp/$n || exit; sleep 0.1; done';
    const w = await world(
      ({ body: { messages } }) => {
        const step = messages.filter(({ role }) => role === 'assistant').length;
        const replies = JSON.stringify(messages).includes('run away') ? [fill, bash('sleep 5')] : [bash(steady)];
        return replies[step] ?? { text: 'That is as far as it went.' };
      },
      { appendOnly: false },
    );
    const script = `good=$(orca spawn behave); bad=$(orca spawn 'run away'); orca wait $good $bad >&2
      orca ps --json; echo $good $bad $(df -m --output=avail . | tail -1); orca logs $good | grep -c 'No space' || :`;
    const output = await onSmallDisk(w, script);
    const [, good = '', bad = '', free, complaints] = /(\w+) (\w+) (\d+)\n(\d+)\n$/.exec(output) ?? [];
    expect(output).toContain(`Session ${bad} was stopped. A command was killed before it filled the disk`);
    expect(output).not.toContain(`Session ${good}`);
    expect([Number(free) > 400, complaints]).toEqual([true, '0']);
  });
});

it.skipIf(process.platform !== 'linux' || lacks('bwrap')).each(['auto-edit', 'full-auto'])(
  'has Linux kill a command before Orca when memory runs out, in %s mode',
  async (mode) => {
    const score = { ...bash('cat /proc/self/oom_score_adj'), delayMs: 300 };
    const w = await world(play(score, score));
    expect(results(await w.exec(['--mode', mode, 'go']))).toEqual([like(/\n1000\n?$/), like(/\n1000\n?$/)]);
  },
);
