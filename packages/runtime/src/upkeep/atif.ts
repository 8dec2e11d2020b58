// A session in the Agent Trajectory Interchange Format, which Harbor reads. It refuses unknown fields, except in `extra`.
import type { SessionStore } from '../journal/session-store.ts';
import { existsSync } from 'node:fs';
import { renderEnvelope } from '@orca/tools';
import type { OrcaEvent, Outcome } from '@orca/protocol';
import { readLedger } from '../journal/history.ts';
import { journalPath } from '../journal/paths.ts';
import { commandNote } from '../ledger/attachments.ts';

interface Metrics {
  prompt_tokens: number;
  completion_tokens: number;
  cached_tokens: number;
  cost_usd: number;
}

interface Step {
  source: 'system' | 'user' | 'agent';
  message: string;
  timestamp: string;
  model_name?: string;
  reasoning_effort?: string;
  reasoning_content?: string;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: object; extra?: object }[];
  observation?: { results: { source_call_id: string; content: string }[] };
  metrics?: Metrics;
  extra?: object;
}

/** What the guardrails knew of a step's calls, by which `npm run bench -- recorded` replays it. */
interface Observed {
  details?: Record<string, object>;
  changed?: object[];
}

/** One Orca step is one agent step. Children are embedded, and the totals count what they spent. */
export async function exportTrajectory(store: SessionStore, id: string, version: string): Promise<object> {
  const steps: Step[] = [];
  const children = new Set<string>();
  const spent: Metrics[] = [];
  const steering: string[] = [];
  let reply: (Step & { extra: Observed }) | undefined;
  let outcome: Outcome | undefined;

  const { header, setup } = await readLedger(store, id, (event, ledger) => {
    const { type, payload } = event;
    const timestamp = new Date(event.timestamp_ms).toISOString();
    const add = (source: Step['source'], message: string, extra?: object): void =>
      void steps.push({ source, message, timestamp, extra });
    const metrics = metricsOf(event);
    if (metrics) spent.push(metrics);

    if (type === 'session.started') add('system', payload.system);
    else if (type === 'turn.started' && payload.prompt !== null) add('user', payload.prompt);
    else if (type === 'steering.queued') steering.push(payload.text);
    else if (type === 'steering.taken') for (const text of steering.splice(0, payload.count)) add('user', text);
    else if (type === 'steering.withdrawn') steering.length = 0;
    else if (type === 'user.command') add('user', commandNote(payload), { command: payload.command });
    // The format takes an image only as the path of a file, which an export does not have.
    else if (type === 'user.image') add('user', `[image: ${payload.name}]`, { image: payload.name });
    else if (type === 'note.added') add('system', payload.text, { note: payload.code });
    else if (type === 'compaction.completed')
      add('system', payload.summary?.text ?? '', { compaction: payload.method });
    else if (type === 'child.spent') children.add(payload.child_id);
    else if (type === 'session.completed') outcome = payload;
    else if (type === 'step.completed') {
      const { model: model_name, effort: reasoning_effort } = ledger.setup.request;
      const { purpose, finish_reason } = payload;
      const said = { message: payload.reply.text, reasoning_content: payload.reply.reasoning || undefined };
      const extra: Observed & Record<string, unknown> = { purpose, finish_reason };
      reply = { source: 'agent', timestamp, model_name, reasoning_effort, ...said, metrics, extra };
      steps.push(reply);
    } else if (type === 'tool.call.requested' && reply) {
      const { id: tool_call_id, name: function_name, repairs } = payload;
      const extra = repairs.length ? { repairs } : undefined;
      (reply.tool_calls ??= []).push({ tool_call_id, function_name, arguments: payload.arguments, extra });
    } else if (type === 'tool.call.completed' && reply?.tool_calls?.some((call) => call.tool_call_id === payload.id)) {
      reply.observation ??= { results: [] };
      reply.observation.results.push({ source_call_id: payload.id, content: renderEnvelope(payload) });
      const { exit, empty } = payload.details ?? {};
      if (exit || empty) (reply.extra.details ??= {})[payload.id] = { exit, empty };
    } else if (type === 'workspace.changed' && reply) {
      const { files, created, deleted, after } = payload;
      (reply.extra.changed ??= []).push({ files, created, deleted, after });
    }
  });

  const total = (name: keyof Metrics): number => spent.reduce((sum, each) => sum + each[name], 0);
  // A child may have been removed since.
  const kept = [...children].filter((child) => existsSync(journalPath(store.home, child)));
  const embedded = await Promise.all(kept.map((child) => exportTrajectory(store, child, version)));
  return {
    schema_version: 'ATIF-v1.8',
    session_id: id,
    trajectory_id: id,
    agent: {
      name: 'orca',
      version,
      model_name: setup.request.model,
      tool_definitions: header.tools.map((tool) => ({ type: 'function', function: tool })),
    },
    steps: steps.map((step, index) => ({ step_id: index + 1, ...step })),
    final_metrics: {
      total_prompt_tokens: total('prompt_tokens'),
      total_completion_tokens: total('completion_tokens'),
      total_cached_tokens: total('cached_tokens'),
      total_cost_usd: total('cost_usd'),
      total_steps: steps.length,
    },
    subagent_trajectories: embedded.length ? embedded : undefined,
    extra: { outcome, cwd: header.worktree?.source ?? header.cwd },
  };
}

function metricsOf({ type, payload }: OrcaEvent): Metrics | undefined {
  if (type !== 'step.completed' && type !== 'step.failed' && type !== 'child.spent' && type !== 'tool.call.completed') {
    return undefined;
  }
  const usage = 'usage' in payload ? payload.usage : undefined;
  return {
    prompt_tokens: usage?.prompt_tokens ?? 0,
    completion_tokens: usage?.completion_tokens ?? 0,
    cached_tokens: usage?.cache_hit_tokens ?? 0,
    cost_usd: payload.cost_usd ?? 0,
  };
}
