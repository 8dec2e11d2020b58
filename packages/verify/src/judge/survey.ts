// Not every project builds from a fresh clone. When a base fails in a clean room, this finds the least that it needs.
import { listed } from '@orca/base';
import * as z from 'zod';
import type { Project } from '../project.ts';
import { causeOf } from './explain.ts';
import type { Supply } from './trial.ts';
import { failuresOf, type Verdict } from './verdict.ts';

export const footingSchema = z.object({
  supply: z.enum(['nothing', 'dependencies', 'ignored-files']),
  /** For the user: what is missing, and how to supply it. */
  note: z.string().optional(),
});
export type Footing = z.output<typeof footingSchema>;

const MISSING = /not found|no such file|cannot find|no module named|ENOENT|undefined reference|does not exist/i;

function badness(verdict: Verdict): number {
  const { passed, before, tests } = verdict;
  if (passed) return 0;
  if (before) return 3e9;
  const failed = failuresOf(verdict).length;
  return failed === 0 ? 2e9 : failed + (tests?.unloaded.length ?? 0) * 1e5;
}

function missingIn({ output }: Verdict): number {
  return output.split('\n').filter((line) => MISSING.test(line)).length;
}

/** Two failures may look alike, as on a red base, while one of them is for want of a file. */
function faresBetter(verdict: Verdict, than: Verdict): boolean {
  return (badness(verdict) - badness(than) || missingIn(verdict) - missingIn(than)) < 0;
}

/** `run` judges the base cold. With `again`, it does so even if it remembers a failure. */
export async function survey(
  project: Project,
  run: (supply: Supply, again?: boolean) => Promise<Verdict>,
): Promise<Footing> {
  const clean = await run('nothing');
  let best = { supply: 'nothing' as Supply, verdict: clean };
  for (const supply of ['dependencies', 'ignored-files'] as const) {
    if (best.verdict.passed) break;
    const verdict = await run(supply);
    if (faresBetter(verdict, best.verdict)) best = { supply, verdict };
  }
  // A flaky test must not make the project look unbuildable.
  if (best.supply === 'nothing' || (!clean.before && !faresBetter(best.verdict, await run('nothing', true))))
    return { supply: 'nothing' };
  return { supply: best.supply, note: await explain(project, best.supply, clean) };
}

async function explain(project: Project, supply: Supply, clean: Verdict): Promise<string> {
  const { command, before } = clean;
  const problem = before ? `\`${before.command}\` fails` : `\`${command}\` fares worse`;
  const start = `In a fresh clone ${problem} (${causeOf(clean)}), so verdicts are not clean: they borrow`;
  if (supply === 'dependencies') {
    const cure = before?.outside ? 'Mend that' : 'Declare all that the project needs';
    return `${start} your checkout's dependencies. ${cure}, or name the command that installs them with \`install\` in .orca/config.toml.`;
  }
  const paths = (await project.usersFiles()).map(({ path }) => path);
  const named = paths.filter((path) => clean.output.includes(path));
  return (
    `${start} your checkout's ignored files (${listed(named.length > 0 ? named : paths, 5)}). ` +
    'Commit what is needed, list it in .worktreeinclude, or make it with `[worktree] setup`.'
  );
}
