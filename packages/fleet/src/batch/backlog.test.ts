import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseBacklog } from './backlog.ts';

const parse = (text: string) => parseBacklog(text, 'backlog.md');
const tasksOf = (text: string) => parse(text).backlog.tasks;

test('reads sections, their first lines, and the text before them', () => {
  const text =
    '# Checkout work\n\nPrices are whole cents.\n\n## rename-total\nRename total().\n\n' +
    '## with-tax\nafter: rename-total\nverify: npm test -- tax\nagent: careful\nAdd withTax().\n';
  expect(parse(text)).toEqual({
    warnings: [],
    skipped: [],
    context: [],
    backlog: {
      title: 'Checkout work',
      preamble: '# Checkout work\n\nPrices are whole cents.',
      tasks: [
        { name: 'rename-total', prompt: 'Rename total().', after: [] },
        {
          name: 'with-tax',
          prompt: 'Add withTax().',
          after: ['rename-total'],
          verify: 'npm test -- tax',
          agent: 'careful',
        },
      ],
    },
  });
});

test('a body stays as it was written, whatever Markdown it holds', () => {
  const body =
    'See [the spec][s].\n---\n\n```sh\n## not a task\n\tmake\n```\n\n### Steps\n- [x] one\n\n> ## nor this\n\n[s]: docs/spec.md';
  expect(tasksOf(`## a\n${body}\n\n## b\nB`).map(({ prompt }) => prompt)).toEqual([body, 'B']);
});

test.each([
  'after: a, Big job',
  '\nAfter:  A , big JOB,',
  '- after: `a`, `Big job`',
  '**After:** a\n\n**after**: Big job, a',
  'after：a，Big job',
])('reads %j', (lines) => {
  const tasks = tasksOf(`## \`a\`\nA\n## Big job ##\n## c\n${lines}\nC`);
  expect(tasks.slice(1)).toEqual([
    { name: 'Big job', prompt: 'Big job', after: [] },
    { name: 'c', prompt: 'C', after: ['a', 'Big job'] },
  ]);
});

test('with no heading, each top-level item is a task, and a ticked one is skipped', () => {
  const text =
    '---\ntags: x\n---\nBe brief.\n\n- [x] Done\n- [ ] First\n  - detail\n- [ ]\n\n1. after: task-1 task-2\n   Second\n\nBye';
  const { backlog, warnings } = parse(text);
  expect(backlog).toEqual({
    title: 'backlog.md',
    preamble: 'Be brief.\n\nBye',
    tasks: [
      { name: 'task-2', prompt: 'First\n- detail', after: [] },
      { name: 'task-4', prompt: 'Second', after: ['task-2'] },
    ],
  });
  expect(warnings).toEqual([]);
});

test.each([
  'allow: test-changes, no-change',
  '- **Allow:** `No-Change` `test-changes`',
  'allow: test-changes\nallow: no-change',
])('reads %j for one task, and before the first for all', (lines) => {
  const both = ['test-changes', 'no-change'];
  expect(tasksOf(`## a\n${lines}\nA\n## b\nB`).map(({ allow }) => allow)).toEqual([both, undefined]);
  const { preamble, tasks } = parse(`# T\n\nBe brief.\n${lines}\n\n## a\nA\n## b\nallow: no-change\nB`).backlog;
  expect(tasks.map(({ allow }) => allow)).toEqual([both, both]);
  expect(preamble).toBe('# T\n\nBe brief.');
});

test('an `allow:` line counts above a list too, but not in code or a quote', () => {
  expect(tasksOf('allow: no-change\n\n- A')[0]?.allow).toEqual(['no-change']);
  expect(tasksOf('```\nallow: no-change\n```\n> allow: no-change\n\n- A')[0]?.allow).toBeUndefined();
});

test('says so when a field comes too late to count', () => {
  expect(parse('## a\nA\n## b\nB\nafter: a').warnings).toEqual([expect.stringContaining('"after: a" is only text')]);
});

test.each([
  ['## a\nafter: c\nA\n## b\nafter: a\nB\n## c\nafter: b\nC', 'cycle: a after c after b after a'],
  ['## a\nafter: a\nA', 'cycle: a after a'],
  ['## a\nafter: z\nA', '"a" is after "z", which is not a task'],
  ['## a\nA\n## A\nB', 'Two tasks are named "A"'],
  ['## a\nallow: test-change\nA', 'has "allow: test-change". That line takes test-changes, no-change, or both'],
  ['allow:\n## a\nA', 'The text before the first task has "allow:"'],
  ['## a\nverify:\nA', 'empty `verify:`'],
  ['## a\nverify: x\nverify: y\nA', 'two `verify:` lines'],
  ['## a\nA\n\n##b\nB', 'Put a space'],
  ['## a\n```\nA\n\n## b\nB', 'never closed'],
  ['##\nA', 'heading is empty'],
  [`## ${'n'.repeat(101)}`, 'over 100 characters'],
  ['Only words.', 'holds no tasks'],
  ['- [x] a', 'Every task is ticked'],
  ['- a\0', 'not text'],
  ['- a\n'.repeat(2001), 'a batch takes 2000'],
])('refusal %#', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test('any graph is read as written, or else refused for a cycle that it has', () => {
  const graphs = fc.array(fc.uniqueArray(fc.nat(5), { maxLength: 2 }), { minLength: 6, maxLength: 6 });
  const holds = fc.property(graphs, (graph) => {
    const text = graph
      .map((after, at) => `## t${at}\nafter: ${after.map((each) => `t${each}`).join(', ')}\nDo it`)
      .join('\n');
    const ordered = new Set<number>();
    for (const _ of graph)
      for (const [at, after] of graph.entries()) if (after.every((each) => ordered.has(each))) ordered.add(at);
    let result: unknown;
    try {
      result = tasksOf(text).map(({ after }) => after.map((name) => Number(name.slice(1))));
    } catch (error) {
      result = /in a cycle/.exec(String(error))?.[0];
    }
    expect(result).toEqual(ordered.size === graph.length ? graph : 'in a cycle');
  });
  fc.assert(holds, { seed: 1, numRuns: 300 });
});

// Each of these took minutes or overflowed the stack, so the test's own time limit is check enough.
test.each([
  ['a test log', 'FAILED test_a.py::test_b[x] - assert a_b * 2 <c> == `d\n'.repeat(20_000)],
  [
    'JSON',
    JSON.stringify(
      Array.from({ length: 20_000 }, (_, id) => ({ task_id: id, after: [1] })),
      null,
      2,
    ),
  ],
  ['a deep list', Array.from({ length: 1900 }, (_, depth) => `${'  '.repeat(depth)}- a`).join('\n')],
  ['a deep quote', `${'> '.repeat(50_000)}a`],
  ['a lazy quote', '> a\nb\n'.repeat(100_000)],
  ['unclosed links', '[a]('.repeat(50_000)],
])('a task may hold %s', (_, body) => {
  const [first, second] = tasksOf(`## a\n${body}\n\n## b\nB`);
  expect([first?.prompt === body.trim(), second?.name]).toEqual([true, 'b']);
});
