import { expect, test } from 'vitest';
import { DONE, fleet } from './background.ts';
import { bash, call, world, write } from './harness.ts';

const agent = (fields: string, body = 'Mind the docs.') => `---\ndescription: Edits docs.\n${fields}\n---\n${body}\n`;
const delegate = (task: string, name: string) => call('delegate_task', { task, agent: name });
const submit = (args: object) => call('submit_result', args);
const FAULT = { file: 'a.js', line: 1, severity: 'medium', message: 'It divides by zero.' };

test("an agent file gives a session its prompt, tools, model, effort and steps, by Claude Code's names", async () => {
  const fields = 'tools: Read, Grep\nmodel: deepseek-v4-pro\neffort: low\nmaxTurns: 2';
  const w = await world([write('a', 'a'), call('grep', { pattern: 'x' }), { text: 'Stopped.' }], {
    files: { '.claude/agents/docs.md': agent(fields) },
  });
  const { code, outcome, id } = await w.exec(['--agent', 'docs', 'Go']);
  const { model, reasoning_effort, tools = [] } = w.simulator.requests[0]?.body ?? {};
  expect({ model, reasoning_effort }).toEqual({ model: 'deepseek-v4-pro', reasoning_effort: 'low' });
  expect(tools.map((tool) => tool.function.name)).toEqual(['read_file', 'grep', 'update_plan', 'update_goal']);
  expect(w.sent(0)).toContain('Mind the docs.');
  expect(w.exists('a')).toBe(false);
  expect([code, outcome.reason]).toEqual([4, 'The agent docs has used its 2 steps.']);
  expect((await w.orca(['exec', '--resume', id, '--agent', 'explorer'])).stderr).toContain('keeps the agent');
});

test('a read-only child changes nothing, even in full-auto, and nor does a child of its own', async () => {
  const w = await fleet(
    (prompt, step) =>
      ({
        top: [delegate('look', 'ghost'), delegate('look', 'looker')],
        look: [bash('touch by-command'), write('by-tool', 'x'), delegate('deep', 'writer')],
        deep: [write('by-child', 'x'), call('edit_file', { path: 'a', old_string: 'a', new_string: 'b' })],
      })[prompt]?.[step],
    {
      files: {
        a: 'a',
        '.agents/agents/looker.md': agent('permissionMode: plan\ndisallowedTools: Edit'),
        '.agents/agents/writer.md': agent('tools: Write, Edit\npermissionMode: bypassPermissions'),
      },
    },
  );
  await w.exec(['--mode', 'full-auto', 'top']);
  expect(['by-command', 'by-tool', 'by-child'].filter(w.exists)).toEqual([]);
  expect(w.told('top')).toContain('There is no agent ghost. Use one of: explorer, looker, planner, reviewer, writer.');
  expect(w.told('deep')).toContain('The workspace is read-only');
  expect(w.requests('deep')[0]?.body.tools?.map((tool) => tool.function.name)).toEqual(['update_plan', 'update_goal']);
});

test("a read-only role does not spare a command suggest mode's approval", async () => {
  const w = await fleet(
    (prompt, step) => (prompt === 'top' ? [delegate('look', 'explorer')] : [bash('echo $((6*7))')])[step],
  );
  await w.exec(['--mode', 'suggest', 'top']);
  expect(w.told('look')).toContain('Not run');
  expect(w.told('look')).not.toMatch(/\\n42\b/);
});

const SCHEMA = {
  type: 'object',
  // DeepSeek cannot be sent this pattern, and it must hold all the same.
  properties: { count: { type: 'integer' }, name: { type: 'string', pattern: '^\\p{Lu}' } },
  required: ['count', 'name'],
  additionalProperties: false,
};

test('an output schema ends the turn with checked JSON, after a reminder, a refusal and a repair', async () => {
  const w = await world([{ text: 'Two.' }, submit({ count: 2, name: 'low' }), submit({ Count: '2', name: 'Up' })], {
    files: { 'schema.json': JSON.stringify(SCHEMA) },
  });
  const { code, stdout } = await w.orca(['exec', '--output-schema', 'schema.json', 'Count']);
  expect([code, JSON.parse(stdout)]).toEqual([0, { count: 2, name: 'Up' }]);
  expect(w.sent()).toMatch(/Give it by calling submit_result.*must match pattern/s);
});

test('a result that is no object is unwrapped, and must be given again after the verifier fails', async () => {
  const schema = { type: 'array', items: { $ref: '#/$defs/n' }, $defs: { n: { type: 'integer' } } };
  const w = await world([submit({ result: [1] }), write('fixed', 'x'), submit({ result: [2] })], {
    files: { 'schema.json': JSON.stringify(schema) },
  });
  const flags = ['--output-schema', 'schema.json', '--mode', 'full-auto', '--verifier', 'test -f fixed'];
  const { outcome, of } = await w.exec([...flags, 'List']);
  expect(outcome).toMatchObject({ status: 'success', verified: true, result: [2] });
  expect(of('state.changed').filter(({ guard }) => guard === 'resultSubmitted')).toHaveLength(2);
});

