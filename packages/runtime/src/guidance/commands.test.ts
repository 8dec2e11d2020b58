import { expect, it } from 'vitest';
import { type Command, expandCommand } from './commands.ts';

const command = (name: string, body: string, more: Partial<Command> = {}): Command[] => [
  { name, body, kind: 'command', description: '', argumentHint: '', argumentNames: [], path: '', ...more },
];

it.each([
  ['Fix $ARGUMENTS now', '/fix #12 and\n$& $1', 'Fix #12 and\n$& $1 now'],
  ['Move $0 to $ARGUMENTS[1]', `/FIX "a b" don't`, "Move a b to don't"],
  ['Fix it', '/fix fast', 'Fix it\n\nARGUMENTS: fast'],
  ['Fix $ARGUMENTS', '/fix', 'Fix '],
  ['It costs $5, $10 or $0.50', '/fix a', 'It costs $5, $10 or $0.50\n\nARGUMENTS: a'],
  ['Review $1 at priority $2', '/fix 456 high', 'Review 456 at priority high'],
  ['Review $1 of $ARGUMENTS', '/fix 456 high', 'Review high of 456 high'],
  ['Move $0 to $1', '/fix a b c', 'Move a to b\n\nARGUMENTS: a b c'],
  ['Move $0 to $1', '/fix a', 'Move a to $1'],
  ['Pay \\$1 for $0, not \\$ARGUMENTS or \\$HOME', '/fix a', 'Pay $1 for a, not $ARGUMENTS or \\$HOME'],
  ['In C:\\\\$0', '/fix a', 'In C:\\\\a'],
  [
    'Keep ${CLAUDE_PLUGIN_ROOT} and $0',
    '/fix ${CLAUDE_SKILL_DIR}',
    'Keep ${CLAUDE_PLUGIN_ROOT} and ${CLAUDE_SKILL_DIR}',
  ],
  ['Fix it', '/fixes', undefined],
  ['Fix it', '/fix/me.txt is broken', undefined],
  ['Fix it', 'please /fix', undefined],
])('with the body %j, %j is sent as %j', (body, prompt, sent) => {
  expect(expandCommand(prompt, command('fix', body))).toBe(sent);
});

it('finds one in a subfolder by either name', () => {
  const commands = command('web:fix', 'Go', { alias: 'fix' });
  expect(['/web:fix', '/fix'].map((prompt) => expandCommand(prompt, commands))).toEqual(['Go', 'Go']);
});

it('fills in named arguments, and leaves one that is not given empty', () => {
  const commands = command('fix', 'Fix $issue on $branch-fix, not $issues.', { argumentNames: ['issue', 'branch'] });
  expect(expandCommand('/fix 12 main', commands)).toBe('Fix 12 on main-fix, not $issues.');
  expect(expandCommand('/fix 12', commands)).toBe('Fix 12 on -fix, not $issues.');
});

it('gives the arguments to each of several commands', () => {
  const commands = [...command('test', 'Test $0'), ...command('fix', 'Fix $0')];
  expect(expandCommand('/test /fix /tmp', commands)).toBe('Test /tmp\n\nFix /tmp');
});
