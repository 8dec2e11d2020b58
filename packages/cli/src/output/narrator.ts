import {
  type Approval,
  describeFinding,
  describeVerdict,
  lastLines,
  outcomeFindings,
  describeCall,
  describeHold,
  type Finding,
  FROM_ORCA,
  formatCost,
  LEAD,
  isDoubt,
  formatDuration,
  formatTokens,
  type OrcaEvent,
  type Outcome,
  type Payload,
  planLines,
} from '@orca/protocol';
import { listed, plural } from '@orca/base';
import type { Line } from './terminal.ts';

const MAX_DIFF_LINES = 40;
const GUTTER = 4;

export function diffLines(diff: string, indent = ''): Line[] {
  const styles = { '+': 'green', '-': 'red', '@': 'cyan' } as const;
  return diff
    .trimEnd()
    .split('\n')
    .map((line) => [indent + line, styles[line[0] as keyof typeof styles]]);
}

export function tail(output = ''): Line[] {
  return lastLines(output).map((line) => [`    ${line}`, 'dim']);
}

/** A name can hold a line break, which must not start a line that looks like Orca's own. */
export function oneLine(text: string): string {
  return text.replace(/\r/g, '␍').replace(/\n/g, '␊');
}

/** Wraps the model's text and starts each row with a bar, so that none of it can pass for Orca's own words. */
export function approvalLines({ id, kind, reason, detail }: Approval): Line[] {
  const { columns, rows } = process.stderr.isTTY ? process.stderr : { columns: 0, rows: 0 };
  const isDiff = kind === 'approval' && detail.startsWith('--- ');
  const lines = isDiff ? diffLines(detail) : detail.split('\n').map((line): Line => [line]);
  const row = new RegExp(columns > 2 * GUTTER ? `[^]{1,${columns - GUTTER}}` : '[^]+', 'gu');
  const body = lines.flatMap(([line, style]) =>
    (line.match(row) ?? ['']).map((text, at): Line => [`  ${at ? '┆' : '│'} ${text}`, style]),
  );
  const heading = `? ${oneLine(reason)} (${id})`;
  const scrolled: Line = [`${heading} It fills ${body.length} rows; scroll up to read them all.`, 'yellow'];
  return [[heading, 'bold'], ...body, ...(rows && body.length > rows - 5 ? [scrolled] : [])];
}

/** Turns a session's events into readable lines, for `exec` and `logs`. */
export class Narrator {
  private readonly calls = new Map<string, Payload<'tool.call.requested'>>();
  private readonly shown = new Set<string>();

  lines({ type, payload }: OrcaEvent): Line[] {
    switch (type) {
      case 'step.completed':
        this.shown.clear();
        return payload.kind === 'calls' && payload.purpose === 'work' && payload.reply.text.trim()
          ? [[payload.reply.text.trim()]]
          : [];
      case 'step.failed':
        return payload.retry_in_ms
          ? [[`! ${payload.message} Retrying in ${formatDuration(payload.retry_in_ms + 499)}.`, 'yellow']]
          : [];
      case 'tool.call.requested':
        this.calls.set(payload.id, payload);
        return [];
      case 'tool.call.started':
        return this.announce(payload.id);
      case 'tool.call.completed':
        return [...this.announce(payload.id), ...this.result(payload)];
      case 'plan.updated':
        return payload.stale
          ? [['  The plan is stale.', 'yellow']]
          : planLines(payload.plan).map((line) => [`  ${line}`, 'cyan']);
      case 'approval.requested':
        return approvalLines(payload);
      case 'hold.started':
        return [[`… ${describeHold(payload)}`, 'dim']];
      case 'verification.started':
        return [[`→ verifier ${payload.command}`]];
      case 'verification.completed':
        return payload.passed ? [['  ✓ passed', 'green']] : [['  ✗ failed', 'red'], ...tail(payload.output)];
      case 'reviewer.completed':
        return [
          [`→ reviewer: ${payload.summary}`],
          ...payload.findings.map(({ file, line, message }): Line => [`  ${file}:${line}: ${message}`, 'yellow']),
        ];
      case 'team.sent': {
        const [first = '', more] = payload.text.trim().split('\n', 2);
        const text = first.slice(0, 200).toWellFormed() + (more === undefined && first.length <= 200 ? '' : ' …');
        // A guard reports what Orca has told the team.
        return payload.from === FROM_ORCA ? [] : [[`  ${payload.from} → ${payload.to}: ${oneLine(text)}`, 'cyan']];
      }
      case 'team.task':
        return payload.by === LEAD ? [] : [[`  ${payload.by}: ${payload.action} ${payload.task.id}`, 'dim']];
      case 'team.changed':
        return payload.name === LEAD ? [] : [[`  ${payload.name} changed ${oneLine(listed(payload.files, 5))}`, 'dim']];
      case 'compaction.completed':
        return [
          [
            `… compacted from ${formatTokens(payload.before_tokens)} to ${formatTokens(payload.after_tokens)} tokens`,
            'dim',
          ],
        ];
      case 'guardrail.tripped':
        return payload.ends ? [] : [[`! ${payload.message}`, 'yellow']];
      case 'warning':
        return [[`warning: ${payload.message}`, 'yellow']];
      default:
        return [];
    }
  }

  /** What the journal shows, to be read beside the model's answer. */
  evidence(outcome: Outcome, { plan, stale }: Payload<'plan.updated'>): Line[] {
    const { status, usage } = outcome;
    const hits = Math.round((100 * usage.cache_hit_tokens) / (usage.prompt_tokens || 1));
    const unfinished = plan.some((item) => item.status !== 'completed');
    const facts = [
      describeVerdict(outcome),
      plural(outcome.steps, 'step'),
      `${formatTokens(usage.prompt_tokens + usage.completion_tokens)} tokens, ${hits}% cached`,
      formatCost(outcome.cost_usd),
    ];
    const lines: (Line | false)[] = [
      [`${status === 'success' ? '✓' : '✗'} ${facts.join(' · ')}`, status === 'success' ? 'green' : 'red'],
      ...outcomeFindings(outcome).map((finding): Line => [`  ${describeFinding(finding)}`, styleOf(finding)]),
      unfinished && [`  unfinished plan${stale ? ' (stale)' : ''}:`, 'yellow'],
      ...(unfinished ? planLines(plan).map((line): Line => [`    ${line}`]) : []),
    ];
    return lines.filter((line) => line !== false);
  }

  private announce(id: string): Line[] {
    const call = this.calls.get(id);
    if (!call || this.shown.has(id)) return [];
    this.shown.add(id);
    return [[`→ ${describeCall(call)}${call.repairs.length ? ` (repaired: ${call.repairs.join(', ')})` : ''}`]];
  }

  private result({ id, name, status, message, data, details }: Payload<'tool.call.completed'>): Line[] {
    this.calls.delete(id);
    if (status === 'error') return [[`  ✗ ${message}`, 'red'], ...(details?.exit ? tail(data) : [])];
    if (name === 'update_plan') return [];
    const diff = details?.diff ? diffLines(details.diff, '    ').slice(2) : [];
    const cut: Line[] =
      diff.length > MAX_DIFF_LINES ? [[`    … ${plural(diff.length - MAX_DIFF_LINES, 'more line')}`, 'dim']] : [];
    return [[`  ${message}`, 'dim'], ...diff.slice(0, MAX_DIFF_LINES), ...cut];
  }
}

function styleOf({ label }: Finding): Line[1] {
  if (label === undefined) return 'red';
  return isDoubt({ label }) ? 'yellow' : undefined;
}
