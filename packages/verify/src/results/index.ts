// Each test's result, from the runners that can name their tests.
export { compareTests, splitId, type TestComparison } from './compare.ts';
export { type FinishedRun, readTestReport } from './read.ts';
export type { TestReport, TestResult } from './report.ts';
export { reportingVariables, withoutPassingTests } from './variables.ts';
