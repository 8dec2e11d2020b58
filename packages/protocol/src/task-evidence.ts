// What Orca measured of a task, as data and in words. `wait`, `ps --json`, the TUI and pull requests all read this.
import { listed, plural } from '@orca/base';
import { isAllowed } from './allowances.ts';
import type { BatchTask } from './batch-task.ts';
import type { Caution, DiffSize, ReviewFinding, TestEvidence } from './events.ts';

type Proof = NonNullable<TestEvidence['proof']>;

export interface TaskEvidence extends Required<Omit<TestEvidence, 'proof'>> {
  size: DiffSize | null;
  /** Null until it has finished, or if the runs could not tell. */
  proof: Proof | null;
  /** What the reviewer last found. */
  findings: ReviewFinding[];
  /** All of them, accepted or not. */
  cautions: Caution[];
  /** The messages of the cautions that the user approved, and of those that its backlog allows. */
  approved: string[];
  allowed: string[];
}

/** One line of evidence. `detail` is a diff to show below it. */
export interface Remark {
  label: 'caution' | 'approved' | 'allowed' | 'reviewer' | 'tests' | 'fixed' | Proof;
  text: string;
  detail?: string;
}

const MAX_NAMED_TESTS = 3;
/** From what says least for the work. */
const READING_ORDER: (Proof | null)[] = ['unproven', null, 'untested', 'exercised', 'proven'];
const TEST_CHANGES = {
  changed: 'fails on the new code, as it was written',
  lost: 'no longer runs',
  interface: 'no longer loads as it was written, so an interface changed',
};

export function taskEvidence({ result, approved, allow }: BatchTask): TaskEvidence {
  const {
    size,
    proof,
    proving_tests = [],
    fixed_tests = [],
    changed_tests = [],
    findings = [],
  } = result?.evidence ?? {};
  const cautions = result?.cautions ?? [];
  return {
    size: size ?? (result?.work?.empty ? { files: 0, added: 0, removed: 0 } : null),
    proof: proof ?? null,
    proving_tests,
    fixed_tests,
    changed_tests,
    findings,
    cautions,
    approved: [...new Set(approved)],
    allowed: cautions.filter((caution) => isAllowed(caution, allow)).map(({ message }) => message),
  };
}

/** The evidence of a task and its follow-ups as one. The proof is the weakest of those that touched a test. */
export function joinEvidence(parts: TaskEvidence[]): TaskEvidence {
  return parts.reduce((a, b) => ({
    size: a.size &&
      b.size && {
        files: Math.max(a.size.files, b.size.files),
        added: a.size.added + b.size.added,
        removed: a.size.removed + b.size.removed,
      },
    proof: READING_ORDER.find((each) => each !== 'untested' && [a.proof, b.proof].includes(each)) ?? a.proof,
    proving_tests: [...a.proving_tests, ...b.proving_tests],
    fixed_tests: [...a.fixed_tests, ...b.fixed_tests],
    changed_tests: [...a.changed_tests, ...b.changed_tests],
    findings: [...a.findings, ...b.findings],
    cautions: [...a.cautions, ...b.cautions],
    approved: [...a.approved, ...b.approved],
    allowed: [...a.allowed, ...b.allowed],
  }));
}

export function formatFinding({ file, line, severity, message }: ReviewFinding): string {
  return `${file}:${line}: ${severity}: ${message}`;
}

/** As in "2 files, +10 -2, proven". Empty before the task has finished. */
export function describeEvidence({ size, proof }: Pick<TaskEvidence, 'size' | 'proof'>): string {
  if (size?.files === 0) return 'no change';
  return [size && `${plural(size.files, 'file')}, +${size.added} -${size.removed}`, proof].filter(Boolean).join(', ');
}

/** What there is to say of a task beyond `describeEvidence`, the gravest first. */
export function remarksOn(evidence: Partial<TaskEvidence>): Remark[] {
  return [...doubtsOf(evidence), ...proofRemarks(evidence)];
}

