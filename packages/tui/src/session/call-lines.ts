import { type Approval, describeCall } from '@orca/protocol';
import { plural } from '@orca/base';
import { elapsed, spinner } from '../app/chrome.ts';
import { changeSize, countChanges, diffLines } from '../text/diff.ts';
import { clip, hang, indent, joined, type Line, type Span, span, type Tone, textOf, widthOf } from '../text/line.ts';
import { markdownLines } from '../text/markdown.ts';
import { paragraph, verbatim } from '../text/wrap.ts';
import type { Call } from './transcript.ts';

export interface DisplayOptions {
  width: number;
  /** Whether long output is shown in full. */
  expanded: boolean;
  now: number;
}

const VERBS = new Map(
  Object.entries({
    bash: 'Run',
    read_file: 'Read',
    write_file: 'Write',
    edit_file: 'Edit',
    glob: 'Find',
    grep: 'Search',
    update_plan: 'Plan',
    update_goal: 'Goal',
    ask_user: 'Ask',
    delegate_task: 'Delegate',
    spawn_teammate: 'Spawn',
    send_message: 'Message',
    list_agents: 'List the team',
    wait_agent: 'Wait for the team',
    interrupt_agent: 'Interrupt',
    team_task_create: 'Add task',
    team_task_list: 'Read the board',
    team_task_get: 'Read',
    team_task_update: 'Update',
    verifier: 'Verify',
  }),
);
const FOLDED = { diff: 24, live: 5, failed: 6, passed: 3, message: 2 };
const ANSWERS = { once: 'approved', always: 'always allowed', deny: 'denied', answer: '', withdrawn: '' };

export function isRunning({ startedAt, result }: Call): boolean {
  return startedAt !== undefined && !result;
}

export function callLines(call: Call, display: DisplayOptions): Line[] {
  return [headline(call, display), ...indent(body(call, { ...display, width: display.width - 2 }), 2)];
}

/** A request for approval, in full: the user must see all that they approve. */
export function requestLines({ kind, tool, reason, detail, always, hosts }: Approval, width: number): Line[] {
  const inner = width - 2;
  const bar = span('┃ ', 'warn');
  if (kind === 'question') return indent(markdownLines(detail, inner), bar);
  // Only a file tool's detail is a diff. A command that looks like one must still be shown as written.
  const isDiff = /^(write|edit)_file$/.test(tool) && detail.startsWith('--- ');
  const covered = [
    always.length > 0 && `${tool} ${always.join(', ')} for this session`,
    hosts?.length && `${hosts.join(', ')} for this project`,
  ].filter(Boolean);
  const scope = covered.length ? paragraph(`"Always" covers ${covered.join(', and ')}.`, inner, 'muted') : [];
  const shown = isDiff ? diffLines(detail, inner) : verbatim(detail, inner);
  return indent([...paragraph(reason, inner, 'warn', 'bold'), ...shown, ...scope], bar);
}

function headline(call: Call, { width, expanded, now }: DisplayOptions): Line {
  const { request, result, answer, startedAt = now, endedAt = now } = call;
  const { name, repairs } = request;
  const subject = name === 'ask_user' ? '' : describeCall(request).slice(name.length);
  const timed = call.startedAt !== undefined && (endedAt - startedAt >= 1000 || !result);
  const diff = result?.details?.diff;
  const plain = result?.status === 'success' && !diff && (!result.details?.exit || name === 'verifier');
  const notes = joined([
    diff !== undefined && changeSize(countChanges(diff)),
    timed && [span(elapsed(endedAt - startedAt), 'muted')],
    answer && [span(ANSWERS[answer.decision], 'muted')],
    repairs.length > 0 && [span(expanded ? `repaired: ${repairs.join(', ')}` : 'repaired', 'muted')],
  ]);
  const title = [mark(call, now), span(` ${VERBS.get(name) ?? name}`, 'bold'), span(subject)];
  const head = [...clip(title, Math.max(width >> 1, width - widthOf(notes) - 2)), span('  ')];
  const room = width - widthOf(head) - widthOf(notes) - 3;
  const message = plain && !call.approval && room > 5 && clip([span(gist(result.message, subject), 'muted')], room);
  return clip([...head, ...joined([message, notes])], width);
}

