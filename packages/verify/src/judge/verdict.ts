import * as z from 'zod';
import type { TestReport } from '../results/index.ts';

const reportSchema: z.ZodType<TestReport> = z.object({
  tests: z.array(
    z.object({
      id: z.string(),
      status: z.enum(['passed', 'failed', 'skipped']),
      file: z.string().optional(),
      message: z.string().optional(),
    }),
  ),
  unloaded: z.array(z.string()),
  complete: z.boolean(),
});

export const verdictSchema = z.object({
  /** Empty for a run in someone's own folder. */
  tree: z.string(),
  command: z.string(),
  /** It exited with 0, and named no test as failed. */
  passed: z.boolean(),
  /** It ran cold in a clean room, with nothing borrowed. */
  clean: z.boolean(),
  /** It was lent an earlier run's build output. */
  warm: z.boolean().optional(),
  /** Absent if no known runner named its tests. */
  tests: reportSchema.optional(),
  output: z.string(),
  /** Null: it was killed. */
  exitCode: z.number().nullable(),
  timedOut: z.boolean().optional(),
  /** What failed before the verifier could start. `outside`: for a reason that has nothing to do with the tree. */
  before: z.object({ command: z.string(), outside: z.boolean() }).optional(),
  /** No run was made for it now. */
  remembered: z.boolean().optional(),
});

/** What one run of one command showed of one tree. */
export type Verdict = z.output<typeof verdictSchema>;

/** The files that did not load, and then the tests that failed. */
export function failuresOf({ tests }: Pick<Verdict, 'tests'>): string[] {
  return tests
    ? [...tests.unloaded, ...tests.tests.filter(({ status }) => status === 'failed').map(({ id }) => id)]
    : [];
}

export function ranNoTest({ tests }: Verdict): boolean {
  return tests !== undefined && tests.unloaded.length === 0 && tests.tests.every(({ status }) => status === 'skipped');
}
