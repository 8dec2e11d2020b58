// Claude Code's names for Orca's built-in tools. Hook files and agent files may use either.
import { distance } from 'fastest-levenshtein';

interface ClaudeNames {
  /** The tool that takes the same arguments. Hooks are told the first name, and a matcher may use any. */
  same?: string[];
  /** The arguments that it names differently. */
  renamed?: Record<string, string>;
  /** Tools that do the same job with other arguments. Only agent files may use these names. */
  similar?: string[];
}

const TOOLS: Record<string, ClaudeNames> = {
  read_file: { same: ['Read'], renamed: { path: 'file_path' }, similar: ['NotebookRead'] },
  write_file: { same: ['Write'], renamed: { path: 'file_path' } },
  edit_file: { same: ['Edit'], renamed: { path: 'file_path' }, similar: ['MultiEdit', 'NotebookEdit'] },
  bash: { same: ['Bash'], renamed: { timeout_seconds: 'timeout', background: 'run_in_background' } },
  await_job: { similar: ['BashOutput', 'TaskOutput'] },
  stop_job: { similar: ['KillBash', 'KillShell', 'TaskStop'] },
  glob: { same: ['Glob'], similar: ['LS'] },
  grep: { same: ['Grep'], renamed: { include: 'glob', ignore_case: '-i', context: '-C' } },
  update_plan: { similar: ['TodoWrite', 'TodoRead', 'TaskCreate', 'TaskUpdate', 'TaskList', 'TaskGet'] },
  update_goal: {},
  ask_user: { similar: ['AskUserQuestion'] },
  delegate_task: { same: ['Task', 'Agent'], renamed: { task: 'prompt', agent: 'subagent_type' } },
  search_web: { same: ['WebSearch'] },
  fetch_page: { same: ['WebFetch'] },
  use_skill: { same: ['Skill'], renamed: { name: 'skill' } },
  remember: {},
};

export const BUILTIN_NAMES: readonly string[] = Object.keys(TOOLS);

/** Empty for a tool that is not built in. */
export function claudeNames(tool: string): ClaudeNames {
  return (Object.hasOwn(TOOLS, tool) && TOOLS[tool]) || {};
}

const BY_ANY_NAME = new Map(
  Object.entries(TOOLS).flatMap(([name, { same = [], similar = [] }]) =>
    [name, ...same, ...similar].map((each) => [each.toLowerCase(), name] as const),
  ),
);

/** Orca's name for a built-in tool, given any of its names in any letter case. */
export function builtinName(written: string): string | undefined {
  return BY_ANY_NAME.get(written.toLowerCase());
}

/** Whether `written` is `name` with one letter added, dropped or changed, or two swapped. Letter case is no slip. */
export function isMisspelt(written: string, name: string): boolean {
  const [slip, right] = [written.slice(0, 100).toLowerCase(), name.toLowerCase()];
  const letters = (text: string): string => text.split('').sort().join('');
  const gap = distance(slip, right);
  // Changing a letter of a short name gives another real one too often: `hash`, `reap`.
  if (gap === 1) return right.length > 4 || slip.length !== right.length;
  return gap === 2 && letters(slip) === letters(right);
}

/** The built-in tool that a name of no such tool was surely meant for. */
export function misspeltTool(written: string): string | undefined {
  if (builtinName(written)) return undefined;
  return BUILTIN_NAMES.flatMap((name) => [name, ...(claudeNames(name).same ?? [])]).find((name) =>
    isMisspelt(written, name),
  );
}
