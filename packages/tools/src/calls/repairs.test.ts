import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { foreignTool, prepare, tools, zodTool } from './fixtures/tools.ts';
import { prepareCall } from './prepare.ts';

const json = JSON.stringify;
const TICKET = 'mcp__desk__file_ticket';
const ticket = { title: 'a', priority: 'low' };
const target = { kind: 'host', port: 8080 };
const ls = { command: 'ls' };
const edit = { path: 'a', old_string: 'x', new_string: '' };

test.each<[rules: string, tool: string, sent: unknown, repaired: object]>([
  ['code-fence', 'bash', '```json\n{"command":"ls"}\n```', ls],
  ['code-fence', 'write_file', '```\n{"path":"a","content":"```js\\n```"}```', { path: 'a', content: '```js\n```' }],
  ['stray-text', 'bash', '{}{"command":"ls"}', ls],
  ['stray-text', 'bash', '{"command":"ls"}\n{"command": "ls"}', ls],
  ['stray-text', 'bash', '{"command":"ls"}]}</｜DSML｜ invoke>\n</tool_call>', ls],
  ['stray-text', 'bash', '{"command":"ls"}我来看看。', ls],
  [
    'loose-literal',
    'bash',
    `{'command': 'echo "it\\'s"', background: True}`,
    { command: `echo "it's"`, background: true },
  ],
  ['repeated-key', 'bash', '{"command":"ls","command":"ls"}', ls],
  ['bare-backslash', 'grep', String.raw`{"pattern":"\"\w+\"\s"}`, { pattern: String.raw`"\w+"\s` }],
  ['bare-backslash', 'read_file', String.raw`{"path":"C:\users\me"}`, { path: String.raw`C:\users\me` }],
  ['wrapped-path', 'read_file', { path: '`src/a b.ts` ' }, { path: 'src/a b.ts' }],
  ['wrapped-path', 'read_file', { path: 'file:///srv/a.ts' }, { path: '/srv/a.ts' }],
  ['no-arguments', 'ping', '', {}],
  ['wrapper', 'bash', { name: 'Bash', parameters: ls }, ls],
  ['wrapper', 'bash', { bash: { args: ls } }, ls],
  ['wrapper', 'bash', [ls], ls],
  ['wrapper', 'list_things', { arguments: { limit: 3 } }, { limit: 3 }],
  ['wrapper bare-value', 'bash', { input: '[ -f a ] && ls' }, { command: '[ -f a ] && ls' }],
  ['bare-value', 'update_plan', [{ step: 'a', status: 'pending' }], { plan: [{ step: 'a', status: 'pending' }] }],
  [
    'decode-json wrapper key-alias quoted-scalar markdown-link null-optional',
    'read_file',
    json(json({ input: json({ filePath: '[a.md](https://a.md/)', offset: ' 12', limit: null }) })),
    { path: 'a.md', offset: 12 },
  ],
  ['key-alias', 'edit_file', { file_path: 'a', old_str: 'x', 'New-String': '' }, edit],
  ['key-alias', 'read_file', { path: null, target_file: 'a' }, { path: 'a' }],
  ['key-alias', 'grep', { regex: 'a', glob: '*.ts', '-i': true }, { pattern: 'a', include: '*.ts', ignore_case: true }],
  ['key-alias', 'grep', { query: 'a', caseSensitive: false }, { pattern: 'a', ignore_case: true }],
  ['key-alias', 'bash', { cmd: 'ls', run_in_background: true }, { ...ls, background: true }],
  ['single-edit key-alias', 'edit_file', { path: 'a', edits: [{ oldText: 'x', newText: '' }] }, edit],
  ['line-range', 'read_file', { path: 'a', start_line: '10', end_line: 40 }, { path: 'a', offset: 10, limit: 31 }],
  ['line-range', 'read_file', { path: 'a', FromLine: 5, ToLine: 9 }, { path: 'a', offset: 5, limit: 5 }],
  ['line-pair', 'read_file', { path: 'a', view_range: [10, 40] }, { path: 'a', offset: 10, limit: 31 }],
  ['zero-offset', 'read_file', { path: 'a', offset: 0 }, { path: 'a', offset: 1 }],
  ['empty-optional', 'bash', { ...ls, permission: 'none' }, ls],
  ['key-alias unwrap-array', 'bash', { ...ls, permissions: ['network'] }, { ...ls, permission: 'network' }],
  ['key-alias inert-key', 'delegate_task', { description: 'Tidy', prompt: 'Tidy src' }, { task: 'Tidy src' }],
  ['markdown-link', 'fetch_page', { url: '[https://a.test](https://a.test)' }, { url: 'https://a.test' }],
  ['markdown-link', 'fetch_page', { url: '<https://a.test>' }, { url: 'https://a.test' }],
  ['shell-argv inert-key', 'bash', { command: ['bash', '-lc', 'ls'], justification: 'To look' }, ls],
  ['inert-key', 'write_file', { path: 'a', content: '', append: false, mode: null }, { path: 'a', content: '' }],
  ['duration-unit', 'bash', { ...ls, timeoutMs: '1500' }, { ...ls, timeout_seconds: 1.5 }],
  ['duration-unit', 'deploy', { target, wait_ms: '0.5ms' }, { target, wait_ms: 1 }],
  ['duration-unit', 'bash', { ...ls, timeout: '2 min' }, { ...ls, timeout_seconds: 120 }],
  ['duration-unit', 'deploy', { target, wait_seconds: 1.1 }, { target, wait_ms: 1100 }],
  ['empty-optional', 'read_file', { path: 'a', offset: [], limit: 'null' }, { path: 'a' }],
  ['empty-optional', 'deploy', { target, notes: '' }, { target }],
  ['key-alias empty-optional', 'deploy', { target, Notes: '' }, { target }],
  ['unwrap-array quoted-scalar', 'read_file', { path: 'a', limit: ['5'] }, { path: 'a', limit: 5 }],
  ['markdown-link', 'read_file', { path: '[app/[id]/a.ts](./app/[id]/a.ts)' }, { path: 'app/[id]/a.ts' }],
  ['markdown-link', 'read_file', { path: '[`/a b.ts`](file:///a%20b.ts)' }, { path: '/a b.ts' }],
  ['markdown-link', 'grep', { pattern: '[a](a)', path: '[A.md](http://a.md)' }, { pattern: '[a](a)', path: 'A.md' }],
  ['dsml-closer', 'bash', { command: 'ls</｜｜DSML｜｜ parameter>\n</|DSML|invoke>\n' }, ls],
  ['dsml-closer', 'bash', { command: "echo it's</ | DSML | parameter>" }, { command: "echo it's" }],
  ['dsml-closer quoted-scalar', 'read_file', { path: 'a', limit: '4</｜DSML｜parameter>' }, { path: 'a', limit: 4 }],
  [
    'json-body key-alias decode-json',
    'write_file',
    json('{"file":"a.JSON","content":{ "2": 1.0, "1": 12345678901234567890, "__proto__": 1e3 }}'),
    { path: 'a.JSON', content: '{ "2": 1.0, "1": 12345678901234567890, "__proto__": 1e3 }' },
  ],
  ['json-body', 'write_file', { path: 'a.json', content: ['x'] }, { path: 'a.json', content: '["x"]' }],
  ['decode-json', TICKET, { ...ticket, labels: '```json\n["a"]\n```' }, { ...ticket, labels: ['a'] }],
  ['enum-spelling', TICKET, { title: '1', priority: 'Very High' }, { title: '1', priority: 'very_high' }],
  [
    'wrap-array',
    TICKET,
    { ...ticket, labels: 'bug', watchers: '["a"]' },
    { ...ticket, labels: ['bug'], watchers: '["a"]' },
  ],
  ['decode-json', TICKET, { ...ticket, labels: '["1"]', points: null }, { ...ticket, labels: ['1'], points: null }],
  [
    'quoted-scalar',
    TICKET,
    { ...ticket, points: '3', extra: null, fields: { n: '1', path: '[a](http://a)' } },
    { ...ticket, points: 3, extra: null, fields: { n: '1', path: '[a](http://a)' } },
  ],
  [
    'wrap-array key-alias decode-json quoted-scalar markdown-link',
    TICKET,
    { ...ticket, parts: { path: 'a', parts: json([{ file_path: '[b](http://b)', done: 'False' }]) } },
    { ...ticket, parts: [{ filePath: 'a', parts: [{ filePath: 'b', done: false }] }] },
  ],
  ['enum-spelling quoted-scalar', 'deploy', { target: { kind: 'Host', port: '8080' } }, { target }],
  [
    'numeric-id quoted-scalar',
    'deploy',
    { target: { kind: 'bucket', port: '1' }, build_id: 7, window: ['1.5', 'true'], weights: { a: '2' } },
    { target: { kind: 'bucket', port: '1' }, build_id: '7', window: [1.5, true], weights: { a: 2 } },
  ],
])('%s repairs %s %j', (rules, name, sent, repaired) => {
  const call = prepare(name, sent);
  expect({ ...call, repairs: call.repairs.toSorted() }).toEqual({
    name,
    arguments: repaired,
    repairs: rules.split(' ').toSorted(),
  });
});

