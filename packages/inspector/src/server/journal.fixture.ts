import type { EventType, OrcaEvent } from '@orca/protocol';

type EventRow = [type: EventType, payload: object];

function move(from: string, to: string, event: string, guard: string | null = null, numbers?: object): EventRow {
  return ['state.changed', { from, to, event, guard, numbers }];
}

function reply(step: number, calls: object[] = []): EventRow {
  const usage = { prompt_tokens: step * 100, cache_hit_tokens: step * 60 };
  return ['step.completed', { step, usage, cost_usd: 1, context_tokens: step * 110, reply: { calls } }];
}

/** A retried step with a repaired call, a compaction, and a second step. Records are 10 ms apart. */
export const JOURNAL = (
  [
    ['session.started', { context_window: 10_000, request: { max_tokens: 1000 }, title: 'SECRET' }],
    ['turn.started', { turn: 1, prompt: 'SECRET' }],
    move('idle', 'deciding', 'PROMPT'),
    move('deciding', 'thinking.streaming', 'prepare.done'),
    ['step.started', { step: 1 }],
    ['step.failed', { step: 1, code: 'server', message: 'SECRET', cost_usd: 0.5 }],
    move('thinking.streaming', 'thinking.backoff', 'think.done', 'canRetry', { attempts: 1 }),
    move('thinking.backoff', 'thinking.streaming', 'after'),
    ['step.started', { step: 1 }],
    reply(1, [{ id: 'a', name: 'read_file', arguments: '{"file":"SECRET"}' }]),
    ['tool.call.requested', { id: 'a', name: 'read_file', arguments: { path: 'SECRET.txt' }, repairs: ['key-alias'] }],
    move('thinking.streaming', 'toolCalling.authorizing', 'think.done', 'hasCalls'),
    move('toolCalling.authorizing', 'toolCalling.running', 'authorize.done'),
    ['child.spent', { cost_usd: 0.25 }],
    ['tool.call.completed', { id: 'a', name: 'read_file', status: 'success', data: 'SECRET' }],
    move('toolCalling.running', 'deciding', 'run.done'),
    ['settings.changed', { context_window: 5000 }],
    move('deciding', 'compacting', 'prepare.done', 'contextHigh', { tokens: 2500 }),
    ['guardrail.tripped', { code: 'contextHigh', message: 'SECRET' }],
    move('compacting', 'deciding', 'compact.done', 'shrank', { tokens: 200 }),
    move('deciding', 'thinking.streaming', 'prepare.done'),
    ['step.started', { step: 2 }],
    reply(2),
  ] satisfies EventRow[]
).map(([type, payload], at) => ({ seq: at + 1, timestamp_ms: at * 10, type, payload }) as OrcaEvent);
