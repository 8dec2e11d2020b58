import { expect, test } from 'vitest';
import * as z from 'zod';
import { prepare, tools, zodTool } from './fixtures/tools.ts';
import { prepareCall } from './prepare.ts';

const TICKET = 'mcp__desk__file_ticket';
const ticket = { title: 'a', priority: 'low' };
const target = { kind: 'host', port: 8080 };

test.each<[tool: string, sent: unknown, says: string]>([
  ['bash', 'ls -la', 'one JSON object'],
  ['bash', { arguments: '{"command":"rm -rf build/ca' }, 'command: the JSON stops'],
  ['bash', { arguments: 'command: ls' }, 'one JSON object'],
  ['bash', { arguments: { command: 'ls' }, background: true }, 'command:'],
  ['bash', { name: 'grep', arguments: { command: 'ls' } }, 'command:'],
  ['bash', '```json\n{"command":"ls"}', 'fence'],
  ['bash', '{"command":"ls"}, "background": true}', 'more follows'],
  ['bash', '{"command":"ls"}\nbackground: true', 'more follows'],
  ['bash', '{"command":"echo "}" > a"}', 'more follows'],
  ['bash', '"echo "a b', 'more follows'],
  ['bash', '{"command":"ls","command":"rm a"}', 'command: it is given twice'],
  ['bash', '{"command: "ls"}', 'broken'],
  ['bash', String.raw`{"command":"echo \'a\'"}`, 'two ways'],
  ['bash', [{ command: 'ls' }, { command: 'pwd' }], 'one JSON object'],
  ['bash', { command: ['python', '-c', 'x'] }, 'command:'],
  ['bash', { command: [{ toString: 1 }, '-c', 'x'] }, 'command:'],
  ['bash', { command: 'rm a', user: 'root' }, 'user'],
  ['bash', { command: 'ls', timeout: 30 }, 'Send only timeout_seconds'],
  ['bash', { command: 'ls', timeout_ms: 5000, timeout_seconds: 9 }, 'Send only timeout_seconds'],
  ['bash', { command: 'ls', timeout_seconds: 180_000 }, 'max 3600'],
  ['bash', { command: 'ls', background: 'yes' }, 'It takes boolean'],
  ['bash', { command: '</｜DSML｜parameter>' }, 'stray DSML'],
  ['bash', { command: 'ls</｜DS' }, 'stray DSML'],
  ['bash', { command: 'ls</｜DSML｜parameter>\nThen I will edit.' }, 'stray DSML'],
  ['bash', { command: 'ls\n<｜DSML｜ invoke name="bash">' }, 'stray DSML'],
  ['grep', { pattern: `it's<|DSML|parameter name="path" string="true">src</|DSML|parameter>` }, 'stray DSML'],
  ['grep', { pattern: [0] }, 'pattern:'],
  ['grep', { pattern: 'a', output_mode: 'count' }, 'output_mode'],
  ['read_file', { path: 'a', offset: '0x10' }, 'offset:'],
  ['read_file', { path: 'a', offset: '1.5' }, 'offset:'],
  ['read_file', { path: 'a', start_line: 9, end_line: 3 }, 'end_line'],
  ['read_file', { file: 'a', filename: 'b' }, 'Send only path'],
  ['read_file', { path: 'src\new.ts' }, 'control character'],
  ['read_file', { path: 'src/[a.ts](http://b.ts)' }, 'Markdown link'],
  ['write_file', { path: 'a', content: 'x', overwrite: false }, 'overwrite'],
  ['write_file', { path: 'a.yaml', content: ['x'] }, 'content:'],
  ['write_file', '{"path":"a.json","content":{"a":1,}}', 'content:'],
  ['edit_file', { path: 'a', old_string: 'x</｜DSML｜parameter>', new_string: 'x' }, 'old_string:'],
  [
    'edit_file',
    {
      path: 'a',
      edits: [
        { oldText: 'a', newText: 'b' },
        { oldText: 'c', newText: 'd' },
      ],
    },
    'edits',
  ],
  ['write_file', { dir: 'src', content: 'x' }, '"dir"'],
  ['write_file', { path: 'a.ts</parameter>', content: 'x' }, 'markup tag'],
  ['write_file', { path: 'a.ts<｜end▁of▁sentence｜>', content: 'x' }, 'markup tag'],
  ['read_file', { path: 'a', view_range: [9, 3] }, 'view_range'],
  ['read_file', { path: 'a', view_range: [3, 9], limit: 2 }, 'view_range'],
  ['bash', { command: 'ls', permission: true }, 'permission:'],
  ['delegate_task', { task: 'Tidy src', instruction: 'Delete nothing' }, 'instruction'],
  ['delegate_task', { task: 'Tidy', description: 'Only the imports in src' }, 'description'],
  ['deploy', { target, region: 'none' }, 'region:'],
  ['list_things', '', 'none were sent'],
  ['deploy', { target, description: 'Could be the notes' }, 'description'],
  ['deploy', { target: { kind: 'host', port: 80 } }, 'It takes integer (min 1024)'],
  [TICKET, { title: 'a', priority: 'urgent' }, 'It takes "low" | "very_high"'],
  [TICKET, { ...ticket, labels: '["a","b' }, 'labels:'],
  [TICKET, { ...ticket, labels: '[1] Introduction' }, 'labels:'],
  [TICKET, { ...ticket, labels: '```json\n["a"' }, 'labels:'],
  [TICKET, { ...ticket, points: '12345678901234567890' }, 'points:'],
  [TICKET, '{"title":"a","priority":"low","fields":{"id":12345678901234567890}}', 'fields.id: the number is too large'],
  [TICKET, { ...ticket, parts: [{ filePath: 'a' }, {}] }, 'parts[1].filePath:'],
])('%s %j is refused: %s', (name, sent, says) => {
  expect(prepare(name, sent).refusal).toContain(says);
});

