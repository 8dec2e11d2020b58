// npm run bench -- recorded FOLDER [--cases]: how often Orca's rules would have got in the way of recorded runs.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { OrcaError } from '@orca/base';
import type { Flags } from '@orca/protocol';
import { table } from '../../src/output/table.ts';
import { readRecording } from './recordings.ts';
import { type Replayed, type ReplaySettings, replay } from './replay.ts';

interface Run extends Replayed {
  file: string;
  solved?: boolean;
  /** The recording ends with the model's answer. Otherwise the turn has no outcome, unless a guard ended it sooner. */
  finished: boolean;
}

const isRefused = ({ refusals }: Run): boolean => refusals.length > 0;
const isChallenged = ({ finished, challenges }: Run): boolean => finished && challenges.length > 0;
const fails = ({ finished, stoppedEarly, status }: Run): boolean => stoppedEarly || (finished && status !== 'success');

const ROWS: Record<string, (run: Run) => boolean> = {
  'Refused a call': isRefused,
  'Challenged at the end': isChallenged,
  'Ended in failure': fails,
  'Refused, or ended in failure': (run) => isRefused(run) || fails(run),
  'Ended in success': (run) => run.finished && !fails(run),
  'Cut off by the recorder': (run) => !run.finished && !fails(run),
};
const GROUPS = { solved: true, unsolved: false, 'not judged': undefined };

/** Read from the adapter itself, so that the two cannot drift apart. */
export function harborSettings(checkout = '.'): ReplaySettings {
  const adapter = readFileSync(join(checkout, 'integrations/harbor/orca_harbor.py'), 'utf8');
  const mode = /--mode ([\w-]+)/.exec(adapter)?.[1] as Flags['mode'];
  const steps = /--max-steps (\d+)/.exec(adapter)?.[1];
  return {
    flags: { mode, ...(steps && { max_steps: Number(steps) }) },
    config: /^CONFIG = """(.*?)"""/ms.exec(adapter)?.[1] ?? '',
  };
}

/** The report on every recording under `folder`. With `cases`, it first names each run that met a rule. */
export async function recorded(folder: string, settings: ReplaySettings, cases = false): Promise<string> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new OrcaError(`${folder} is not a folder.`);
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => /\.json$/i.test(file));
  const runs: Run[] = [];
  for (const file of files.sort()) {
    const recording = readRecording(join(folder, file));
    if (!recording) continue;
    const { solved, answer } = recording;
    runs.push({ file, solved, finished: answer !== undefined, ...(await replay(recording, settings)) });
  }
  if (runs.length === 0) throw new OrcaError(`${folder} holds no recording.`);
  return [...(cases ? runs.flatMap(describe) : []), ...table(counts(runs))].join('\n');
}

function counts(runs: Run[]): string[][] {
  const groups = Object.entries(GROUPS)
    .map(([name, verdict]) => ({ name, members: runs.filter(({ solved }) => solved === verdict) }))
    .filter(({ members }) => members.length > 0);
  const share = (members: Run[], holds: (run: Run) => boolean): string => {
    const count = members.filter(holds).length;
    return `${count} (${((100 * count) / members.length).toFixed(1)}%)`;
  };
  return [
    ['', ...groups.map(({ name }) => name)],
    ['Runs', ...groups.map(({ members }) => String(members.length))],
    ...Object.entries(ROWS).map(([label, holds]) => [label, ...groups.map(({ members }) => share(members, holds))]),
  ];
}

function describe(run: Run): string[] {
  const findings = [
    ...[...new Set(run.refusals)].map((message) => `refused: ${message}`),
    ...(isChallenged(run) ? [`challenged: ${run.challenges.join(', ')}`] : []),
    ...(fails(run) ? [`${run.status}: ${run.reason}`] : []),
  ];
  const group = Object.entries(GROUPS).find(([, verdict]) => verdict === run.solved)?.[0];
  // A recording's text may hold terminal controls.
  const lines = [`${run.file} (${group})`, ...findings.map((finding) => `  ${finding}`)];
  return findings.length > 0 ? lines.map((line) => line.replace(/\p{Cc}/gu, ' ')) : [];
}
