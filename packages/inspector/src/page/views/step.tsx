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
  return (
    <>
      {attempts.map((attempt) => (
        <Failure key={attempt.number} {...attempt} />
      ))}
      {completed ? <Reply {...completed} /> : <p class="hint">No reply is recorded.</p>}
      {calls.map((call, at) => (
        <Call key={at} {...call} asking={asking} working={working} />
      ))}
    </>
  );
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

function Call({ raw, repaired, started, result, child, asking, working }: CallDetail & Waits): VNode {
  const repairs = repaired?.repairs ?? [];
  const asks = raw.id === asking;
  const mood = asks ? 'alert' : result && (result.status === 'success' ? 'good' : 'bad');
  const open = asks ? 'waits for you' : started ? 'running' : 'not started';
  // The journal names a call's child only once it has ended. Until then, it is known by its title.
  const task = started && !result && repaired?.name === 'delegate_task' ? String(repaired.arguments.task).trim() : '';
  const own = working.filter(({ title }) => task.startsWith(title.replace(/…$/, '')));
  return (
    <section class="call">
      <h3>
        <span>{inert(repaired ? describeCall(repaired) : raw.name)}</span>
        <span class="pill" data-mood={mood}>
          {result?.status ?? (repaired ? open : 'not run')}
        </span>
      </h3>
      {child && <a href={formatAddress({ id: child })}>Open child {child}</a>}
      {own.map(({ id, title }) => (
        <a key={id} href={formatAddress({ id })}>
          Child at work: {inert(title)}
        </a>
      ))}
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
