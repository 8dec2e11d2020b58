// A rule against reading a file also covers what Orca itself sends, and what a command prints of many files.
import { resolve } from 'node:path';
import { findRepository } from '@orca/base/repository';
import { type Envelope, filterSavedLog } from '@orca/tools';
import type { Rule } from '../config/claude-rules.ts';
import { userHome } from '../config/home.ts';
import { filesOf } from './command-files.ts';
import type { Caller } from './context.ts';
import type { PathPlace } from './place.ts';
import { placeOf, rulesInForce } from './policy.ts';
import { consult } from './rulebook.ts';
import { restricts } from './rules.ts';
import { withholdDiffs, withholdMatches } from './withhold.ts';

type Needs = Pick<Caller, 'cwd' | 'env' | 'ledger' | 'site' | 'root'>;

/** Whether a deny or ask rule keeps the file at an absolute path from being sent unasked. */
export function unreadable(
  rules: Rule[],
  place: PathPlace,
  grants: { tool: string; pattern: string }[] = [],
): (path: string) => boolean {
  return (path) =>
    (consult(rules, grants, 'read_file', { ...place, path, written: path })?.decision ?? 'allow') !== 'allow';
}

/** A diff of the session's work, without the files that its model may not read. */
export function sendableDiff(caller: Needs, diff: string): { text: string; withheld: string[] } {
  const { cwd, site, root } = caller;
  const guarded = unreadable(rulesInForce(caller), placeOf(caller), root.ledger.grants);
  return withholdDiffs(diff, (path) => guarded(resolve(site.worktree?.path ?? cwd, path)));
}

/** `git diff` and `grep -r` print files that they do not name. `approved`: the user has agreed to this command. */
export async function sendableOutput(caller: Needs, envelope: Envelope, approved: boolean): Promise<Envelope> {
  const { cwd, env, root } = caller;
  const command = envelope.details?.exit?.command ?? '';
  const rules = rulesInForce(caller).filter(({ decision }) => !approved || decision === 'deny');
  if (!envelope.data || !restricts(rules, 'read_file')) return envelope;
  const guarded = unreadable(rules, placeOf(caller), root.ledger.grants);
  const { folders } = filesOf(command, cwd, userHome(env));
  const under = (starts: string[]) => (path: string) => starts.some((folder) => guarded(resolve(folder, path)));
  const sendable = (output: string): string => {
    const { text } = withholdDiffs(output, under([...folders, findRepository(cwd)?.top ?? cwd]));
    return /grep\b|\b(rg|ag)\b/.test(command) ? withholdMatches(text, under(folders)) : text;
  };
  await filterSavedLog(envelope.message, sendable);
  return { ...envelope, data: sendable(envelope.data) };
}
