// Gathers one run's results from its output and its report files.
import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { glob } from 'tinyglobby';
import { readCargo } from './cargo.ts';
import { readFailureLists } from './failure-lists.ts';
import { MAX_FILE_BYTES, readRunFile } from './files.ts';
import { readGo } from './go.ts';
import { readJest } from './jest.ts';
import { readJunit } from './junit.ts';
import { readNodeTest } from './node-test.ts';
import { readPytestOutput } from './pytest.ts';
import { combineReadings, emptyReading, type Reading, type TestReport } from './report.ts';
import { readSummaries } from './summaries.ts';
import { readUnittest } from './unittest.ts';

/** Past this limit, or that of a file's size, the report holds what was read and is not `complete`. */
const MAX_REPORT_FILES = 20_000;
/** A longer line is a test's own output, and is cut so that no pattern is slow on it. */
const MAX_LINE_CHARS = 2000;
/** File times come from a coarser clock than `Date.now()`. */
const CLOCK_SLACK_MS = 20;

const JVM_BUILD_FILES = ['pom.xml', 'build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts'];
const JVM_REPORTS = ['**/target/{surefire,failsafe}-reports/TEST-*.xml', '**/build/test-results/*/TEST-*.xml'];
/** A project that tests a reader of such reports keeps samples here. */
const JVM_SAMPLES = ['**/src/test/**', '**/target/{test-classes,it}/**', '**/build/{resources,tmp}/**'];

export interface FinishedRun {
  /** The folder that the command ran in. This and the next two are paths at which Orca can read. */
  root: string;
  reportsFolder: string;
  /** The command's whole output, with both streams in the order that they were written. */
  outputFile: string;
  /** Globs, from `root`, of JUnit XML that the command writes. */
  patterns: readonly string[];
  /** When the command started, in milliseconds. An older report is left over from another run. */
  since: number;
}

/** A link could lead to a file that the sandbox hid from the command, so nothing outside `cwd` is found. */
async function findFiles(cwd: string, patterns: readonly string[], more: string[] = []): Promise<string[]> {
  const ignore = ['**/.git/**', '**/node_modules/**', ...more];
  const found = await glob(patterns, { cwd, ignore, absolute: true, dot: true, followSymbolicLinks: false });
  const real = (path: string): Promise<string> => realpath(path).catch(() => path);
  const [top, folders] = await Promise.all([real(cwd), Promise.all(found.map((path) => real(dirname(path))))]);
  return found.filter((_, index) => `${folders[index]}/`.startsWith(`${top}/`)).sort();
}

/** Gradle does not run a task whose inputs are unchanged, and the reports that it wrote before still hold. */
function upToDateFolders(lines: string[], root: string): string[] {
  return lines.flatMap((line) => {
    const [, project = '', task] = /^> Task (\S*):(\w*[tT]est) UP-TO-DATE$/.exec(line) ?? [];
    return task ? join(root, ...project.split(':'), 'build/test-results', task, '/') : [];
  });
}

async function readReportFiles(
  { root, reportsFolder, patterns, since }: FinishedRun,
  lines: string[],
): Promise<Reading[]> {
  const usesJvm =
    JVM_BUILD_FILES.some((name) => existsSync(join(root, name))) ||
    lines.some((line) => /^(?:\[INFO\] )?BUILD (?:SUCCESS|FAIL)/.test(line));
  const found = await Promise.all([
    findFiles(reportsFolder, ['**/*.{xml,json}']),
    findFiles(root, patterns),
    usesJvm ? findFiles(root, JVM_REPORTS, JVM_SAMPLES) : [],
  ]);
  const paths = [...new Set(found.flat())];
  const stillCurrent = upToDateFolders(lines, root);
  const readings: Reading[] = paths.length > MAX_REPORT_FILES ? [{ ...emptyReading(), complete: false }] : [];
  for (const path of paths.slice(0, MAX_REPORT_FILES)) {
    const file = await readRunFile(path, MAX_FILE_BYTES);
    if (!file) continue;
    if (file.modifiedMs < since - CLOCK_SLACK_MS && !stillCurrent.some((folder) => path.startsWith(folder))) continue;
    const reading = path.endsWith('.json') ? readJest(file.text, root) : readJunit(file.text, root);
    if (reading) readings.push(reading);
    if (file.isCut) readings.push({ ...emptyReading(), complete: false });
  }
  return readings;
}

/** Undefined if no known runner named its tests. `tests` is empty if one spoke, and ran none. */
export async function readTestReport(run: FinishedRun): Promise<TestReport | undefined> {
  const output = await readRunFile(run.outputFile, MAX_FILE_BYTES);
  const lines = (output?.text ?? '')
    .split(/\r?\n/)
    .map((line) => stripVTControlCharacters(line.slice(0, MAX_LINE_CHARS)));
  const files = await readReportFiles(run, lines);
  const namedFailures = files.flatMap(({ tests }) => tests).filter(({ status }) => status === 'failed').length;
  const fromPytest = files.filter(({ runner }) => runner === 'pytest');
  const printed = [
    readPytestOutput(lines, fromPytest),
    readUnittest(lines),
    readNodeTest(lines, run.root),
    readGo(lines),
    readCargo(lines),
    files.length === fromPytest.length ? readFailureLists(lines) : undefined,
    readSummaries(lines, namedFailures),
    output?.isCut ? { ...emptyReading(), complete: false } : undefined,
  ];
  return combineReadings([...files, ...printed.filter((reading) => reading !== undefined)]);
}
