// A hook's `if`, which has the syntax of one of Claude Code's permission rules.
import { relative, resolve } from 'node:path';
import type { OpenCall } from '@orca/protocol';
import type { Access } from '@orca/tools';
import { translateRule } from '../config/claude-rules.ts';
import { inCopy, type PathPlace } from '../permissions/place.ts';
import { matchArguments, matchRules, type RuleSubject } from '../permissions/rules.ts';
import type { Hook } from './hook.ts';

/** Matches as an ask rule does, so the hook also runs for a command that cannot be read. `source` is in the checkout. */
export function meetsCondition(
  { condition, root }: Hook,
  source: string,
  place: PathPlace,
  { name, arguments: args }: OpenCall,
  access: Access,
): boolean {
  if (!condition) return true;
  const rooted = relative(source, root) || '.';
  const matches = translateRule(condition, { rooted, relative: ['.', rooted] });
  const rules = matches.map((match) => ({ ...match, decision: 'ask' as const }));
  return Boolean(matchArguments(rules, name, args) ?? matchRules(rules, name, subjectOf(access, place)));
}

function subjectOf(access: Access, place: PathPlace): RuleSubject {
  if (access.kind === 'command') return { command: access.command };
  if (!('path' in access)) return { text: '' };
  const path = inCopy(resolve(place.workspace, access.path), place.alias);
  return { ...place, path, written: path };
}
