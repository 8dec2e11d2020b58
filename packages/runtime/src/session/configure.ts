import { isDeepStrictEqual } from 'node:util';
import { initialDialect } from '@orca/provider';
import { OrcaError } from '@orca/base';
import type { Flags, Header } from '@orca/protocol';
import { answerRoom } from '../guardrails/context.ts';
import type { Scope } from './scope.ts';

type Needs = Pick<Scope, 'settings' | 'ledger' | 'record'>;

const FIXED = {
  agent: 'agent',
  agents: 'list of agents',
  instructions: 'set of instructions',
  toolset: 'toolset',
  builtin_tools: 'choice of tools',
  output_schema: 'output schema',
  team: 'choice of --team',
} as const;

/** These are part of the prefix. To pass over a different one would leave the user believing that it holds. */
export function checkFixedFlags(header: Header, chosen: Flags): void {
  for (const [name, what] of Object.entries(FIXED) as [keyof typeof FIXED, string][]) {
    // By way of JSON, as the journal has it.
    const [given, held] = [chosen, { toolset: 'standard', team: false, ...header.flags } as Flags].map(
      (flags): unknown => JSON.parse(JSON.stringify(flags[name] ?? null)),
    );
    // A host may always withhold all built-in tools. The prefix stays, and calls to them fail.
    if (name === 'builtin_tools' && chosen[name]?.length === 0) continue;
    if (given !== null && !isDeepStrictEqual(given, held))
      throw new OrcaError(`A session keeps the ${what} that it started with. Start a new one.`);
  }
}

/** Takes in the user's choices. The model and effort change only when asked for by name, since that loses the cache. */
export function configure(scope: Needs, chosen: Flags): void {
  const { ledger, settings, record } = scope;
  const { setup, header, transcript, steps } = ledger;
  checkFixedFlags(header, chosen);
  const given = Object.fromEntries(Object.entries(chosen).filter(([, value]) => value !== undefined));
  // Naming a profile also chooses its host and its model.
  const { base_url: _, model: __, ...besideProfile } = setup.flags;
  const flags: Flags = { ...(chosen.profile ? besideProfile : setup.flags), ...given };
  const otherProfile =
    flags.profile !== setup.flags.profile || (chosen.profile && settings.base_url !== setup.endpoint);
  // A session that stays loaded does not read its settings again, and its next turn must still get these limits.
  const limits = Object.entries(given).filter(([name]) => name.startsWith('max_'));
  scope.settings = { ...settings, budget: { ...settings.budget, ...Object.fromEntries(limits) } };
  const { model = otherProfile ? settings.model : setup.request.model, effort = setup.request.effort } = chosen;
  const request = { ...setup.request, model, effort };
  // What one endpoint rejected says nothing of another.
  const endpoint = settings.base_url;
  const otherHost = setup.endpoint ? endpoint !== setup.endpoint : flags.base_url !== setup.flags.base_url;
  if (otherHost) request.dialect = initialDialect(settings.strict_tools, settings.base_url, header.tools);
  const otherModel = model !== setup.request.model;
  if (otherModel && request.dialect.text_only) request.dialect = { ...request.dialect, text_only: undefined };

  // A window learned from the endpoint stands until the model or the setting changes.
  const stillKnown = !otherModel && !otherHost && settings.context_window === header.context_window;
  const context_window = stillKnown ? setup.context_window : settings.context_window;
  const max_tokens = answerRoom(settings.max_tokens, context_window);
  if (!stillKnown || settings.max_tokens < request.max_tokens) request.max_tokens = max_tokens;

  const next = { request, context_window, mode: flags.mode ?? settings.mode, flags, endpoint };
  if (isDeepStrictEqual(next, setup)) return;
  record('settings.changed', next);
  if (steps > 0 && (otherModel || effort !== setup.request.effort)) {
    record('warning', {
      code: 'cache_lost',
      message: `A new model or effort starts a new cache: the next request pays the miss price on about ${transcript.tokens} tokens.`,
    });
  }
}
