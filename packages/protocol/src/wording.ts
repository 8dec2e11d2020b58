// Wording and safety that every front end shares.
import { plural } from '@orca/base';
import type { Payload, Plan } from './events.ts';
import type { Summary } from './summary-schema.ts';
import { isAtRest, type StateName } from './states.ts';

/** Control characters, and the marks that reorder text on a screen. */
// oxlint-disable-next-line no-control-regex
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Shows controls instead of dropping them: an approval must never hide part of a command. */
export function inert(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, (control) => {
    const code = control.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : '\ufffd';
  });
}

/** A Markdown code block whose fence is longer than any run of backticks in the text. */
export function fenced(text: string, language = ''): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}${text.endsWith('\n') ? '' : '\n'}${fence}`;
}

/** A call in one line: its tool and the argument that says most. */
export function describeCall({ name, arguments: args }: { name: string; arguments: Record<string, unknown> }): string {
  const main = [args.command, args.pattern, args.query, args.path, args.status, ...Object.values(args)].find(
    (value) => typeof value === 'string',
  );
  const [first = '', more] = (main ?? '').trim().split('\n', 2);
  const line = first.slice(0, 200).toWellFormed();
  return `${name} ${line}${more !== undefined || first.length > 200 ? ' …' : ''}`.trimEnd();
}

export function formatCost(usd: number): string {
  return `$${usd.toFixed(usd < 0.1 ? 4 : 2)}`;
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return `${tokens}`;
  return tokens < 999_500 ? `${Number((tokens / 1e3).toPrecision(3))}k` : `${Number((tokens / 1e6).toPrecision(3))}M`;
}

export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function describeHold({ reason, until_ms = 0, message = '' }: Payload<'hold.started'>): string {
  if (reason === 'outage') return `waiting for the endpoint, and goes on when it answers. ${message}`.trim();
  if (reason === 'balance') return `waiting for a top-up, and goes on after one. ${message}`.trim();
  if (reason === 'off_peak') return `waiting for off-peak hours, until ${clockTime(until_ms)}`;
  if (reason === 'verifier') return 'queued behind other verifiers';
  if (reason === 'setup') return 'setting up the worktree';
  return reason === 'queued' ? 'queued behind other sessions' : 'slowed by a rate limit';
}

/** Where a session stands, in a word or two. */
export function describeState({ approval, hold, state, status }: Summary): string {
  if (approval) return approval.kind === 'question' ? 'needs answer' : 'needs approval';
  if (hold?.until_ms) return `off-peak at ${clockTime(hold.until_ms)}`;
  if (hold?.reason === 'balance') return 'no balance';
  if (hold?.reason === 'verifier') return 'queued to verify';
  return hold?.reason.replace('_', ' ') ?? (isAtRest(state) ? (status ?? state) : state);
}

const PLAIN_STATES: Record<string, string> = {
  'thinking.streaming': 'thinking',
  'thinking.backoff': 'retrying',
  'toolCalling.authorizing': 'running',
  'toolCalling.running': 'running',
  'finishing.verifying': 'verifying',
  'finishing.comparing': 'verifying',
  'finishing.reviewing': 'reviewing',
  'finishing.reporting': 'reporting',
  'finishing.settling': 'finishing',
} satisfies Partial<Record<StateName, string>>;

/** For a list of sessions: everyday words in place of the machine's names. */
export function describePlainState(session: Summary): string {
  const state = describeState(session);
  return PLAIN_STATES[state] ?? state.replaceAll('_', ' ');
}

export function formatPlan({ done, total, stale }: Summary['plan']): string {
  return [total > 0 && `${done}/${total}`, stale && 'stale'].filter(Boolean).join(' ');
}

const PLAN_MARKS = { completed: '[x]', in_progress: '[>]', pending: '[ ]' };

export function planLines(plan: Plan): string[] {
  return plan.map(({ step, status }) => `${PLAN_MARKS[status]} ${step}`);
}

export function formatDiffSize({ files, added, removed }: Summary['diff']): string {
  if (added + removed > 0) return `+${added} -${removed}`;
  return files ? plural(files, 'file') : '';
}

function clockTime(ms: number): string {
  return new Date(ms).toTimeString().slice(0, 5);
}