test.each([
  'The block ends with </｜DSML｜parameter> and a line break.\n',
  '<｜DSML｜ invoke name="a">\n<｜DSML｜ parameter name="path" string="true">a</｜DSML｜ parameter>\n</｜DSML｜ invoke>\n',
  '```\n<｜DSML｜parameter name="path" string="true">cut\n```\n',
  "grep '<|DSML|invoke>' log",
  '<parameter name="a">b</parameter>',
  'main = f <|',
])('markup that is meant as text stays: %j', (content) => {
  expect(prepare('write_file', { path: 'a', content })).toEqual({
    name: 'write_file',
    arguments: { path: 'a', content },
    repairs: [],
  });
});

test('a file name with brackets and parentheses is no link', () => {
  expect(prepare('read_file', { path: 'songs/[live](1999).mp3' })).not.toHaveProperty('refusal');
});

describe('strict mode', () => {
  test('its nulls are dropped at any depth, and are no repairs', () => {
    const sent = { target: { ...target, zone: null }, wait_ms: null, notes: null };
    expect(prepare('deploy', sent, true)).toEqual({ name: 'deploy', arguments: { target }, repairs: [] });
    expect(prepare('deploy', sent).repairs).toEqual(['null-optional']);
  });

  test('a required null is still refused', () => {
    expect(prepare('write_file', { path: 'a', content: null }, true).refusal).toContain('content:');
  });
});