/** A result's message, less what the headline already says. */
function gist(message: string, subject: string): string {
  const rest = message.startsWith(`${subject.trim()}, `) ? message.slice(subject.length + 1) : message;
  return rest.replace(/^Plan updated: |\.$/g, '');
}

function mark(call: Call, now: number): Span {
  if (call.result) return call.result.status === 'success' ? span('✓', 'good') : span('✗', 'bad');
  if (isRunning(call)) return span(spinner(now), 'accent');
  return call.answer ? span('○', 'muted') : span('?', 'warn', 'bold');
}

function body({ request, approval, answer, output, result }: Call, display: DisplayOptions): Line[] {
  const { width, expanded } = display;
  const { question } = request.arguments;
  // A question's options are in the picker, and its detail would list them again.
  const asked = approval?.kind === 'question' && typeof question === 'string' ? question : undefined;
  if (approval && !answer && !result) return requestLines({ ...approval, detail: asked ?? approval.detail }, width);
  if (approval?.kind === 'question' && answer?.decision === 'answer')
    return [
      ...markdownLines(asked ?? approval.detail, width),
      ...hang(paragraph(answer.text ?? '', width - 2), span('› ', 'accent')),
    ];
  const { command, message: sent } = request.arguments;
  if (request.name === 'send_message' && typeof sent === 'string' && result?.status === 'success')
    return brief(sent.trim(), FOLDED.message, display, 'muted');
  const whole = expanded && typeof command === 'string' && (command.includes('\n') || command.length > width >> 1);
  const script = whole ? verbatim(command, width) : [];
  if (!result) return [...script, ...outputLines(output, FOLDED.live, display)];
  const { status, message, data = '', details } = result;
  const shown = expanded || details?.exit ? data : '';
  if (status === 'error')
    return [
      ...script,
      ...outputLines(shown, FOLDED.failed, display),
      ...brief(message, FOLDED.message, display, 'bad'),
    ];
  if (!details?.diff)
    return [...script, ...outputLines(request.name === 'verifier' && !expanded ? '' : shown, FOLDED.passed, display)];
  const lines = diffLines(details.diff, width);
  const hidden = lines.length - FOLDED.diff;
  return expanded || hidden <= 1 ? lines : [...lines.slice(0, FOLDED.diff), foldMark(hidden, 'more')];
}

export function outputLines(output: string, keep: number, { width, expanded }: DisplayOptions): Line[] {
  if (!output.trim()) return [];
  // A progress bar redraws its line after a carriage return.
  const lines = output
    .trimEnd()
    .split(/\r*\n/)
    .map((line) => line.slice(line.lastIndexOf('\r') + 1));
  const hidden = lines.length > keep + 1 ? lines.length - keep : 0;
  const shown = expanded
    ? verbatim(lines.join('\n'), width - 2, 'muted')
    : [
        ...(hidden ? [foldMark(hidden, 'earlier')] : []),
        ...lines.slice(hidden).map((line) => clip([span(line.slice(0, 4 * width), 'muted')], width - 2)),
      ];
  return indent(shown, span('│ ', 'muted'));
}

/** At most `rows` lines until it is unfolded. */
export function brief(text: string, rows: number, { width, expanded }: DisplayOptions, tone: Tone): Line[] {
  const lines = paragraph(text, width, tone);
  if (expanded || lines.length <= rows) return lines;
  const rest = lines.slice(rows - 1, rows + 1).map((line) => textOf(line).trim());
  return [...lines.slice(0, rows - 1), clip([span(`${rest.join(' ')} …`, tone)], width)];
}

export function foldMark(count: number, where: 'more' | 'earlier'): Line {
  return [span(`… ${plural(count, `${where} line`)} (ctrl+o)`, 'muted')];
}
