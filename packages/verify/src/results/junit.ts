// Reads JUnit XML, as pytest, vitest, Maven, Gradle, nextest and many others write it.
import { SaxesParser } from 'saxes';
import { projectPath } from './files.ts';
import { pytestId } from './pytest.ts';
import { emptyReading, type Reading, SEPARATOR, shortMessage, type TestResult } from './report.ts';

interface TestCase {
  /** Outermost first. */
  suites: string[];
  classname: string;
  name: string;
  file?: string;
  status: TestResult['status'];
  message: string;
}

const SOURCE_FILE = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;

/** Undefined if the text is not JUnit XML. `isWhole` is false if its writer was stopped halfway. */
function parse(xml: string): { cases: TestCase[]; isWhole: boolean; isPytest: boolean } | undefined {
  const parser = new SaxesParser({ position: false, xmlns: false });
  const cases: TestCase[] = [];
  const suites: string[] = [];
  let root: string | undefined;
  let isWhole = false;
  let isPytest = false;
  let current: TestCase | undefined;
  let needsText = false;
  const addText = (text: string): void => {
    if (current && needsText) current.message += text;
  };
  // Runners copy control characters from a test's output, which XML forbids and which do no harm here.
  parser.on('error', () => {});
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', ({ name: tag, attributes }) => {
    const { name = '', classname = '', file, message = '' } = attributes;
    root ??= tag;
    if (tag === 'testsuite') suites.push(name);
    isPytest ||= suites[0] === 'pytest';
    if (tag === 'testcase') current = { suites: [...suites], classname, name, file, status: 'passed', message: '' };
    if (!current || current.status === 'failed') return;
    if (tag === 'skipped') current.status = 'skipped';
    if (tag !== 'failure' && tag !== 'error') return;
    Object.assign(current, { status: 'failed', message });
    needsText = !message;
  });
  parser.on('closetag', ({ name: tag }) => {
    needsText = false;
    if (tag === 'testsuite') suites.pop();
    if (tag === root && suites.length === 0) isWhole = true;
    if (tag !== 'testcase' || !current) return;
    cases.push(current);
    current = undefined;
  });
  parser.write(xml);
  return root === 'testsuites' || root === 'testsuite' ? { cases, isWhole, isPytest } : undefined;
}

function nameOf({ suites, classname, name, file }: TestCase, root: string): Pick<TestResult, 'id' | 'file'> {
  if (suites[0] === 'pytest') return pytestId(classname, name);
  const named = file ?? (SOURCE_FILE.test(classname) ? classname : undefined);
  const path = named && projectPath(root, named);
  // node:test gives every case the class `test`, and nests its suites.
  const group = classname && classname !== 'test' ? [classname === named ? path : classname] : suites;
  return {
    id: [...group, name]
      .filter((part) => part !== name && part)
      .concat(name)
      .join(SEPARATOR),
    file: path,
  };
}

/** pytest and vitest each report a file that did not load as a failed case that is named for it. */
function isLoadFailure({ suites, classname, name, status, message }: TestCase): boolean {
  if (status !== 'failed') return false;
  return suites[0] === 'pytest' ? message === 'collection failure' : name === classname && SOURCE_FILE.test(name);
}

export function readJunit(xml: string, root: string): Reading | undefined {
  const parsed = parse(xml);
  if (!parsed) return undefined;
  const reading: Reading = {
    ...emptyReading(),
    complete: parsed.isWhole,
    runner: parsed.isPytest ? 'pytest' : undefined,
  };
  for (const each of parsed.cases) {
    // pytest leaves a case with no name for the test that it was stopped in.
    if (!each.name) continue;
    const { id, file } = nameOf(each, root);
    const last = reading.tests.at(-1);
    const test = { id, status: each.status, file, message: shortMessage(each.message) };
    // pytest lists a test again if its teardown fails too, or if a plugin retries it.
    const isRepeat = parsed.isPytest && last?.id === id;
    if (isLoadFailure(each)) reading.unloaded.push(file ?? id);
    else if (!isRepeat) reading.tests.push(test);
    else if (last.status !== 'failed') Object.assign(last, test);
  }
  return reading;
}