function doubtsOf(evidence: Partial<TaskEvidence>): Remark[] {
  const { cautions = [], approved = [], allowed = [], findings = [], changed_tests = [] } = evidence;
  const messages = cautions.map(({ message }) => message);
  const accepted = new Set([...approved, ...allowed]);
  const remarks = [
    ...messages.filter((text) => !accepted.has(text)).map((text): Remark => ({ label: 'caution', text })),
    ...approved.map((text): Remark => ({ label: 'approved', text })),
    ...allowed.filter((text) => !approved.includes(text)).map((text): Remark => ({ label: 'allowed', text })),
  ];
  // A caution may already quote a finding or name a test, and then it stands for that.
  for (const text of findings.map(formatFinding))
    if (!messages.some((message) => message.endsWith(text))) remarks.push({ label: 'reviewer', text });
  const areCounted = cautions.some(({ kind }) => kind === 'test_changed' || kind === 'test_lost');
  for (const { name, how, diff } of changed_tests) {
    const named = remarks.find(({ text, detail }) => text.includes(`"${name}"`) && !detail);
    if (named) named.detail = diff;
    // The last caution counts the changed and lost tests that the others do not name.
    else if (!areCounted || how === 'interface' || diff)
      remarks.push({ label: 'tests', text: `${name} ${TEST_CHANGES[how]}.`, detail: diff });
  }
  return remarks;
}

function quoted(tests: string[], max = MAX_NAMED_TESTS): string {
  return listed(
    tests.map((name) => `"${name}"`),
    max,
  );
}

function proofRemarks(evidence: Partial<TaskEvidence>): Remark[] {
  const { proof, proving_tests = [], fixed_tests = [], changed_tests = [] } = evidence;
  // A test that was bent to fit the work also fails without it.
  const own = proving_tests.filter((test) => !changed_tests.some(({ name }) => name === test));
  const bent = own.length === 0 && proving_tests.length > 0;
  const texts: Partial<Record<Proof, string>> = {
    proven: bent
      ? `But only by a test that it changed: ${quoted(proving_tests)}`
      : `Failing without this work: ${quoted(own) || 'its tests'}`,
    exercised: 'Its tests need this work to run, but none was seen to fail without it.',
    unproven: 'Its tests pass without this work too.',
  };
  const remarks: Remark[] = proof && texts[proof] ? [{ label: proof, text: texts[proof] }] : [];
  if (fixed_tests.length > 0) remarks.push({ label: 'fixed', text: quoted(fixed_tests) });
  return remarks;
}

/** Whether a remark, or a line of an outcome, is a reason to read the work. */
export function isDoubt({ label }: { label: string }): boolean {
  return !['proven', 'exercised', 'fixed', 'changed', 'remembered'].includes(label);
}

/** Parts tasks into those to read, in the order in which to read them, and those that are proven with no doubt. */
export function sortForReading<Task extends TaskEvidence>(tasks: readonly Task[]): { toRead: Task[]; proven: Task[] } {
  const rank = (task: Task): number => (doubtsOf(task).length > 0 ? -1 : READING_ORDER.indexOf(task.proof));
  const ranked = tasks.map((task) => ({ task, rank: rank(task) })).sort((a, b) => a.rank - b.rank);
  const last = READING_ORDER.length - 1;
  return {
    toRead: ranked.flatMap(({ task, rank }) => (rank < last ? [task] : [])),
    proven: ranked.flatMap(({ task, rank }) => (rank === last ? [task] : [])),
  };
}

/** As in "tax (1 file, +4 -0; by "adds a fifth"), tips (…) and 9 more". */
export function describeProven(tasks: readonly (TaskEvidence & { name: string })[], max: number): string {
  const each = tasks.map(({ name, size, proving_tests, fixed_tests }) => {
    const facts = [
      describeEvidence({ size, proof: null }),
      proving_tests.length > 0 && `by ${quoted(proving_tests, 1)}`,
      fixed_tests.length > 0 && `fixes ${quoted(fixed_tests, 1)}`,
    ];
    return `${name} (${facts.filter(Boolean).join('; ')})`;
  });
  return listed(each, max);
}
