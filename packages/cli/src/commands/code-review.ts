// `orca review`: a fresh, read-only reviewer on the checkout's diff.
import { plural } from '@orca/base';
import { EXIT_CODES, formatFinding } from '@orca/protocol';
import { checkoutReview, REVIEW_SCHEMA, type Review } from '@orca/runtime/roles';
import { cwdOf, flagsOf, type SessionOptions } from '../options.ts';
import { notify, printJson, say, warn } from '../output/terminal.ts';
import { loadSession, runTurn } from './exec.ts';

const SEVERITIES = ['high', 'medium', 'low'];

interface ReviewOptions extends SessionOptions {
  base?: string;
  json?: boolean;
  failOn: string;
}

export async function review(options: ReviewOptions): Promise<number> {
  const { root, prompt, warning } = await checkoutReview(cwdOf(options), process.env, options.base);
  if (!prompt) {
    const summary = `There are no ${options.base ? `changes since ${options.base}` : 'uncommitted changes'} to review.`;
    if (options.json) printJson({ summary, findings: [], session_id: null });
    else notify(options.base ? summary : `${summary} To review a branch: orca review --base main`);
    return 0;
  }
  if (warning) warn(warning);
  // Plan mode holds even if the project has a reviewer of its own that may write.
  const flags = {
    ...flagsOf(options),
    agent: options.agent ?? 'reviewer',
    mode: 'plan',
    output_schema: REVIEW_SCHEMA,
  } as const;
  const launch = { env: process.env, flags, attended: false };
  const session = await loadSession(launch, undefined, { cwd: root, title: prompt });
  const { status, result } = await runTurn(session, prompt, { outputFormat: 'quiet' });
  // A review that did not finish must never pass for one that found nothing.
  if (status !== 'success') return EXIT_CODES[status];

  const { summary, findings } = result as Review;
  const rank = (severity: string): number => SEVERITIES.indexOf(severity);
  const sorted = findings.toSorted((a, b) => rank(a.severity) - rank(b.severity));
  if (options.json) printJson({ summary, findings: sorted, session_id: session.id });
  else {
    for (const finding of sorted) say(formatFinding(finding).replaceAll('\n', '\n  '));
    say(`${sorted.length ? `\n${plural(sorted.length, 'finding')}` : 'No findings'}. ${summary}`);
  }
  return sorted.some(({ severity }) => rank(severity) <= rank(options.failOn)) ? EXIT_CODES.verification_failed : 0;
}
