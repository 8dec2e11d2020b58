import { limitTools } from '@orca/provider';
import type { Flags } from '@orca/protocol';
import { builtinTools, type JsonSchema, shellTools, type Tool, updateGoal, updatePlan } from '@orca/tools';
import { requireKey } from '../config/load.ts';
import { type Environment, OrcaError } from '@orca/base';
import type { McpServerInput, Settings } from '../config/settings.ts';
import { Guidance } from '../guidance/guidance.ts';
import { memoryFile, readMemory, rememberTool } from '../guidance/memory.ts';
import { reachOf } from '../guidance/reach.ts';
import { type Hook, loadHooks } from '../hooks/hook.ts';
import { withoutKeys } from '../config/secrets.ts';
import { type Agent, Roster } from '../roles/roster.ts';
import { narrowTools } from '../roles/narrow-tools.ts';
import { hasTeamTools } from '../ledger/teamwork.ts';
import { delegateTask } from '../team/delegate-task.ts';
import { askUser } from './ask-user.ts';
import { openMcp } from './mcp.ts';
import { hasWebTools, webTools } from './web.ts';

export interface ToolChoices {
  env: Environment;
  flags: Flags;
  /** The host's own tools, offered after the built-in ones. */
  tools?: readonly Tool[];
  /** False leaves only the host's tools, the plan and the goal. */
  builtinTools?: boolean;
  /** Added to the configured ones. Not journalled, so they are given again at a resume. */
  mcpServers?: readonly McpServerInput[];
}

/** What a session is given to work with. */
export interface Toolkit {
  /** In the order in which they are offered. */
  tools: readonly Tool[];
  /** Those that are of no use to a session that cannot reach the user. */
  needUser: readonly Tool[];
  /** Undefined for the standard one. */
  toolset?: 'shell';
  /** None without the built-in tools: such a session is not working on the project in its folder. */
  guidance?: Guidance;
  hooks: readonly Hook[];
  roster: Roster;
  /** The one that a new session is to play. */
  role?: Agent;
  /** For a new session's prompt. */
  memory?: string;
  warnings: string[];
  close(): Promise<void>;
}

/** `known`: the tools of a session that is being reopened. `source`: the folder that a worktree is a copy of. */
export async function gatherToolkit(
  launch: ToolChoices,
  settings: Settings,
  cwd: string,
  known?: readonly { name: string }[],
  source = cwd,
): Promise<Toolkit> {
  const apiKey = requireKey(settings, launch.env);
  const env = withoutKeys(launch.env, settings);
  const isKnown = (tool: string): boolean => known?.some(({ name }) => name === tool) ?? false;
  const { agent, agents, builtin_tools: subset, output_schema } = launch.flags;
  // A role or a list of tools is a choice already, which the setting does not override.
  const isShell = (launch.flags.toolset ?? (known || agent || subset ? undefined : settings.toolset)) === 'shell';
  // Journals from before `builtin_tools` show only by their tools that they had none.
  const hadNone = known && !isKnown('read_file') && !agent && !subset && !isShell;
  const bare = launch.builtinTools === false || subset?.length === 0 || hadNone;
  const guidance = bare ? undefined : new Guidance(cwd, env, await reachOf(settings, cwd, env, source), source);
  const offered = isShell ? shellTools : [...builtinTools, askUser, delegateTask];
  let tools = guidance ? [...offered] : [updatePlan, updateGoal];
  const { hooks = [], warnings = [] } = guidance ? await loadHooks(source, env) : {};
  const needUser = [askUser];
  let memory: string | undefined;
  const roster = await Roster.read(source, env, agents);
  const role = agent === undefined || known ? undefined : await roster.require(agent);
  const submit = await resultTool(output_schema);
  if (guidance) warnings.push(...roster.leftOut);
  if (role) warnings.push(...roster.notesOn(role));

  if (guidance) {
    const { skills, survey } = await guidance.current();
    warnings.push(...survey.warnings);
    if (!isShell && hasWebTools(settings)) {
      tools.push(...webTools({ baseUrl: settings.base_url, apiKey, env }, settings.web_call_usd));
    }
    if (skills.length || isKnown('use_skill')) tools.push(guidance.skillTool());
    // A program's own tool of that name comes first.
    if (settings.memory && !launch.tools?.some(({ name }) => name === 'remember')) {
      const file = memoryFile(source, env);
      const remember = rememberTool(file);
      needUser.push(remember);
      if (!isShell) tools.push(remember);
      if (!known) memory = readMemory(file, warnings);
    }
  }
  tools = narrowTools(tools, { tools: subset });
  // A role is a choice of tools already, which the setting does not override.
  const inTeam = known ? hasTeamTools({ tools: known }) : (launch.flags.team ?? (settings.team && !agent && !bare));
  const teamTools = inTeam ? (await import('../team/team-tools.ts')).teamTools : [];
  tools.push(...teamTools);
  for (const tool of [...(launch.tools ?? []), ...submit]) {
    if (tools.some(({ name }) => name === tool.name)) throw new OrcaError(`Two tools are named ${tool.name}.`);
    tools.push(tool);
  }

  const place = { cwd, source, env, taken: tools.map(({ name }) => name), known: known?.map(({ name }) => name) };
  const mcp = await openMcp(settings, launch.mcpServers ?? [], place);
  tools.push(...(mcp?.tools ?? []));
  warnings.push(...(mcp?.warnings ?? []));

  // A role chooses among all tools, but cannot take away the one that ends its turn.
  if (role) tools = [...new Set([...narrowTools(tools, role), ...teamTools, ...submit])];

  const { kept, dropped } = limitTools(known ? tools.filter(({ name }) => isKnown(name)) : tools);
  if (dropped.length) {
    warnings.push(
      `At most 128 tools are sent. Choose among a server's with \`tools\` in [[mcp_servers]]. Left out: ${dropped.join(', ')}.`,
    );
  }
  const toolset = isShell && guidance ? 'shell' : undefined;
  return {
    tools: kept,
    needUser,
    toolset,
    guidance,
    hooks,
    roster,
    role,
    memory,
    warnings,
    close: async () => mcp?.close(),
  };
}

/** Only a session with a schema pays for loading ajv. */
export async function resultTool(schema: JsonSchema | undefined): Promise<Tool[]> {
  return schema ? [(await import('../roles/submit-result.ts')).submitResult(schema)] : [];
}