describe('tool names', () => {
  test.each([
    ['Read', 'read_file'],
    ['readFile', 'read_file'],
    ['functions.bash', 'bash'],
    ['execute_command', 'bash'],
    ['write_to_file', 'write_file'],
    ['TodoWrite', 'update_plan'],
    [' grep\n', 'grep'],
  ])('%j is %s', (sent, name) => {
    expect(prepare(sent, tools.get(name)?.example)).toMatchObject({ name, repairs: ['tool-name'] });
  });

  test.each(['create_file', 'read_files', 'bsh', 'constructor', '__proto__', 'rm -rf /', '读', 'x'.repeat(300)])(
    '%j runs nothing, and replays under a name that the API accepts',
    (sent) => {
      const call = prepare(sent, ls);
      expect(call.refusal).toContain('The tools are: ');
      expect(call.name).toMatch(/^[\w-]{1,64}$/);
      expect(call.arguments).toEqual(ls);
    },
  );

  test("a server's tool is suggested, and keeps a synonym from being taken for ours", () => {
    const offered = new Map([...tools, ['mcp__db__write', zodTool('mcp__db__write', z.object({}))]]);
    const call = prepareCall({ name: 'write', arguments: '{"path":"a","content":""}' }, offered, { strict: false });
    expect(call.refusal).toContain('Did you mean mcp__db__write?');
  });

  test('a synonym of a tool that is not offered is refused', () => {
    expect(prepareCall({ name: 'shell', arguments: json(ls) }, new Map(), { strict: false }).refusal).toContain(
      'shell',
    );
  });
});

test('a parameter that is named like a wrapper stays a parameter', () => {
  const tool = zodTool('t', z.strictObject({ input: z.strictObject({ n: z.int() }) }));
  const call = prepareCall({ name: 't', arguments: '{"input":{"n":"1"}}' }, new Map([['t', tool]]), { strict: false });
  expect(call).toEqual({ name: 't', arguments: { input: { n: 1 } }, repairs: ['quoted-scalar'] });
});

test('allOf is followed, and a reference that loops ends', () => {
  const parameters = {
    allOf: [{ properties: { n: { type: 'integer' } } }, { properties: { self: { $ref: '#/$defs/a' } } }],
  };
  const tool = {
    ...foreignTool('t', { type: 'object', properties: { n: { type: 'integer' } } }),
    parameters: { ...parameters, $defs: { a: { anyOf: [{ $ref: '#/$defs/a' }] } } },
  };
  const call = prepareCall({ name: 't', arguments: '{"n":"1","self":"2"}' }, new Map([['t', tool]]), { strict: false });
  expect(call.arguments).toEqual({ n: 1, self: '2' });
});
