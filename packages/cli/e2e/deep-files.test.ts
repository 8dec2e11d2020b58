// A file that is too deep or too large is refused by name, with no stack trace.
import { expect, it } from 'vitest';
import { world } from './harness.ts';

const agent = (field: string, body = 'Work.') => `---\nname: a\ndescription: An agent.\n${field}\n---\n${body}`;
const doubling = Object.fromEntries(
  Array.from({ length: 40 }, (_, i) => [i, i ? { allOf: [0, 1].map(() => ({ $ref: `#/$defs/${i - 1}` })) } : {}]),
);
const SCHEMA = ['--output-schema', 'schema.json'];

it.each([
  ['../user/.orca/config.toml', `extra_body.${'a.'.repeat(50_000)}a = 1`, [], 'over 100 levels deep'],
  ['schema.json', '{"$ref":"#"}', SCHEMA, 'refers to itself without end'],
  ['schema.json', '{"properties":{"a":{"anyOf":[{"$ref":"#/properties/a"}]}}}', SCHEMA, 'refers to itself'],
  ['schema.json', JSON.stringify({ $ref: '#/$defs/39', $defs: doubling }), SCHEMA, 'over 10000 schemas'],
  ['schema.json', `${'{"items":'.repeat(50_000)}{}${'}'.repeat(50_000)}`, SCHEMA, 'over 100 levels deep'],
  ['.claude/agents/a.md', agent(`model: ${'{'.repeat(5000)}`), ['--agent', 'a'], 'over 100 levels deep'],
  ['.claude/agents/a.md', agent(`color: ${'a'.repeat(40_000)}`), ['--agent', 'a'], 'over 32768 characters'],
  ['.claude/agents/a.md', agent('', 'a'.repeat(300_000)), ['--agent', 'a'], 'the limit is 262144'],
])('refuses %s: %#', async (path, text, flags, why) => {
  const w = await world([{ text: 'Done.' }], { files: { [path]: text } });
  const { code, stderr } = await w.orca(['exec', ...flags, 'go']);
  expect(stderr).toContain(why);
  expect(stderr).toContain(path.split('/').at(-1));
  expect(stderr).not.toMatch(/call stack|There is no agent/);
  expect([code === 0, w.simulator.requests.length]).toEqual([false, 0]);
});

it('leaves out a command and a skill that are too deep, and goes on', async () => {
  const text = agent(`argument-hint: ${'['.repeat(5000)}`);
  const w = await world([{ text: 'Done.' }], {
    files: { '.claude/commands/c.md': text, '.claude/skills/s/SKILL.md': text },
    appendOnly: false,
  });
  const { code, stderr } = await w.orca(['exec', 'go']);
  expect(code).toBe(0);
  expect(stderr).toMatch(/SKILL\.md is left out: its front matter is over 100 levels deep/);
  expect((await w.orca(['exec', '/c'])).stderr).not.toContain('call stack');
});

it('takes a schema that refers to itself through a property, and thousands of keys in another letter case', async () => {
  const schema = '{"type":"object","properties":{"next":{"$ref":"#"}}}';
  const config = '[[permissions.rules]]\nTool = "bash"\nDecision = "deny"\n'.repeat(3000);
  const w = await world([{ calls: [{ name: 'submit_result', arguments: { next: {} } }] }], {
    files: { 'schema.json': schema },
    config,
  });
  const run = await w.exec([...SCHEMA, 'go']);
  expect(run.outcome.result).toEqual({ next: {} });
});
