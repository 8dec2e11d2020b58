import { resolve } from 'node:path';
import { EFFORTS, type Flags, MODES, TOOLSETS } from '@orca/protocol';
import { type Command, InvalidArgumentError, Option } from 'commander';

/** The exit code when `--timeout` runs out, as for `timeout(1)`. */
export const TIMED_OUT = 124;

export interface SessionOptions {
  cwd?: string;
  model?: string;
  effort?: Flags['effort'];
  baseUrl?: string;
  profile?: string;
  mode?: Flags['mode'];
  goal?: boolean;
  verifier?: string;
  ratchet?: boolean;
  offPeak?: boolean;
  agent?: string;
  toolset?: Flags['toolset'];
  review?: boolean;
  team?: boolean;
  maxSteps?: number;
  maxTurns?: number;
  maxToolCalls?: number;
  maxTokensTotal?: number;
  maxCostUsd?: number;
  maxWallTimeSecs?: number;
}

export function positive(text: string): number {
  const value = Number(text);
  if (!(value > 0 && value <= Number.MAX_SAFE_INTEGER)) throw new InvalidArgumentError('Give a number above 0.');
  return value;
}

export function whole(text: string): number {
  if (!/^0*[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

/** An unset shell variable would otherwise switch the option off unseen. */
function notBlank(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError('It is empty.');
  return text;
}

export function port(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 0 to 65535.');
  return Number(text);
}

export function choice(flags: string, description: string, values: readonly string[]): Option {
  return new Option(flags, description).choices(values).argParser((text) => {
    if (!values.includes(text.toLowerCase())) throw new InvalidArgumentError(`Use one of: ${values.join(', ')}.`);
    return text.toLowerCase();
  });
}

export function withEndpointOptions(command: Command): Command {
  return command
    .option('--profile <name>', 'a host and model from [profiles.NAME] in config.toml', notBlank)
    .option('--model <name>', 'the model (default: deepseek-flash)')
    .option('--base-url <url>', "a DeepSeek-compatible endpoint (default: DeepSeek's)");
}

export const TEAM_HELP = 'let the model lead teammates, through messages and a task board';

/** The flags of every command that starts a session. */
export function withSessionOptions(command: Command): Command {
  return withTurnOptions(command.option('--cwd <folder>', 'where to work (default: here)'))
    .option('--agent <name>', 'take this role: explorer, planner, reviewer, or an agent file of yours', notBlank)
    .addOption(
      choice('--toolset <name>', 'shell offers the model only bash and its jobs (default: standard)', TOOLSETS),
    )
    .option('--team', TEAM_HELP)
    .option('--review', 'have a fresh reviewer read the diff before the work counts as done; findings go back once');
}

/** Those that can change from one turn to the next. */
export function withTurnOptions(command: Command): Command {
  return withEndpointOptions(command)
    .addOption(choice('--effort <level>', 'how hard the model thinks (default: high)', EFFORTS))
    .addOption(choice('--mode <mode>', 'what may run unasked (default: auto-edit)', MODES))
    .option('--goal', 'treat the prompt as a goal: go on until it is met or blocked')
    .option('--verifier <command>', 'a command that must pass before the turn counts as a success', notBlank)
    .option('--ratchet', 'let tests that fail at the start go on failing, and no others')
    .option('--max-steps <n>', 'model requests in a turn (default: 200)', whole)
    .option('--max-turns <n>', 'the same as --max-steps', whole)
    .option('--max-tool-calls <n>', 'tool calls in a turn', whole)
    .option('--max-tokens-total <n>', 'input and output tokens in a turn', whole)
    .option('--max-cost-usd <usd>', 'cost of a turn (default: 5)', positive)
    .option('--max-wall-time-secs <seconds>', 'length of a turn', positive);
}

export function flagsOf(options: SessionOptions): Flags {
  return {
    model: options.model,
    effort: options.effort,
    base_url: options.baseUrl,
    profile: options.profile,
    mode: options.mode,
    verifier: options.verifier,
    ratchet: options.ratchet,
    off_peak: options.offPeak,
    agent: options.agent,
    toolset: options.toolset,
    review: options.review,
    team: options.team,
    max_steps: options.maxSteps ?? options.maxTurns,
    max_tool_calls: options.maxToolCalls,
    max_tokens_total: options.maxTokensTotal,
    max_cost_usd: options.maxCostUsd,
    max_wall_time_secs: options.maxWallTimeSecs,
  };
}

export function cwdOf({ cwd = '.' }: SessionOptions): string {
  return resolve(cwd);
}
