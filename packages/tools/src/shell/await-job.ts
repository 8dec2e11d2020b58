import * as z from 'zod';
import { failure, success } from '../envelope.ts';
import { defineTool } from '../tool.ts';
import { MAX_AWAITED_CHARS } from './job.ts';
import { jobId, logNote, reportExit, timeoutSeconds } from './report.ts';

export const awaitJob = defineTool({
  name: 'await_job',
  summary: 'Wait for a background job and get its output.',
  description: 'Waits for a job and returns its new output. Use instead of sleep. Not for ending it.',
  schema: z.strictObject({
    job_id: jobId,
    timeout_seconds: timeoutSeconds.describe('Seconds to wait, 1-3600. Default 120.'),
    until: z
      .string()
      .refine((text) => text.length <= MAX_AWAITED_CHARS, `must be at most ${MAX_AWAITED_CHARS} characters`)
      .optional()
      .describe('Plain text to wait for, as up|error. Default: exit.'),
  }),
  example: { job_id: 'job-1', timeout_seconds: 30 },
  access: () => ({ kind: 'job' }),
  async run({ job_id, timeout_seconds, until = '' }, { shell, signal, maxBytes, onOutput }) {
    const job = shell.job(job_id);
    const texts = until.split('|').filter((text) => text.trim());
    const wake = await job.wait({
      signal,
      timeoutSeconds: timeout_seconds,
      onOutput,
      until: texts.length > 0 ? texts : undefined,
    });
    if (wake === 'cancelled') return failure(`Cancelled while waiting for ${job_id}.`);
    const taken = await job.output.take(maxBytes);
    if (wake !== 'ended') {
      const awaited = texts.length > 0 ? `, and has ${wake === 'printed' ? '' : 'not '}printed that text` : '';
      const news = taken.output ? awaited : ', with no new output';
      return success(`${job_id} is still running${news}.${logNote(taken)}`, taken.output);
    }
    shell.markTold(job_id);
    const { command, code = null, killedBy, stages, confinement } = job;
    return reportExit(command, { ...taken, code, killedBy, stages }, confinement);
  },
});
