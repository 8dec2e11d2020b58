import * as z from 'zod';
import { success } from '../envelope.ts';
import { defineTool } from '../tool.ts';
import { jobId, logNote } from './report.ts';

export const stopJob = defineTool({
  name: 'stop_job',
  summary: 'Stop a background job.',
  description: 'Ends a job and its children. Use instead of kill. Not for other processes.',
  schema: z.strictObject({ job_id: jobId }),
  example: { job_id: 'job-1' },
  access: () => ({ kind: 'job' }),
  async run({ job_id }, { shell, maxBytes }) {
    const job = shell.job(job_id);
    const { code } = job;
    shell.markTold(job_id);
    await job.stop();
    const taken = await job.output.take(maxBytes);
    const message =
      code === undefined
        ? `Stopped ${job_id}.`
        : `${job_id} had already ended${code === null ? '' : `, with exit code ${code}`}.`;
    return success(message + logNote(taken), taken.output);
  },
});
