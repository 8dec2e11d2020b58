import { constants, readFile, rm, writeFile } from 'node:fs/promises';
import * as z from 'zod';
import { type Envelope, failure, success } from '../envelope.ts';
import type { Confinement } from '../sandbox/boundary.ts';
import { denialHint, NOT_EXECUTABLE } from '../sandbox/denial.ts';
import type { CommandResult } from './shell.ts';

/** How `head` ends the command that feeds it. */
const BROKEN_PIPE = 141;

const MAX_TIMEOUT_SECONDS = 3600;
export const timeoutSeconds = z.number().min(1).max(MAX_TIMEOUT_SECONDS).default(120);
export const jobId = z
  .string()
  .min(1)
  .describe('As job-1.')
  .overwrite((id) => id.replace(/^(?:job[_ -]?)?(?=\d+$)/i, 'job-'));

export function logNote({ log }: Pick<CommandResult, 'log'>): string {
  return log ? ` The output was cut; ${log.complete ? 'all of it is' : 'its first 8 MiB are'} in ${log.path}` : '';
}

/** Rewrites the log that a result's message names, if any. A command can leave a link or a pipe in its place. */
export async function filterSavedLog(message: string, filter: (text: string) => string): Promise<void> {
  const path = / The output was cut; [\w ]+? in (\/.*\.log)$/.exec(message)?.[1];
  if (!path) return;
  const flag = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const text = await readFile(path, { flag, encoding: 'utf8' }).catch(() => '');
  const kept = filter(text);
  if (kept === text) return;
  await rm(path, { force: true });
  // A full disk costs the log, not the command.
  await writeFile(path, kept, { flag: 'wx', mode: 0o600 }).catch(() => undefined);
}

/** The result for a command that has ended. */
export function reportExit(
  command: string,
  result: Pick<CommandResult, 'code' | 'output' | 'killedBy' | 'stages' | 'log'>,
  confinement: Confinement = 'none',
): Envelope {
  const { code, output, killedBy } = result;
  // After a failure, the last pipe that ran may not be the last one written.
  const stages = code === 0 ? result.stages : undefined;
  const ending = code === null ? `Killed${killedBy ? ` by ${killedBy}` : ''}` : `Exit code ${code}`;
  const hidden = stages?.some((stage) => stage !== 0 && stage !== BROKEN_PIPE);
  const pipe = hidden ? ` (in the pipe: ${stages?.join(' | ')})` : '';
  const hint = (code === 0 && !hidden) || code === NOT_EXECUTABLE ? '' : denialHint(output, confinement);
  const message = `${ending}${pipe}${output ? '' : ', no output'}.${hint}${logNote(result)}`;
  return (code === 0 ? success : failure)(message, output, { exit: { command, code, ...(stages && { stages }) } });
}
