import { estimateTokens, type Failure, type Message, type Reply, type ReplyResult, type Usage } from '@orca/provider';
import { priceOf } from '../../config/prices.ts';
import { classifyReply } from '../../guardrails/classify-reply.ts';
import type { Payload } from '@orca/protocol';
import type { Scope } from '../scope.ts';
import { redactStream } from '../../config/secrets.ts';

export type StepNeeds = Pick<Scope, 'settings' | 'ledger' | 'record' | 'model' | 'gate' | 'done'>;

type Purpose = Payload<'step.started'>['purpose'];

/** Real text has 3 to 5 characters to a token. */
const MAX_CHARS_PER_TOKEN = 7;

/** Sends one request. A reply is journalled here; the caller journals a failure, once it knows what follows. */
export async function step(
  scope: StepNeeds,
  signal: AbortSignal,
  purpose: Purpose,
  instruction?: string,
): Promise<ReplyResult> {
  const { model, ledger, settings, record } = scope;
  const number = ledger.steps + 1;
  followExtraBody(scope);
  record('step.started', { step: number, purpose, instruction });
  const deltas = {
    text: redactStream(settings.keys, (text) => record('assistant.message.delta', { text })),
    reasoning: redactStream(settings.keys, (text) => record('assistant.reasoning.delta', { text })),
  };
  const request = ledger.request(instruction);
  const result = await model(request, {
    signal,
    firstTokenTimeoutMs: settings.first_token_timeout_seconds * 1000,
    idleTimeoutMs: settings.idle_timeout_seconds * 1000 * (request.settings.dialect.patience ?? 1),
    onDelta(channel, text) {
      scope.gate?.heard({ whole: false });
      if (purpose !== 'summary') deltas[channel](text);
    },
  });
  const { reply } = result;
  if (!reply) return result;
  scope.gate?.heard({ whole: true });

  const { reasoning, text, calls, markup, finish_reason } = reply;
  const usage = reply.usage ?? estimateUsage(scope, reply);
  if (reply.usage) noticeCutPrompt(scope, request.messages, reply.usage.prompt_tokens);
  record('step.completed', {
    step: number,
    purpose,
    finish_reason,
    kind: classifyReply(
      reply,
      purpose === 'work' ? request.tools : [],
      ledger.turn.reply === 'announcement' && ledger.evidence.files.size > 0,
    ),
    usage,
    cost_usd: reply.cost_usd ?? price(scope, usage),
    context_tokens: usage.prompt_tokens + usage.completion_tokens,
    reply: { reasoning, text, calls, markup: markup?.raw },
  });
  return result;
}

export function recordFailure(
  scope: StepNeeds,
  { kind, message, usage, cost_usd }: Failure,
  retryInMs?: number | null,
): void {
  scope.record('step.failed', {
    step: scope.ledger.steps + 1,
    code: kind,
    message,
    retry_in_ms: retryInMs ?? undefined,
    usage,
    cost_usd: cost_usd ?? (usage && price(scope, usage)),
  });
}

/** The journal holds the parameters too, so that any request can be rebuilt. */
function followExtraBody({ ledger, settings: { extra_body }, record }: StepNeeds): void {
  const { request } = ledger.setup;
  if (JSON.stringify(extra_body) === JSON.stringify(request.dialect.extra_body)) return;
  record('settings.changed', { request: { ...request, dialect: { ...request.dialect, extra_body } } });
}

/** Ollama drops the start of a prompt that is too long, and answers as if nothing had happened. */
function noticeCutPrompt(scope: StepNeeds, messages: readonly Message[], counted: number): void {
  const chars = messages.reduce((sum, { content }) => sum + (typeof content === 'string' ? content.length : 0), 0);
  if (counted === 0 || chars < counted * MAX_CHARS_PER_TOKEN || scope.done.warnedOfCut) return;
  scope.done.warnedOfCut = true;
  scope.record('warning', {
    code: 'prompt_cut',
    message:
      `The server counted only ${counted} tokens in ${chars} characters, so it has probably cut the prompt. ` +
      'Raise its window (for Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx), and set context_window to the same size.',
  });
}

function price({ ledger, settings }: StepNeeds, usage: Usage): number {
  return priceOf(settings, ledger.setup.request.model, usage);
}

/** Some hosts report no usage, and budgets must still count. */
function estimateUsage({ ledger }: StepNeeds, { reasoning, text, calls }: Reply): Usage {
  return {
    prompt_tokens: ledger.transcript.tokens,
    cache_hit_tokens: 0,
    completion_tokens: estimateTokens(reasoning + text + calls.map((call) => call.arguments).join('')),
    reasoning_tokens: estimateTokens(reasoning),
  };
}
