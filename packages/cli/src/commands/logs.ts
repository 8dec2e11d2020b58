import { describeBatchEvent, formatTokens, isAtRest, type OrcaEvent, type SessionSnapshot } from '@orca/protocol';
import { OrcaError } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { withClient } from '../client.ts';
import { Narrator, oneLine, tail } from '../output/narrator.ts';
import { type Line, print, printJson, say } from '../output/terminal.ts';

interface LogsOptions {
  follow?: boolean;
  json?: boolean;
  verbose?: boolean;
}

export function logs(given: string, options: LogsOptions): Promise<void> {
  return withClient(async (client) => {
    const { id, kind } = await client.find(given, { anywhere: true });
    return (kind === 'batch' ? batchLog : sessionLog)(client, id, options);
  });
}

async function batchLog(client: Client, id: string, { follow, json }: LogsOptions): Promise<void> {
  const closed = new AbortController();
  process.stdout.once('error', () => closed.abort());
  for await (const { state, events } of client.batches.follow(id, closed.signal)) {
    for (const event of events) {
      const line = describeBatchEvent(event);
      if (json) printJson(event);
      else if (line) say(`${new Date(event.timestamp_ms).toTimeString().slice(0, 8)}  ${line}`);
    }
    if (!follow || state.atRest) return;
  }
}

function sessionLog(client: Client, id: string, { follow, json, verbose }: LogsOptions): Promise<void> {
  const narrator = new Narrator();
  let resting = true;
  return new Promise<void>((finish, fail) => {
    let caughtUp = false;
    let after = 0;
    const onEvent = (event: OrcaEvent, snapshot: SessionSnapshot): void => {
      if (!follow && /\.(delta|output)$/.test(event.type)) return;
      after = event.seq;
      if (json) printJson(event);
      else print(process.stdout, [...(verbose ? detail(event) : []), ...story(event, snapshot, narrator)]);
      resting = isAtRest(snapshot.state) && !snapshot.turn.open;
      if (caughtUp && resting) finish();
    };
    process.stdout.once('error', () => finish());
    client
      .follow(id, { onEvent, onError: fail })
      .then(async (stop) => {
        // A remote session's journal is at rest until a worker takes up its command, so it cannot tell the end.
        if (follow && (await client.summary(id))?.worker !== undefined) {
          const [last] = await client.wait([id]);
          stop();
          await client.follow(id, { after, onEvent, onError: fail });
          return last?.unwritten ? fail(new OrcaError(last.activity)) : finish();
        }
        caughtUp = true;
        if (!follow || resting) return finish();
        client.watch(([session]) => session?.unwritten && fail(new OrcaError(session.activity)), [id]);
      })
      .catch(fail);
  });
}

function story(event: OrcaEvent, { plan }: SessionSnapshot, narrator: Narrator): Line[] {
  const { type, payload } = event;
  if (type === 'session.started')
    return [[`session ${event.session_id} · ${payload.request.model} · ${payload.cwd}`, 'dim']];
  if (type === 'turn.started') return [[''], [`> ${payload.prompt ?? '(resumed)'}`, 'bold']];
  if (type === 'steering.queued') return [[`> ${payload.text}`, 'bold']];
  if (type === 'user.command') {
    const ending = payload.exit_code === null ? 'stopped' : `exit ${payload.exit_code}`;
    return [[`! ${oneLine(payload.command)} (${ending})`, 'bold'], ...tail(payload.output)];
  }
  if (type === 'user.image') return [[`attached ${oneLine(payload.name)}`, 'dim']];
  if (type === 'approval.resolved') return [[`  ${payload.decision}${payload.text ? `: ${payload.text}` : ''}`, 'dim']];
  if (type === 'workspace.undone') return [[`undone: ${payload.restored.join(', ')}`]];
  if (type === 'worktree.merged') return [[`merged into ${payload.into}`]];
  return type === 'session.completed' ? [[payload.report], ...narrator.evidence(payload, plan)] : narrator.lines(event);
}

function detail({ type, payload }: OrcaEvent): Line[] {
  const field = (name: string, text?: string): Line[] =>
    text ? [[`   ${name}: ${text.replaceAll('\n', '\n     ')}`, 'dim']] : [];
  switch (type) {
    case 'step.completed': {
      const { step, finish_reason, context_tokens, usage, reply } = payload;
      return [
        [
          `── step ${step} · ${finish_reason} · context ${formatTokens(context_tokens)} · ${formatTokens(usage.cache_hit_tokens)} cached`,
          'cyan',
        ],
        ...field('reasoning', reply.reasoning),
        ...field('text', reply.text),
        ...field('markup', reply.markup),
        ...reply.calls.flatMap((call) => field('raw call', `${call.name} ${call.arguments}`)),
      ];
    }
    case 'step.failed':
      return [[`── step ${payload.step} · ${payload.code}`, 'cyan'], ...field('failure', payload.message)];
    case 'tool.call.requested':
      return payload.repairs.length
        ? field(`repaired (${payload.repairs.join(', ')})`, `${payload.name} ${JSON.stringify(payload.arguments)}`)
        : [];
    case 'tool.call.completed':
      return field('result', payload.data);
    case 'note.added':
      return field('told the model', payload.text);
    default:
      return [];
  }
}
