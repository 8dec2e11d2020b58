// Journals the judge's ruling on a session's work, and tells the model and the user what it means.
import { readdir } from 'node:fs/promises';
import { listed } from '@orca/base';
import { clip, verifierDenial } from '@orca/tools';
import { describeCaveats, describeEnding, describeFailures, type Ruling, type Verdict } from '@orca/verify';
import { untravelled } from '@orca/workspace/merge';
import { treeOf } from '@orca/workspace/repository';
import { resultRoom } from '../guardrails/context.ts';
import { coverage } from '../guardrails/coverage.ts';
import { tell } from '../ledger/recorder.ts';
import { confineVerifier } from '../permissions/policy.ts';
import { evidenceOf } from '../work/left-out.ts';
import type { Judged, JudgingNeeds } from './judging.ts';

/** A journal names at most this many tests in each list. */
const MAX_NAMES = 1000;
const OFFER = 'To accept work that breaks nothing more, use --ratchet.';

function some(names: string[]): string[] | undefined {
  return names.length > 0 ? names.slice(0, MAX_NAMES) : undefined;
}

export async function recordRuling(scope: JudgingNeeds, verifier: string, { ruling, room }: Judged): Promise<void> {
  const { ledger, record } = scope;
  const { accepted, clean, noTests, onlyKnown } = ruling;
  const verdict = ruling.verdicts.at(-1) as Verdict;
  const command = accepted ? verifier : verdict.command;
  const output = clip(verdict.output, resultRoom(ledger.setup.context_window) * 3);
  const { cleared = [] } = coverage(ledger.evidence.failing, [{ name: command, passed: accepted }]);
  // A pass of the whole list answers for each command that was refused before.
  if (accepted) cleared.push(...ruling.verdicts.map((each) => each.command).filter((name) => name !== command));
  record('verification.completed', {
    command,
    passed: accepted,
    exit_code: verdict.exitCode,
    output,
    cleared,
    tree: room && (await treeOf(room.judge.project.repository.git, room.commit)),
    clean,
    known_failures: some(ruling.knownFailures),
    new_failures: some(ruling.broken),
    flaky: some(ruling.flaky),
    ...(noTests && { no_tests: true }),
    ...(onlyKnown && { only_known: true }),
  });
  const warn = (code: string, message: string): void => {
    if (message && ledger.hints.get(code) !== message) record('warning', { code, message });
  };
  warn('not_clean', ruling.notes.join(' '));
  if (accepted) return warn('verdict', describeCaveats(ruling).join(' '));

  const facts = describeFailures(ruling);
  if (ruling.failedAtStart) warn('verdict', [...facts, ...(onlyKnown ? [OFFER] : [])].join(' '));
  const denial = verifierDenial(verdict.exitCode, verdict.output, await confineVerifier(scope, verdict.command));
  if (denial) warn('verifier_denied', `The verifier failed. ${denial}`);
  const where = room ? await describeRoom(scope, ruling) : '';
  const opening = `The verifier \`${command}\` ${describeEnding(verdict)}, so the task is not done.`;
  const text = [opening, ...facts, where, cureFor(ruling, denial)].filter(Boolean).join(' ');
  tell(scope, 'verifier', `${text}\n${output}`);
}

function cureFor({ onlyKnown, knownFailures }: Ruling, denial: string | undefined): string {
  if (onlyKnown)
    return 'You broke nothing. If your task is to mend these, do so. Otherwise leave them, and give your whole answer again, saying that they failed before you began.';
  if (denial) return `${denial} Only the user can change that, so tell them, unless the code is at fault.`;
  return knownFailures.length > 0 ? 'Fix the cause of the new failures.' : 'Fix the cause.';
}

/** What the session has that a fresh clone of its work would lack, when that may be why the work failed. */
async function describeRoom(scope: JudgingNeeds, { passesInOwnFolder }: Ruling): Promise<string> {
  const { home, env, site, shell } = scope;
  if (!site.worktree || !(passesInOwnFolder || shell.hasRunningJobs)) return '';
  const { ignored, modes } = await untravelled(site.worktree, env, evidenceOf(scope, site.worktree));
  const inTemp = await readdir((await site.boundary()).temp).catch(() => []);
  // The sandbox itself makes the folders that lead to a project or a home under /tmp.
  const temporary = inTemp.filter(
    (name) => ![home, site.worktree?.source].some((path) => path?.startsWith(`/tmp/${name}/`)),
  );
  const lacks = [
    ignored.length > 0 && `the files that git ignores (${listed(ignored, 10)})`,
    modes.length > 0 && `the executable bit of ${listed(modes, 10)} (set it with \`git add --chmod=+x\`)`,
    temporary.length > 0 && `your /tmp (${listed(temporary, 10)})`,
    shell.hasRunningJobs && 'your running jobs',
    'any package that the project does not declare',
  ];
  const opening = passesInOwnFolder ? 'It passes in your folder, but it is judged' : 'It is judged';
  return `${opening} in a fresh clone of your work, which lacks ${lacks.filter(Boolean).join('; ')}.`;
}
