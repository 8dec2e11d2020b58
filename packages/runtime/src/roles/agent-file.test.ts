import { builtinTools } from '@orca/tools';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAgent } from './agent-file.ts';
import { BUILTIN_NAMES } from '../config/tool-names.ts';
import { narrowTools } from './narrow-tools.ts';

const parse = (fields: string) => parseAgent('/x/a.md', `---\ndescription: Use it: often.\n${fields}\n---\nBody`);
const toolsOf = (fields: string) =>
  narrowTools(builtinTools, parse(fields).role)
    .map(({ name }) => name)
    .filter((name) => !name.startsWith('update_'));

test.each([
  'tools: Read, Grep',
  'tools: read_file grep # never Write',
  'Tools: ["Read", \'GREP\']',
  'tools:\n  - Read # never Write\n  # - Edit\n  - Grep',
  'tools:\n- Read\n# - Edit\n- Grep',
  'tools: Read, Grep, Bash(git diff:*)',
  'allowed-tools: Read, Grep',
  'disallowed_tools: Write, MultiEdit, Glob, Bash(rm *)',
  'tools:\n  write: false\n  edit: false # never\n  glob: False\n  bash: no',
  'tools: { "*": false, read: true, grep: true }',
  'tools:\n  read: true\n  grep: true',
  'tools:\n  read: true\n  list: false',
  'tools: Read, Grep, Bash, Write\npermission:\n  edit: deny\n  bash:\n    "git *": allow',
])('%j gives only read_file and grep', (fields) => {
  expect(toolsOf(fields)).toEqual(['read_file', 'grep']);
});

test('an empty list gives no tools, and Bash brings its jobs', () => {
  expect(toolsOf('tools: []')).toEqual([]);
  expect(toolsOf('tools: Bash(*)')).toEqual(['bash', 'await_job', 'stop_job']);
});

test("another vendor's model is the session's, and what has no effect is named", () => {
  const { role, notes } = parse('model: sonnet\ntools: Raed\nhooks:\n  Stop: []');
  expect(role).toMatchObject({ name: 'a', description: 'Use it: often.', prompt: 'Body', model: undefined });
  expect(notes).toEqual(['its hooks field is ignored.', 'Orca has no built-in tool Raed.']);
});

test.each([
  'maxTurns: many',
  'maxTurns: 0',
  'effort: huge',
  'permissionMode: read-only',
  'name: a"b',
  'tools: "*, !Bash"',
  'tools: all except Bash',
  'tools:\n  - bash: false',
  'tools:\n  bash: maybe',
  'tools:\n  deny: [Bash]',
  'tool: Read',
  'disalowedTools: Bash',
  'disallowedTools: Bsah',
  'disallowedTools: Bash\ndisallowedTools: Write',
  'hooks:\n  PreToolUse: []',
])('a file with %s is refused, and not run without its limit', (fields) =>
  expect(() => parse(fields)).toThrow(/^its /),
);

test('a role never adds a tool, nor keeps one that it disallows', () => {
  const names = fc.subarray([...BUILTIN_NAMES, 'Read', '*', 'mcp__x']);
  fc.assert(
    fc.property(fc.subarray([...builtinTools]), names, names, (have, tools, disallowed_tools) => {
      const allowed = have.filter(({ name }) => name.startsWith('update_') || !disallowed_tools.includes(name));
      expect(allowed).toEqual(expect.arrayContaining(narrowTools(have, { tools, disallowed_tools })));
    }),
    { seed: 1 },
  );
});
