// Deny and ask rules that are not about a call's own subject: those on an argument, and on the files in a command.
import { type Access, type Arguments, resolveRealPath } from '@orca/tools';
import type { Rule } from '../config/claude-rules.ts';
import { filesOf } from './command-files.ts';
import { inCopy, type PathPlace } from './place.ts';
import { COMMAND_WRITE, matchArguments, matchRules, restricts, type RuleMatch } from './rules.ts';

/** `rules` only deny or ask. */
export async function indirectMatch(
  rules: Rule[],
  place: PathPlace,
  tool: string,
  access: Access,
  args: Arguments,
): Promise<RuleMatch | undefined> {
  const inCommand = access.kind === 'command' ? await matchFiles(rules, place, access.command) : [];
  const found = [matchArguments(rules, tool, args) ?? [], inCommand].flat();
  return found.find(({ decision }) => decision === 'deny') ?? found[0];
}

async function matchFiles(rules: Rule[], place: PathPlace, command: string): Promise<RuleMatch[]> {
  if (!restricts(rules, 'read_file') && !restricts(rules, COMMAND_WRITE)) return [];
  const { reads, writes } = filesOf(command, place.workspace, place.home);
  const found: RuleMatch[] = [];
  for (const [tool, paths] of Object.entries({ read_file: reads, [COMMAND_WRITE]: writes })) {
    for (const named of paths.filter((path) => !path.startsWith('/dev/'))) {
      const written = inCopy(named, place.alias);
      const path = await resolveRealPath(place.workspace, written);
      const match = matchRules(rules, tool, { ...place, path, written });
      if (match) found.push({ ...match, why: `It ${paths === reads ? 'reads' : 'changes'} ${named}. ${match.why}` });
    }
  }
  return found;
}