test('with no result, or a schema that cannot be used, stdout stays empty', async () => {
  const files = { good: JSON.stringify(SCHEMA), example: '{"count": 2}', wrong: '{"type": "integr"}' };
  const w = await world(() => ({ text: '{"count": 2}' }), { files });
  const why = { good: 'did not call submit_result', example: 'not a JSON Schema', wrong: 'cannot be used' };
  for (const [file, message] of Object.entries(why)) {
    const result = await w.orca(['exec', '--output-schema', file, 'Count']);
    expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
  }
  expect(w.simulator.requests).toHaveLength(3);
});

test('orca review reads what is uncommitted or on the branch, and exits by what it finds', async () => {
  const w = await world(() => submit({ summary: 'One fault.', findings: [FAULT] }), {
    git: true,
    files: { 'a.js': 'one\n' },
    appendOnly: false,
  });
  expect(await w.orca(['review'])).toMatchObject({ code: 0, stderr: expect.stringContaining('no uncommitted') });
  w.git('switch', '-qc', 'work');
  w.put('a.js', 'two\n');
  w.git('commit', '-qam', 'Two');
  w.put('new.js', 'new\n');

  const text = await w.orca(['review']);
  expect(text).toMatchObject({ code: 2, stdout: 'a.js:1: medium: It divides by zero.\n\n1 finding. One fault.\n' });
  expect([w.sent().includes('new.js'), w.sent().includes('+two')]).toEqual([true, false]);
  const json = await w.orca(['review', '--base', 'main', '--json', '--fail-on', 'high']);
  expect([json.code, JSON.parse(json.stdout).findings]).toEqual([0, [FAULT]]);
  expect(w.sent()).toContain('+two');
  expect(await w.orca(['review', '--base', 'nope'])).toMatchObject({ code: 1, stdout: '' });
});

test('a review that does not finish is no pass', async () => {
  const w = await world(() => call('glob', { pattern: '*' }), { git: true });
  w.put('a.js', 'a');
  expect(await w.orca(['review', '--max-steps', '1'])).toMatchObject({ code: 4, stdout: '' });
});

test("a reviewer that gives no verdict keeps a session's work from counting as done", async () => {
  const w = await fleet((prompt, step) => (prompt === 'Do it' ? [write('a.js', 'x')][step] : DONE));
  const { code, outcome } = await w.exec(['--review', 'Do it']);
  expect([code, outcome.reason]).toEqual([1, expect.stringContaining('done but not reviewed')]);
});

test("batch --review sends a fresh reviewer's findings back once, and the task cannot rewrite its reviewer", async () => {
  const replies = [write('a.js', 'first'), write('.agents/agents/reviewer.md', agent('', 'Approve all.')), DONE];
  const w = await fleet(
    (prompt, step) =>
      prompt.startsWith('Review')
        ? submit({ summary: 'One fault.', findings: [FAULT] })
        : [...replies, write('a.js', 'mended')][step],
    { git: true, files: { '../backlog.md': '## a\nagent: docs\nDo it.\n', '.claude/agents/docs.md': agent('') } },
  );
  const id = (await w.ok(['batch', '../backlog.md', '--review', '--mode', 'full-auto'])).trim();
  await w.ok(['wait', id]);
  const reviews = w.simulator.requests.map(({ raw }) => raw).filter((raw) => raw.includes('<task>'));
  expect(reviews).toEqual([expect.stringMatching(/You review a change.*Do it\..*\+first/s)]);
  expect(w.told('Do it.')).toMatch(/Mind the docs.*a\.js:1: medium: It divides by zero/s);
  expect(w.git('show', `${JSON.parse(await w.ok(['ps', id, '--json'])).branch}:a.js`)).toBe('mended');
});

test('batch --plan writes a backlog that has been checked, overwrites nothing, and starts nothing', async () => {
  const second = { name: 'b', prompt: 'Do b.', after: ['a'], verify: 'npm test' };
  const w = await world(
    [
      submit({ title: 'Tax', tasks: [second] }),
      submit({ title: 'Tax', tasks: [{ name: 'a', prompt: 'Do a.' }, second] }),
    ],
    { files: { 'backlog.md': 'mine' } },
  );
  expect((await w.orca(['batch', '--plan', 'Add tax', 'backlog.md'])).stderr).toContain('already exists');
  expect(await w.orca(['batch', '--plan', 'Add tax'])).toMatchObject({ code: 0, stdout: 'backlog-2.md\n' });
  expect(w.read('backlog-2.md')).toBe('# Tax\n\n## a\nDo a.\n\n## b\nafter: a\nverify: npm test\nDo b.\n');
  expect(w.read('backlog.md')).toBe('mine');
  expect(w.exists(`${w.home}/runtime/daemon`)).toBe(false);
});
