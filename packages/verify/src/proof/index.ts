// What running a suite on mixed trees shows of a piece of work.
export { type ChangedTest, type Findings, type SuiteRun, testWork } from './experiment.ts';
export { holdsOnlyTests, isTestFile, mayHoldTests } from './test-files.ts';
