// Which tools a role may use. Agent files name them as Orca does, or as Claude Code does.
import type { Tool } from '@orca/tools';
import type { Role } from '@orca/protocol';
import { builtinName } from '../config/tool-names.ts';
import { matchesWildcard } from '../permissions/wildcard.ts';

/** They touch nothing, and a session cannot end properly without them. */
const ALWAYS = ['update_plan', 'update_goal'];
const JOB_TOOLS = ['await_job', 'stop_job'];

/** `mcp__github` stands for all of that server's tools, and `*` for any run of characters. */
function covers(entry: string, tool: string): boolean {
  if (entry.includes('*')) return matchesWildcard(entry, tool);
  return (
    (builtinName(entry) ?? entry) === tool ||
    entry === tool ||
    (entry.startsWith('mcp__') && tool.startsWith(`${entry}__`))
  );
}

/** Those of `tools` that the role may use. It can never gain one that is not among them. */
export function narrowTools(tools: readonly Tool[], role: Pick<Role, 'tools' | 'disallowed_tools'>): Tool[] {
  const named = (entries: string[] = [], tool: string): boolean =>
    entries.some((entry) => covers(entry, tool) || (JOB_TOOLS.includes(tool) && covers(entry, 'bash')));
  return tools.filter(
    ({ name }) =>
      ALWAYS.includes(name) || ((!role.tools || named(role.tools, name)) && !named(role.disallowed_tools, name)),
  );
}
