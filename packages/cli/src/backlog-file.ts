import { stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { messageOf, OrcaError } from '@orca/base';
import { sha256 } from '@orca/base/files';
import type { ParsedBacklog } from '@orca/fleet/backlog';
import type { TaskSpec } from '@orca/protocol';
import { openInput, readInput } from './input.ts';

/** `-` is stdin. With `earlier`, the tasks of a former reading, an unnamed task keeps its name. */
export async function readBacklog(file: string, earlier?: TaskSpec[]): Promise<ParsedBacklog> {
  const { parseBacklog } = await import('@orca/fleet/backlog');
  const name = file === '-' ? 'stdin' : file;
  const input = openInput(file);
  try {
    const text = await readInput(input, 'Split it.');
    const parsed = parseBacklog(text, basename(name), earlier);
    // A pipe cannot be read again.
    if (file !== '-' && (await stat(file)).isFile())
      parsed.backlog.file = { path: resolve(file), sha256: sha256(text) };
    return parsed;
  } catch (error) {
    throw new OrcaError(`Cannot use ${name}. ${messageOf(error)}`);
  }
}

/** Whether a backlog's file is there, and is no longer as it was read. */
export async function hasChanged({ path, sha256: before }: { path: string; sha256: string }): Promise<boolean> {
  const isFile = await stat(path).then(
    (found) => found.isFile(),
    () => false,
  );
  return isFile && (await readInput(openInput(path)).then(sha256, () => undefined)) !== before;
}
