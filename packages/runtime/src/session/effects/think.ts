import { DEFAULT_CONTEXT_WINDOW, type Failure, type Reply, retryDelayMs } from '@orca/provider';
import { prepareCall } from '@orca/tools';
import { answerRoom, compactionThreshold } from '../../guardrails/context.ts';
import { remainingMs, type Scope, type Trouble } from '../scope.ts';
import type { Effect } from './effect.ts';
import { recordFailure, type StepNeeds, step } from './step.ts';

type Needs = StepNeeds & Pick<Scope, 'tools' | 'root' | 'remote' | 'shell'>;

const TRIES_BEFORE_FALLBACK = 3;
const TRIES_BEFORE_OUTAGE = 3;
const MAX_ADAPTATIONS = 8;
const LONG_REQUEST_TOKENS = 8000;
const PATIENCE_STEP = 4;
/** The request goes out first. */
const PREPARE_AFTER_MS = 50;

export const think: Effect<Needs> = async (scope, signal) => {
  // The last step is saved while the model thinks, when no call can change the files.
  const saving = scope.remote?.save();
  saving?.catch(() => undefined);
  const preparing = setTimeout(() => prepareCommand(scope), PREPARE_AFTER_MS);
  const { reply, failure: refusal } = await step(scope, signal, 'work').finally(() => clearTimeout(preparing));
  await saving;
  if (reply) return accept(scope, reply);

  const { failures } = scope.ledger.turn;
  // Wordings are endless, and a compaction that does not help costs less than a turn that ends for want of one.
  const guessed = refusal.about_size && !failures.overflow && mayBeTooLong(scope);
  const failure: Failure = guessed ? { ...refusal, kind: 'overflow' } : blameImages(scope, refusal);
  if (failure.stalled) allowLongerSilence(scope);
  const count = (failures[failure.kind] ?? 0) + 1;
  // Finding out what a host accepts does not use up the retries.
  const { unsupported: _, overflow: __, ...passing } = failures;
  const attempts = Object.values(passing).reduce((sum, each) => sum + each, 1);
  const adapted = !guessed && adapt(scope, failure, count, attempts);
  const hold = adapted || signal.aborted ? null : holdKey(scope, failure, attempts);
  const retryInMs = adapted ? 0 : hold ? null : backOff(scope, failure, count, attempts);
  recordFailure(scope, failure, retryInMs);
  return { hold, failure: { kind: failure.kind, message: failure.message, count, attempts, retryInMs } };
};

/** What fails here fails again for the command, which reports it. */
function prepareCommand({ root, shell, settings }: Needs): void {
  void Promise.allSettled([root.tracker.prepare(), shell.standBy(), settings.keys?.survey(root.ledger.turn)]);
}

function accept({ ledger, tools, record }: Needs, reply: Reply): undefined {
  const { request } = ledger.setup;
  const { reasoning_field } = reply;
  if (reply.reasoning && reasoning_field !== request.dialect.reasoning_field) {
    record('settings.changed', { request: { ...request, dialect: { ...request.dialect, reasoning_field } } });
  }
  if (ledger.turn.reply !== 'calls') return undefined;
  for (const raw of reply.calls) {
    const call = prepareCall(raw, tools, { strict: request.dialect.strict !== 'off' });
    const repairs = reply.markup?.recovered ? ['leaked-markup', ...call.repairs] : call.repairs;
    record('tool.call.requested', { id: raw.id, ...call, repairs });
  }
  return undefined;
}

/** A long request, to a model whose window neither the user nor the host has stated. */
function mayBeTooLong({ ledger: { steps, transcript, setup } }: Needs): boolean {
  return steps > 0 && transcript.tokens > LONG_REQUEST_TOKENS && setup.context_window === DEFAULT_CONTEXT_WINDOW;
}

/** An image stays in the history, so a refusal in an unknown wording would otherwise meet every later request. */
function blameImages({ ledger: { setup, transcript } }: Needs, refusal: Failure): Failure {
  const { dialect } = setup.request;
  if (refusal.kind !== 'bad_request' || transcript.imageChars === 0 || dialect.text_only) return refusal;
  const message = 'The server rejected a request that held an image, so images are left out.';
  return { ...refusal, kind: 'unsupported', message, adapt: { dialect: { ...dialect, text_only: true } } };
}

