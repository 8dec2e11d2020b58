import { describeCall, formatTokens, inert } from '@orca/protocol';
import type { VNode } from 'preact';
import type { Attempt, CallDetail, SessionRow, StepDetail } from '../../server/protocol.ts';
import { formatMs, formatUsd } from '../format.ts';
import { formatAddress } from '../replay/address.ts';
import { Text } from './text.tsx';
import { NoticeCard } from './transition.tsx';

interface Waits {
  /** The id of the call that waits for the user. */
  asking?: string;
  /** The session's children that are at work. */
  working: SessionRow[];
}

/** A step's failed attempts, its raw reply, and each call from the model's words to its result. */
export function Step({ attempts, completed, calls, asking, working }: StepDetail & Waits): VNode {
  const children = childrenOf(calls, working);
  return (
    <>
      {attempts.map((attempt) => (
        <Failure key={attempt.number} {...attempt} />
      ))}
      {completed ? <Reply {...completed} /> : <p class="hint">No reply is recorded.</p>}
      {calls.map((call, at) => (
        <Call key={at} {...call} asking={asking} atWork={children[at]} />
      ))}
    </>
  );
}

/** A call's result names its child. Until then it is known by its title, and among children alike by its number. */
function childrenOf(calls: CallDetail[], working: SessionRow[]): (SessionRow | undefined)[] {
  const left = working.toSorted((a, b) => (a.name ?? '').localeCompare(b.name ?? '', 'en', { numeric: true }));
  return calls.map(({ repaired, started, result }) => {
    if (!started || result || repaired?.name !== 'delegate_task') return undefined;
    const task = `${String(repaired.arguments.task)
      .trim()
      .replace(/[ \t\r]*\n.*/s, '')}\n`;
    const at = left.findIndex(({ title }) => task.startsWith(title.endsWith('…') ? title.slice(0, -1) : `${title}\n`));
    return at < 0 ? undefined : left.splice(at, 1)[0];
  });
}

function Failure({ number, failure, waited_ms }: Attempt): VNode | null {
  if (!failure) return null;
  const { code, message, retry_in_ms: planned } = failure;
  const title = [`Attempt ${number} failed: ${code}`];
  if (planned !== undefined) title.push(describeWait(planned, waited_ms));
  return <NoticeCard title={title.join(' · ')} text={message} mood="bad" />;
}

function describeWait(planned: number, waited?: number): string {
  if (waited === undefined) return `retry due after ${formatMs(planned)}`;
  return `waited ${formatMs(waited)}${waited < planned ? ` of ${formatMs(planned)}` : ''}`;
}

function Reply({ purpose, kind, finish_reason, usage, cost_usd, reply }: NonNullable<StepDetail['completed']>): VNode {
  const tokens = `${formatTokens(usage.prompt_tokens)} in, ${formatTokens(usage.completion_tokens)} out`;
  return (
    <>
      <p class="facts">
        <span title={`finish_reason: ${inert(finish_reason)}`}>{purpose === 'work' ? kind : purpose}</span>
        {` · ${tokens} · ${formatUsd(cost_usd)}`}
      </p>
      <Text label="Reasoning" text={reply.reasoning} prose />
      <Text label="Text" text={reply.text} prose />
      <Text label="Leaked markup" text={reply.markup} />
    </>
  );
}

function Call({
  raw,
  repaired,
  started,
  result,
  child,
  asking,
  atWork,
}: CallDetail & { asking?: string; atWork?: SessionRow }): VNode {
  const repairs = repaired?.repairs ?? [];
  const asks = raw.id === asking;
  const mood = asks ? 'alert' : result && (result.status === 'success' ? 'good' : 'bad');
  const open = asks ? 'waits for you' : started ? 'running' : 'not started';
  return (
    <section class="call">
      <h3>
        <span>{inert(repaired ? describeCall(repaired) : raw.name)}</span>
        <span class="pill" data-mood={mood}>
          {result?.status ?? (repaired ? open : 'not run')}
        </span>
      </h3>
      {child && <a href={formatAddress({ id: child })}>Open child {child}</a>}
      {atWork && <a href={formatAddress({ id: atWork.id })}>Child at work: {inert(atWork.title)}</a>}
      <Text
        label={repairs.length ? 'As written' : 'Arguments'}
        text={repaired?.name === raw.name ? raw.arguments : `${raw.name} ${raw.arguments}`}
      />
      {repairs.length > 0 && (
        <Text label={`After repair: ${repairs.join(', ')}`} text={JSON.stringify(repaired?.arguments)} />
      )}
      <Text
        label="Result"
        text={result ? [result.message, result.data].filter(Boolean).join('\n') : repaired?.refusal}
      />
      <Text label="Diff" text={result?.details?.diff} />
    </section>
  );
}
