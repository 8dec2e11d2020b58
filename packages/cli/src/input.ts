import { createReadStream, existsSync, fstatSync } from 'node:fs';
import { decodeText, MAX_PROMPT_BYTES } from '@orca/runtime';
import { OrcaError } from '@orca/base';
import { notify } from './output/terminal.ts';

/** `-` is stdin. It gives a stream, because the path may be a pipe, as in `--tasks <(grep TODO notes.md)`. */
export function openInput(path: string): AsyncIterable<Buffer> {
  if (path !== '-' && !existsSync(path)) throw new OrcaError(`There is no file ${path}.`);
  return path === '-' ? process.stdin : createReadStream(path);
}

/** Text as the user saved or piped it. */
export async function readInput(
  source: AsyncIterable<Buffer> = process.stdin,
  ifTooLarge = 'Put it in a file, and name the file in the prompt.',
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_PROMPT_BYTES) throw new OrcaError(`The input is over 4 MiB. ${ifTooLarge}`);
  }
  return decodeText(Buffer.concat(chunks)).replace(/\r\n?/g, '\n').trimEnd();
}

/** A `-` at the end stands for stdin, as in `git diff | orca exec "review this" -`. */
export async function readPrompt(words: string[]): Promise<string> {
  if (words.at(-1) === '-') return [words.slice(0, -1).join(' '), await readInput()].filter(Boolean).join('\n\n');
  // Reading it unasked would hang on a pipe that stays open, and eat the input of a `while read` loop.
  const stdin = fstatSync(0);
  if (words.length > 0 && (stdin.isFIFO() || (stdin.isFile() && stdin.size > 0)))
    notify('Piped input is not read. To add it to the prompt, end the command with -', 'dim');
  return words.join(' ');
}
