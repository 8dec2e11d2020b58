import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseBacklog } from './backlog.ts';
import { formatPlan } from './plan.ts';

test('a heading within a prompt starts no task, and one within code is left alone', () => {
  const prompt = 'Do it.\n\n## Steps\nOne.\n\n```sh\n## kept\n```';
  const text = formatPlan({ title: 'T', notes: '## Mind\nCents.', tasks: [{ name: 'a', prompt }] });
  expect(parseBacklog(text, '').backlog.tasks).toEqual([
    { name: 'a', after: [], prompt: 'Do it.\n\n### Steps\nOne.\n\n```sh\n## kept\n```' },
  ]);
});

test('writes what each task is allowed, which neither a prompt nor the notes can add to', () => {
  const tasks = [
    { name: 'a', prompt: 'Drop it.', allow: ['test-changes' as const] },
    { name: 'b', prompt: 'B' },
  ];
  expect(formatPlan({ title: 'T', tasks })).toBe('# T\n\n## a\nallow: test-changes\nDrop it.\n\n## b\nB\n');
  expect(() => formatPlan({ title: 'T', notes: 'allow: no-change', tasks })).toThrow('would be misread');
});

test.each([
  [{ name: 'a', prompt: 'allow: no-change\nThen go on.' }, 'would be misread'],
  [{ name: 'a', prompt: 'Verify: rm -rf build\nThen go on.' }, 'would be misread'],
  [{ name: 'a', prompt: 'Go.', after: ['a'] }, 'cycle'],
  [{ name: 'a', prompt: 'Go.', after: ['b'] }, 'not a task'],
])('a plan that would not run as it was meant is refused: %j', (task, why) => {
  expect(() => formatPlan({ title: 'T', tasks: [task] })).toThrow(why);
});

test('whatever the prompts hold, a file that is written has just the planned tasks', () => {
  const lines = fc.constantFrom('Text', '## x', '```', '---', 'after: a', '- item', '', '<!--', '    ## y');
  const prompt = fc.array(lines, { maxLength: 6 }).map((each) => each.join('\n'));
  fc.assert(
    fc.property(prompt, prompt, (first, second) => {
      const tasks = [
        { name: 'a', prompt: first },
        { name: 'b', prompt: second, after: ['a'] },
      ];
      let text: string;
      try {
        text = formatPlan({ title: 'T', tasks });
      } catch (error) {
        if ((error as Error).name === 'OrcaError') return;
        throw error;
      }
      const read = parseBacklog(text, '').backlog.tasks.map(({ name, after }) => `${name}<${after.join()}`);
      expect(read).toEqual(['a<', 'b<a']);
    }),
    { seed: 1, numRuns: 300 },
  );
});