/** vLLM and Ollama send nothing while the model writes a call's arguments, so the same wait would fail again. */
function allowLongerSilence({ ledger, settings, record }: Needs): void {
  const { request } = ledger.setup;
  const { patience: before = 1 } = request.dialect;
  const patience = Math.min(
    before * PATIENCE_STEP,
    settings.first_token_timeout_seconds / settings.idle_timeout_seconds,
  );
  if (patience > before)
    record('settings.changed', { request: { ...request, dialect: { ...request.dialect, patience } } });
}

/** Holds every session on this key, if the failure is one that they would all meet. */
function holdKey({ gate, settings }: Needs, failure: Failure, attempts: number): Trouble['reason'] | null {
  if (!gate) return null;
  const { kind, message, retryable, stalled } = failure;
  const isDown = retryable && ['capacity', 'server', 'connection'].includes(kind);
  // These often pass by themselves, so they get all their retries first.
  const isSlow = kind === 'rate_limit' || (kind === 'timeout' && !stalled);
  const tired = attempts > settings.max_retries || (isDown && attempts >= TRIES_BEFORE_OUTAGE);
  const reason = kind === 'balance' ? kind : (isDown || isSlow) && (tired || gate.trouble()) ? 'outage' : null;
  if (reason && failure.retry_after_ms) gate.throttle(retryDelayMs(attempts, failure));
  if (reason && gate.hold({ reason, message })) return reason;
  gate.heard({ whole: false });
  return null;
}

function backOff(scope: Needs, failure: Failure, count: number, attempts: number): number | null {
  // A reply that loops is paid for in full each time, so it gets one more try only.
  const spent = attempts > scope.settings.max_retries || (failure.kind === 'repetition' && count > 1);
  if (!failure.retryable || spent) return null;
  const delay = retryDelayMs(attempts, failure);
  if (failure.kind === 'rate_limit') scope.gate?.throttle(delay);
  return Math.ceil(Math.min(delay, remainingMs(scope)));
}

/** Changes the session's settings where the failure shows how. True: the request is worth sending again at once. */
function adapt(scope: Needs, failure: Failure, count: number, attempts: number): boolean {
  const { ledger, settings, record } = scope;
  const { request } = ledger.setup;
  if (failure.kind === 'overflow') return learnWindow(scope, failure);
  if (failure.adapt && count <= MAX_ADAPTATIONS) {
    record('settings.changed', { request: { ...request, ...failure.adapt } });
    record('warning', { code: 'request_adapted', message: failure.message });
    return true;
  }
  const model = settings.fallback_model;
  const tired = count >= TRIES_BEFORE_FALLBACK || attempts > settings.max_retries;
  if (failure.kind !== 'capacity' || !tired || !model || model === request.model) return false;
  record('settings.changed', { request: { ...request, model } });
  record('warning', {
    code: 'fallback_model',
    message: `${request.model} is at capacity, so the session goes on with ${model}. Its first request is not cached.`,
  });
  return true;
}

function learnWindow({ ledger, record }: Needs, failure: Failure): boolean {
  const { request, context_window: assumed } = ledger.setup;
  const tokens = Math.max(failure.prompt_tokens ?? 0, ledger.transcript.tokens);
  // Without a number, all that is known is that this request was too large.
  const window = Math.min(
    assumed,
    failure.context_window ?? Math.max(4096, Math.floor(0.75 * (tokens + request.max_tokens))),
  );
  if (window === assumed) return false;
  const max_tokens = answerRoom(request.max_tokens, window);
  record('settings.changed', { context_window: window, request: { ...request, max_tokens } });
  record('warning', {
    code: 'context_window',
    message: `The model's window is smaller than context_window (${assumed}); going on with ${window} tokens.`,
  });
  return (
    ledger.steps === 0 || (failure.context_window !== undefined && tokens <= compactionThreshold(max_tokens, window))
  );
}
