import { plural } from '@orca/base';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { StepDetail } from '../../server/protocol.ts';
import { excerpt } from '../format.ts';
import { useJson } from '../hooks.ts';
import { type RequestMessage, type RequestBody, readRequest } from '../replay/request.ts';
import { Text } from './text.tsx';

const FIRST_MESSAGES = 6;

/** A retry may change the request, so this shows the attempt that was the latest at `transition`. */
export function Request({ id, step, transition }: { id: string; step: StepDetail; transition: number }): VNode {
  const attempt = step.attempts.findLast((each) => each.transition <= transition)?.number ?? 1;
  const wanted = `sessions/${id}/requests/${step.step}/${attempt}`;
  const { path, value, error } = useJson<RequestBody>(wanted);
  if (path !== wanted) return <p class="hint">Rebuilding the request from the journal…</p>;
  return value ? <Body key={path} path={path} body={value} attempt={attempt} /> : <p class="hint">{error}</p>;
}

function Body({ path, body, attempt }: { path: string; body: RequestBody; attempt: number }): VNode {
  const { settings, tools, entries } = useMemo(() => readRequest(body), [body]);
  const [limit, setLimit] = useState(FIRST_MESSAGES);
  const first = Math.max(0, entries.length - limit);
  return (
    <>
      <p class="facts">
        {attempt > 1 && `Attempt ${attempt} · `}
        {plural(entries.length, 'message')} ·{' '}
        <a href={path} target="_blank" rel="noreferrer">
          the exact body
        </a>
      </p>
      {first > 0 && (
        <button type="button" onClick={() => setLimit(limit * 4)}>
          Show earlier ({first} left)
        </button>
      )}
      {entries.slice(first).map((entry, at) => (
        <Message key={first + at} {...entry} />
      ))}
      <Text label="Settings" text={settings} />
      <Text label="Tools" text={tools} />
    </>
  );
}

function Message({ role, reasoning, text, fresh }: RequestMessage): VNode {
  const [open, setOpen] = useState(fresh);
  return (
    <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <b>{role}</b> {!open && excerpt(text, 100).shown}
      </summary>
      {open && <Text text={reasoning} prose />}
      {open && <Text text={text} />}
    </details>
  );
}
