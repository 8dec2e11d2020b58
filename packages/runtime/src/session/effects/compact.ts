import { clip } from '@orca/tools';
import { compactionThreshold } from '../../guardrails/context.ts';
import { latestSteps, summaryMessage, trimResults } from '../../ledger/compaction.ts';
import { type Cuts, compacted, messageTokens } from '../../ledger/transcript.ts';
import type { HookNeeds } from '../hooks.ts';
import type { Scope } from '../scope.ts';
import { screenPrompts } from '../screen-prompts.ts';
import type { Effect } from './effect.ts';
import { recordFailure, type StepNeeds, step } from './step.ts';

type Needs = HookNeeds & StepNeeds & Pick<Scope, 'guidance' | 'parent'>;

const INSTRUCTION =
  '<note>The history is about to be replaced by your summary of it. Do not call tools. In under 1,000 words, say ' +
  'what has been done and found, which decisions were made and why, what failed, the exact paths, names and commands ' +
  "that still matter, and what comes next. The user's messages, the goal and the plan are kept for you.</note>";

/** Each compaction costs a cache miss, so it aims well under the threshold and is then not needed for long. */
const TARGET_SHARE = 0.4;
const LATEST_SHARE = 0.2;

export const compact: Effect<Needs> = async (scope, signal) => {
  const { ledger, record } = scope;
  if (ledger.openCalls.size || ledger.steps === 0) return undefined;
  // A cancelled turn can leave a prompt that no hook has checked, and the request for a summary would carry it.
  if (!ledger.turn.open && ledger.unsent.length > 0 && !scope.parent) {
    const refusal = await screenPrompts(scope, signal);
    if (signal.aborted) return undefined;
    if (refusal) record('warning', { code: 'prompt_refused', message: refusal });
  }

  const { transcript, setup, turn } = ledger;
  const { messages, tokens: before_tokens, toolTokens } = transcript;
  const estimate = (cuts: Cuts): number =>
    compacted(messages, cuts).reduce((sum, message) => sum + messageTokens(message), toolTokens);
  // Dense text costs more than the estimate says, and the server's count shows by how much.
  const scale = Math.max(1, before_tokens / estimate({ trimmed: [] }));
  const threshold = compactionThreshold(setup.request.max_tokens, setup.context_window);
  const room = Math.max(0, Math.min(threshold, before_tokens)) / scale;
  const keep_from = latestSteps(messages, room * LATEST_SHARE);

  let method: 'trim' | 'summary' | 'journal' = 'trim';
  let cuts: Cuts = { trimmed: trimResults(messages, keep_from, ledger.userWords) };
  if (!turn.open || estimate(cuts) > room * TARGET_SHARE) {
    const fits = before_tokens + setup.request.max_tokens < setup.context_window * 0.98 && !turn.failures.overflow;
    const { reply, failure } = fits ? await step(scope, signal, 'summary', INSTRUCTION) : {};
    if (failure) recordFailure(scope, failure);
    if (signal.aborted) return undefined;
    const written = reply?.calls.length === 0 ? clip(reply.text.trim(), Math.floor(room * LATEST_SHARE * 3)) : '';
    method = written ? 'summary' : 'journal';
    const summarize = (from: number): Cuts => ({
      trimmed: [],
      summary: { text: summaryMessage(ledger, written, from, room), keep_from: from },
    });
    cuts = summarize(keep_from);
    // A long request can leave no room for the latest steps. Losing them is better than stopping.
    if (estimate(cuts) * scale > threshold * 0.9) cuts = summarize(messages.length);
  }

  const after_tokens = Math.ceil(estimate(cuts) * scale);
  if (after_tokens < before_tokens) record('compaction.completed', { method, before_tokens, after_tokens, ...cuts });
  else if (!turn.open) record('warning', { code: 'compaction', message: 'The history is too short to compact.' });
  return undefined;
};
