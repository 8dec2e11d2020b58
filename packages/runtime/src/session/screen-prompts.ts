import type { HookNeeds } from './hooks.ts';
import type { Scope } from './scope.ts';

/**
 * Shows the hooks what the user has said since the last request, and expands each `/NAME`. Resolves to why the turn
 * must end, if a hook has refused all that there was for it to do.
 */
export async function screenPrompts(
  scope: HookNeeds & Pick<Scope, 'guidance'>,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { ledger, record, guidance } = scope;
  const { screened } = scope.done;
  guidance?.setSession(scope.id, ledger.setup.request.effort);
  const hooks = scope.hooks.length > 0 ? await import('./hooks.ts') : undefined;
  if (!ledger.header.parent_id) await hooks?.onSessionStart(scope, signal);
  const refusals: string[] = [];
  for (const words of ledger.unsent.filter((each) => !screened.has(each))) {
    const { text: prompt } = words;
    const refusal = await hooks?.onPrompt(scope, prompt, signal);
    // End the turn here, or its closing report would send the prompt unchecked. A cancel ignores this reason.
    if (hooks && signal.aborted) return "The turn's time ran out before the hooks had checked the prompt.";
    screened.add(words);
    const warn = (message: string): void => record('warning', { code: 'settings', message });
    const text = refusal ? null : await guidance?.expand(prompt, warn);
    if (text === undefined) continue;
    record('prompt.revised', { prompt, text });
    if (ledger.goal.goal === prompt) record('goal.updated', { goal: text, status: 'active' });
    if (refusal) refusals.push(refusal);
  }
  const ends = ledger.turn.steps === 0 && ledger.unsent.length === 0 ? refusals.pop() : undefined;
  for (const message of refusals) record('warning', { code: 'prompt_refused', message });
  return ends;
}
