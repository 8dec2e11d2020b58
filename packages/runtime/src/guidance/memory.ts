// What the model has been asked to remember of a project: one Markdown file, which new sessions read.
import { basename } from 'node:path';
import { type Environment, messageOf } from '@orca/base';
import { sha256 } from '@orca/base/files';
import { takeLock } from '@orca/base/lock';
import { clip, defineTool, type Envelope, failure, success, type Tool } from '@orca/tools';
import * as z from 'zod';
import { readUserFile } from '../config/file.ts';
import { orcaHome, statePath } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';

export const MAX_MEMORY_BYTES = 8 << 10;
const MAX_FILE_BYTES = 256 << 10;
const LOCK_WAIT_MS = 10_000;

/** `source` is the working folder in the user's checkout, so all worktrees of a project share one file. */
export function memoryFile(source: string, env: Environment): string {
  const root = projectRoot(source, env);
  const hash = sha256(root, 16);
  return statePath(orcaHome(env), 'memory', `${basename(root).slice(0, 40)}-${hash}.md`);
}

/** As the model reads it. Empty when there is none. */
export function readMemory(file: string, warnings: string[]): string {
  try {
    const text = readUserFile(file, MAX_FILE_BYTES)?.trim();
    if (!text) return '';
    if (Buffer.byteLength(text) > MAX_MEMORY_BYTES) {
      warnings.push(`${file} is over ${MAX_MEMORY_BYTES >> 10} KiB, so its middle is left out. Shorten it.`);
    }
    const opening = "Notes from earlier sessions on this project. They may be out of date, and the user's words win.";
    return `<memory>\n${opening}\n${clip(text, MAX_MEMORY_BYTES)}\n</memory>`;
  } catch (error) {
    warnings.push(`${messageOf(error)} It is left out.`);
    return '';
  }
}

async function addLine(path: string, text: string): Promise<Envelope> {
  const file = await takeLock(path, { waitMs: LOCK_WAIT_MS });
  if (!file) return failure('Another session holds the memory. Try again.');
  try {
    const old = readUserFile(path, MAX_FILE_BYTES) ?? '';
    const line = `- ${text}`;
    if (old.split('\n').some((each) => each.trim() === line)) return success('That is already remembered.');
    const added = `${old && !old.endsWith('\n') ? '\n' : ''}${line}\n`;
    if (Buffer.byteLength(old + added) > MAX_MEMORY_BYTES) {
      return failure(`The memory is full. Tell the user, who can shorten ${path}.`);
    }
    // The user's editor may have saved it in another encoding, and one file cannot mix two.
    const isPlain = (await file.readFile('utf8')).replaceAll('\r\n', '\n') === old;
    if (!isPlain) await file.truncate();
    await file.appendFile(isPlain ? added : old + added);
    return success('Remembered. New sessions on this project will read it.', undefined, { remembered: text });
  } finally {
    await file.close();
  }
}

const fact = z.strictObject({ text: z.string().trim().min(1).max(500).describe('Up to 500 characters.') });

export function rememberTool(file: string): Tool {
  return defineTool({
    name: 'remember',
    summary: 'save a fact',
    description: 'Use for what later sessions must know. Not for progress.',
    schema: fact,
    example: { text: 'Use pnpm, never npm.' },
    access: ({ text }) => ({ kind: 'foreign', subject: text, readOnly: false, trusted: true, always: '*' }),
    run: ({ text }) => addLine(file, text.replace(/\s+/g, ' ')).catch((error: unknown) => failure(messageOf(error))),
  });
}
