// Reads the file that `jest --json --outputFile` writes. Jest has no JUnit XML of its own.
import { stripVTControlCharacters } from 'node:util';
import { parseJson } from '@orca/base';
import * as z from 'zod';
import { projectPath } from './files.ts';
import { emptyReading, type Reading, SEPARATOR, shortMessage } from './report.ts';

const testSchema = z.object({
  ancestorTitles: z.array(z.string()),
  title: z.string(),
  status: z.string(),
  failureMessages: z.array(z.string()).nullish(),
});
const reportSchema = z.object({
  numTotalTestSuites: z.number(),
  testResults: z.array(z.object({ name: z.string(), status: z.string(), assertionResults: z.array(testSchema) })),
});

export function readJest(json: string, root: string): Reading | undefined {
  const report = reportSchema.safeParse(parseJson(json)).data;
  if (!report) return undefined;
  const reading = { ...emptyReading(), complete: report.testResults.length >= report.numTotalTestSuites };
  for (const { name, status, assertionResults } of report.testResults) {
    const file = projectPath(root, name);
    if (status === 'failed' && !assertionResults.some((test) => test.status === 'failed')) reading.unloaded.push(file);
    for (const test of assertionResults) {
      const said = stripVTControlCharacters(test.failureMessages?.[0] ?? '').replace(/\n +at [^]*/, '');
      reading.tests.push({
        id: [file, ...test.ancestorTitles, test.title].join(SEPARATOR),
        status: test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped',
        file,
        message: shortMessage(said),
      });
    }
  }
  return reading;
}