test.each([...tools.keys()])('the example that %s shows in a refusal runs as it is', (name) => {
  const example = prepare(name, '{').refusal?.split('A correct call: ')[1];
  expect(prepare(name, example)).toEqual({ name, arguments: JSON.parse(example ?? ''), repairs: [] });
});

test('an example that could not be made to fit is not called correct', () => {
  const tool = zodTool('t', z.object({ code: z.string().regex(/^\d+$/) }));
  const { refusal } = prepareCall({ name: 't', arguments: '{}' }, new Map([['t', tool]]), { strict: false });
  expect(refusal).toContain('The outline of a call: {"code":"text"}');
});

test('a refused call replays with the repairs that worked, and without markup', () => {
  expect(prepare('Write', { input: { filePath: 'a', content: 'x</｜DSML｜par' } })).toMatchObject({
    name: 'write_file',
    repairs: ['tool-name', 'wrapper', 'key-alias'],
  });
  expect(prepare('write_file', { filePath: 'a', content: 'x</｜DSML｜par' }).arguments).toEqual({ path: 'a' });
  expect(prepare('write_file', '{"path":"a","content":"x').arguments).toEqual({});
});

test('__proto__ never supplies a parameter, and is not replayed', () => {
  expect(prepare('bash', '{"__proto__":{"command":"ls"}}').refusal).toContain('__proto__');
  const call = prepare(TICKET, '{"title":"a","priority":"low","fields":{"__proto__":{"admin":true}}}');
  expect(call.refusal).toContain('fields.__proto__');
  expect(JSON.stringify(call.arguments)).toBe('{"title":"a","priority":"low","fields":{}}');
});

test.each([
  ['longer than 3000000', () => JSON.stringify({ path: 'a', content: 'x'.repeat(3_000_000) })],
  ['more than 64 deep', () => '['.repeat(1_000_000)],
  ['more than 30000 values', () => JSON.stringify({ path: Array.from({ length: 30_000 }, () => 1) })],
  ['Unrecognized', () => JSON.stringify({ path: 'a', content: '', ['k'.repeat(1_000_000)]: 1 })],
])('a huge call gets a short refusal: %s', (says, sent) => {
  const { refusal } = prepare('write_file', sent());
  expect(refusal).toContain(says);
  expect(refusal?.length).toBeLessThan(1500);
});

test('a list over its limit is refused for that alone', () => {
  const { refusal } = prepare('update_plan', { plan: Array.from({ length: 101 }, () => ({})) });
  expect(refusal).toMatch(/plan: it has too many items\..*max length 100\)\. Parameters/);
});

test('a large file below the limit passes whole', () => {
  const content = 'const a = "\\n";\n'.repeat(120_000);
  expect(prepare('write_file', { file_path: 'a', content }).arguments.content === content).toBe(true);
});
