import { createInterface } from 'node:readline/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { styleText } from 'node:util';
import { inert } from '@orca/protocol';

const TYPE_AHEAD_MS = 20;

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** A line of output. Its text is made inert when it is printed, whoever wrote it. */
export type Line = [text: string, style?: Style];

export function print(stream: NodeJS.WriteStream, lines: Line[]): void {
  const coloured = stream.isTTY && stream.hasColors();
  const paint = ([text, style]: Line): string =>
    coloured && style ? styleText(style, inert(text), { validateStream: false }) : inert(text);
  if (lines.length) stream.write(`${lines.map(paint).join('\n')}\n`);
}

export function say(text: string, style?: Style): void {
  print(process.stdout, [[text, style]]);
}

export function notify(text: string, style?: Style): void {
  print(process.stderr, [[text, style]]);
}

export function warn(text: string): void {
  notify(`warning: ${text}`, 'yellow');
}

/** JSON leaves C1 controls and line separators as they are, and terminals and line readers act on them. */
export function printJson(value: unknown, indent?: number): void {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  process.stdout.write(`${JSON.stringify(value, null, indent).replace(/[\x7f-\x9f\u2028\u2029]/g, escape)}\n`);
}

export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** A line typed before a question was shown, such as a second `y`, is no answer to it. */
async function dropTypeAhead(): Promise<void> {
  // Raw mode also hands over a line that has no Enter yet.
  process.stdin.setRawMode(true).resume();
  await sleep(TYPE_AHEAD_MS);
  await nextTurn();
  process.stdin.setRawMode(false).pause();
}

/** Undefined: the input was closed, or the question was withdrawn. */
export async function ask(question: string, signal?: AbortSignal): Promise<string | undefined> {
  await dropTypeAhead();
  // Left in line mode, the terminal still turns Ctrl-C into a signal.
  const reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise<undefined>((resolve) => reader.once('close', () => resolve(undefined)));
  try {
    return (await Promise.race([reader.question(question, { signal }), closed]))?.trim();
  } catch {
    return undefined;
  } finally {
    reader.close();
  }
}

/** No, unless there is a terminal and the user types yes. */
export async function confirm(question: string, signal?: AbortSignal): Promise<boolean> {
  return canAsk() && /^y(es)?$/i.test((await ask(`${question} [y/N] `, signal)) ?? '');
}
