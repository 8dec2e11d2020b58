// Reads what `node --test` prints into a pipe: TAP up to Node 22, and its `spec` format from Node 23. Neither says
// which file a test is in, so tests of one name in two files are told apart by their order.
import { projectPath } from './files.ts';
import { emptyReading, groupTests, type Reading, SEPARATOR, shortMessage, type TestResult } from './report.ts';

/** A test or a suite. Both formats print it after all that it contains. */
interface Point {
  depth: number;
  name: string;
  status: TestResult['status'];
  isSuite?: boolean;
  message?: string;
  /** An assertion failed outside any test, as in a file that is a plain script. */
  followsAssertion: boolean;
}

const TAP_POINT = /^( *)(not )?ok \d+ - ((?:[^\\#]|\\.)*?)(?: # (SKIP|TODO|EXPECTED FAILURE)\b.*)?$/;
const SPEC_POINT = /^( *)([✔✖﹣⚠▶]) (.*?)(?: \([\d.]+ms\))( # .*)?$/;
const TEST_FILE = /^(?:\/.*|\S+)\.[cm]?[jt]sx?$/;

function tapPoints(lines: string[]): Point[] {
  const points: Point[] = [];
  let details: { point: Point; indent: string } | undefined;
  let followsAssertion = false;
  for (const [index, line] of lines.entries()) {
    if (details) {
      const { point, indent } = details;
      const error = line.startsWith(`${indent}error: `) && line.slice(`${indent}error: `.length);
      if (error) point.message = shortMessage(error === '|-' ? blockAt(lines, index + 1, indent) : error.slice(1, -1));
      if (line === `${indent}type: 'suite'`) point.isSuite = true;
      if (line === `${indent}...`) details = undefined;
      continue;
    }
    if (line.startsWith('# AssertionError')) followsAssertion = true;
    const [, indent = '', not, name, directive] = TAP_POINT.exec(line) ?? [];
    if (name === undefined) continue;
    const status = directive ? 'skipped' : not ? 'failed' : 'passed';
    const point: Point = { depth: indent.length / 4, name: name.replace(/\\([\\#])/g, '$1'), status, followsAssertion };
    points.push(point);
    followsAssertion = false;
    if (lines[index + 1] === `${indent}  ---`) details = { point, indent: `${indent}  ` };
  }
  return points;
}

/** The first lines from `start` that are indented further than `indent`. */
function blockAt(lines: string[], start: number, indent: string): string {
  const block = lines.slice(start, start + 12);
  const end = block.findIndex((line) => line.trim() && !line.startsWith(`${indent} `));
  return (end < 0 ? block : block.slice(0, end)).map((line) => line.slice(indent.length + 2)).join('\n');
}

function specPoints(lines: string[]): Point[] {
  const points: Point[] = [];
  let followsAssertion = false;
  for (const line of lines) {
    if (line.startsWith('AssertionError')) followsAssertion = true;
    const [, indent = '', mark, name, directive] = SPEC_POINT.exec(line) ?? [];
    if (name === undefined) continue;
    const status = directive || mark === '﹣' ? 'skipped' : mark === '✖' ? 'failed' : 'passed';
    points.push({ depth: indent.length / 2, name, status, followsAssertion });
    followsAssertion = false;
  }
  return points;
}

/** A suite is listed only if it failed for a reason of its own, such as a hook. */
function addPoints(reading: Reading, points: Point[], root: string): void {
  const open: { depth: number; test: TestResult }[] = [];
  for (const { depth, name, status, isSuite, message, followsAssertion } of points) {
    const inside = open.slice(open.findLastIndex((each) => each.depth <= depth) + 1);
    for (const each of inside) [each.depth, each.test.id] = [depth, name + SEPARATOR + each.test.id];
    const isOwnFailure = status === 'failed' && !inside.some(({ test }) => test.status === 'failed');
    const file = depth === 0 && inside.length === 0 && TEST_FILE.test(name) ? projectPath(root, name) : undefined;
    if (file && status === 'failed' && !followsAssertion) reading.unloaded.push(file);
    else if (isOwnFailure || (inside.length === 0 && (!isSuite || status === 'skipped')))
      open.push({
        depth,
        test: { id: file ?? name, status, file, message: status === 'failed' ? message : undefined },
      });
  }
  reading.tests = reading.tests.concat(open.map(({ test }) => test));
}

export function readNodeTest(lines: string[], root: string): Reading | undefined {
  let reading: Reading | undefined;
  let start = 0;
  // The `spec` format says why tests failed only after its totals, under their own names.
  let unexplained = new Map<string, TestResult[]>();
  for (const [index, line] of lines.entries()) {
    if (/^test at .*:\d+:\d+$/.test(line) && lines[index - 1] === '') {
      const name = SPEC_POINT.exec(lines[index + 1] ?? '')?.[3] ?? '';
      const test = unexplained.get(name)?.shift();
      if (test) test.message = shortMessage(blockAt(lines, index + 2, '').replace(/\n +at [^]*/, ''));
      start = index + 2;
    }
    const [, mark, count] = /^([#ℹ]) tests (\d+)$/.exec(line) ?? [];
    if (!count || !lines[index + 1]?.startsWith(`${mark} suites `)) continue;
    reading ??= emptyReading();
    const run = lines.slice(start, index);
    const points = mark === '#' ? tapPoints(run) : specPoints(run);
    const known = reading.tests.length;
    addPoints(reading, points, root);
    const failed = reading.tests.slice(known).filter(({ status }) => status === 'failed');
    unexplained = groupTests(failed, ({ id }) => id.split(SEPARATOR).at(-1));
    // A pipe through `tail` or `grep` leaves fewer lines than tests.
    if (points.length < Number(count)) reading.complete = false;
    start = index;
  }
  // A run that was killed has no totals.
  const unfinished = lines.slice(start);
  if (!unfinished.includes('TAP version 13') || !unfinished.some((line) => line.startsWith('# Subtest: ')))
    return reading;
  reading = { ...(reading ?? emptyReading()), complete: false };
  addPoints(reading, tapPoints(unfinished), root);
  return reading;
}
