// What every screen shares: its header, margins, hints, alerts and marks.
import { isBusy, type Status, type Summary, type TaskState } from '@orca/protocol';
import { clip, fill, indent, joined, type Line, joinFitting, span, spread, type Tone, widthOf } from '../text/line.ts';
import { paragraph } from '../text/wrap.ts';

/** What the application passes to a screen for each frame. */
export interface Scene {
  width: number;
  height: number;
  now: number;
  connected: boolean;
  /** Sessions, other than the one on screen, that wait for an answer. */
  waiting: number;
  message?: { text: string; tone: Tone };
  /** Set when the message is a question. */
  buttons?: Line;
  banner?: string;
}

export interface Frame {
  lines: Line[];
  caret?: { row: number; column: number };
  /** Whether it has a spinner or a clock, and so is redrawn on a timer. */
  animated?: boolean;
}

/** What each key does, the most useful first. A key with no action is left out. */
export type Hints = Record<string, string | false | undefined>;

export const TICK_MS = 100;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SMALLEST = { width: 24, height: 7 };

/** Draws `content` under the header, inside the margins. */
export function framed(
  scene: Scene,
  title: Line,
  aside: Line,
  content: (width: number, height: number) => Frame,
): Frame {
  if (scene.width < SMALLEST.width || scene.height < SMALLEST.height)
    return { lines: [clip([span('Too small', 'muted')], scene.width)] };
  const margin = scene.width >= 60 ? 1 : 0;
  const width = scene.width - 2 * margin;
  const wide = width >= 70;
  const notes = joined([
    scene.waiting > 0 && [span(`? ${scene.waiting}${wide ? ' waiting for you' : ''}`, 'warn', 'bold')],
    width >= 90 && aside,
    scene.banner !== undefined && [span(` ${scene.banner} `, 'warn', 'inverse')],
  ]);
  const header = spread([span(margin ? 'orca  ' : '', 'accent', 'bold'), ...title], notes, width);
  const top = scene.height >= 18 ? [header, []] : [header];
  const height = scene.height - top.length;
  const { lines, caret, animated } = content(width, height);
  return {
    lines: indent(
      [...top, ...fill(lines, height)].map((line) => clip(line, width)),
      margin,
    ),
    caret: caret && { row: caret.row + top.length, column: caret.column + margin },
    animated,
  };
}

export function hintLine(hints: Hints, width: number): Line {
  return joinFitting(
    Object.entries(hints).map(
      ([key, action]) => typeof action === 'string' && [span(key), span(` ${action}`, 'muted')],
    ),
    width,
    span('  '),
  );
}

export function alertLines({ connected, message, buttons, height }: Scene, width: number): Line[] {
  const lines = [
    ...(connected ? [] : paragraph('Disconnected from the daemon. Reconnecting…', width, 'bad')),
    ...(message ? paragraph(message.text.slice(0, 2000), width, message.tone) : []),
  ].slice(0, Math.max(3, height >> 2));
  if (!buttons) return lines;
  const hints = hintLine({ tab: 'choose', enter: 'confirm' }, width - widthOf(buttons) - 2);
  return [...lines, [...buttons, span('  '), ...hints]];
}

export function spinner(now: number): string {
  return SPINNER.charAt(Math.floor(now / TICK_MS) % SPINNER.length);
}

export function elapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** Without a `mark`, a spinner is drawn. */
export interface Mark {
  mark?: string;
  tone: Tone;
}

export const TASK_MARKS: Record<TaskState, Mark> = {
  waiting: { mark: '○', tone: 'muted' },
  running: { tone: 'accent' },
  queued: { mark: '●', tone: 'accent' },
  landed: { mark: '✓', tone: 'good' },
  held: { mark: '?', tone: 'warn' },
  failed: { mark: '✗', tone: 'bad' },
  skipped: { mark: '■', tone: 'muted' },
  dropped: { mark: '–', tone: 'muted' },
};

export function sessionMark(session: Summary): Mark {
  if (session.approval) return { mark: '?', tone: 'warn' };
  if (session.hold) return { mark: '○', tone: 'warn' };
  if (isBusy(session)) return { tone: session.state.endsWith('backoff') ? 'warn' : 'accent' };
  return session.status ? statusMark(session.status) : { mark: '○', tone: 'muted' };
}

export function statusMark(status: Status): Required<Mark> {
  if (status === 'success') return { mark: '✓', tone: 'good' };
  return status === 'cancelled' ? { mark: '■', tone: 'warn' } : { mark: '✗', tone: 'bad' };
}
