import { isAbsolute } from 'node:path';
import { plural, shellWord } from '@orca/base';
import * as z from 'zod';
import { failure, success } from '../envelope.ts';
import { pathSchema } from '../files/paths.ts';
import { defineTool } from '../tool.ts';
import { logNote, reportExit, timeoutSeconds } from './report.ts';
import type { CommandResult } from './shell.ts';

/** Linux refuses an argument over 128 KiB. */
const MAX_COMMAND_BYTES = 120_000;

/** The folder is made a part of the command, so that rules, approvals and checks all see where it runs. */
function commandLine({ command, cwd = '.' }: { command: string; cwd?: string }): string {
  if (/^\.\/?$/.test(cwd)) return command;
  // With a leading `./`, a name is not an option, and CDPATH is not searched.
  const folder = isAbsolute(cwd) || /^\.\.?(?:\/|$)/.test(cwd) ? cwd : `./${cwd}`;
  const word = shellWord(folder);
  // `&&` would guard only the command's first part.
  return /[;&|\n]/.test(command) ? `cd ${word} || exit; ${command}` : `cd ${word} && ${command}`;
}

function whyUnfinished({ cancelled, job }: CommandResult, seconds: number): string {
  if (cancelled) return 'Cancelled; the command was killed and may have done part of its work.';
  const late = `Timed out after ${plural(seconds, 'second')}`;
  return job
    ? `${late}, and goes on as ${job} until this turn ends. Wait for it with await_job, or end it with stop_job.`
    : `${late} and was killed, since others that timed out are still running. End them with stop_job, or raise timeout_seconds.`;
}

export const bash = defineTool({
  name: 'bash',
  summary: 'Run a shell command.',
  description:
    'Runs a command in a fresh bash, without stdin. Use for builds, tests and git. Not for reading, editing or finding files.',
  schema: z.strictObject({
    command: z
      .string()
      .min(1)
      .refine((command) => !command.includes('\0'), 'must not hold a NUL character')
      .refine(
        (command) => Buffer.byteLength(command) <= MAX_COMMAND_BYTES,
        `must be at most ${MAX_COMMAND_BYTES} bytes; write it to a script first, in parts`,
      )
      .describe('Command line.'),
    cwd: pathSchema.optional().describe('Default: the project.'),
    timeout_seconds: timeoutSeconds.describe('Seconds until it is made a job, 1-3600. Default 120.'),
    background: z.boolean().default(false).describe('true: a job id at once. Default false.'),
    permission: z
      .enum(['network', 'unsandboxed'])
      .optional()
      .describe('Asks the user for network, or to run unsandboxed, if the sandbox blocks it. Default: none.'),
  }),
  example: { command: 'npm test', timeout_seconds: 300 },
  access: (args) => ({
    kind: 'command',
    command: commandLine(args),
    ...(args.permission && { escalate: args.permission }),
  }),
  async run(args, { shell, signal, maxBytes, onOutput, confinement }) {
    const { timeout_seconds, background } = args;
    const command = commandLine(args);
    if (background) {
      const id = await shell.startJob(command, maxBytes, confinement);
      return success(`Started ${id}. Get its output with await_job; end it with stop_job.`);
    }
    const result = await shell.run(command, {
      signal,
      timeoutSeconds: timeout_seconds,
      maxBytes,
      onOutput,
      confinement,
      becomesJob: true,
    });
    if (result.startError) return failure(result.startError);
    if (!result.timedOut && !result.cancelled) return reportExit(command, result, confinement);
    const reason = whyUnfinished(result, timeout_seconds);
    return failure(reason + logNote(result), result.output, { exit: { command, code: null } });
  },
});
