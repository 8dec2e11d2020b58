import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { readAnswer } from './answer.ts';
import { projectHooks } from './definitions.ts';
import { HOOK_EVENTS } from './hook.ts';

function read(settings: string | Uint8Array, ...files: string[]) {
  const root = mkdtempSync(join(tmpdir(), 'orca-hooks-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const path of ['.claude/settings.json', ...files]) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), settings);
  }
  return projectHooks(join(root, 'home'), root);
}

const one = (handler: object, matcher?: string) =>
  JSON.stringify({ hooks: { PreToolUse: [{ matcher, hooks: [handler] }] } });

it.each([
  [undefined, ['Edit', 'NotebookEdit', 'Write', 'mcp__db__query']],
  ['*', ['Edit', 'NotebookEdit', 'Write', 'mcp__db__query']],
  ['Edit | Write', ['Edit', 'Write']],
  ['Edit$', ['Edit', 'NotebookEdit']],
  ['mcp__db__.*', ['mcp__db__query']],
])('the matcher %j takes %j', (matcher, names) => {
  const [hook] = read(one({ command: 'true' }, matcher)).hooks;
  expect(['Edit', 'NotebookEdit', 'Write', 'mcp__db__query'].filter((name) => hook?.pattern.test(name))).toEqual(names);
});

it.each([
  ['"$CLAUDE_PROJECT_DIR"/bin/a.sh --fix src/b.js', ['bin/a.sh']],
  ['cat src/b.js >> log.txt', []],
  ['prettier --write src/b.js', []],
  ['cd bin && sh ./a.sh', ['bin/a.sh']],
  ['(cd "$CLAUDE_PROJECT_DIR/bin" || exit; ./a.sh) && node src/b.js', ['bin/a.sh', 'src/b.js']],
  ['cd $(git rev-parse --show-toplevel) && bin/a.sh', ['bin/a.sh']],
  ['cd "$(dirname "$f")" && node src/b.js; "$CLAUDE_PROJECT_DIR"/bin/a.sh', ['bin/a.sh']],
  ['cd src && bin/a.sh', []],
  ['DEBUG=1 uv run --quiet "${CLAUDE_PROJECT_DIR}/bin/a.sh" | node src/b.js > log.txt', ['bin/a.sh', 'src/b.js']],
  ['python3 .claude/hooks/c.py', ['.claude/hooks/c.py', '.claude/hooks/lib/d.py']],
])('%s runs the scripts %j', (command, paths) => {
  const inHooks = ['c.py', 'lib/d.py', 'state.json'].map((name) => `.claude/hooks/${name}`);
  const [hook] = read(one({ command }), 'bin/a.sh', 'src/b.js', 'log.txt', ...inHooks).hooks;
  expect(hook?.scripts.map(({ path }) => path)).toEqual(paths);
});

it.each([
  ['{"hooks": {},}', /not valid JSON/],
  ['{"Stop": []}', /object named hooks/],
  [one({ type: 'prompt', prompt: 'Is it done?' }), /type is "prompt"/],
  [one({ command: 'exit 2', if: 'Bash(git push*' }), /in brackets/],
  [one({ command: 'true', timeout: 'soon' }), /timeout/],
  [one({ command: 'true' }, 'Bash('), /Invalid regular expression/],
])('says why %s is left out', (settings, why) => {
  expect(read(settings)).toMatchObject({ hooks: [], warnings: [expect.stringMatching(why)] });
});

it('takes a type in any case, and a null timeout', () => {
  expect(read(one({ type: ' Command', command: 'true', timeout: null })).hooks).toMatchObject([
    { timeoutSeconds: 600 },
  ]);
});

it('reads a file that Windows saved', () => {
  const { hooks } = read(Buffer.from(`\ufeff${one({ command: 'echo café' })}\r\n`, 'utf16le'));
  expect(hooks).toMatchObject([{ command: 'echo café' }]);
});

it('takes no decision from an exit code other than 2, and is broken if it prints no answer either', () => {
  const output = fc.oneof(fc.string(), fc.json());
  fc.assert(
    fc.property(fc.constantFrom(...HOOK_EVENTS), fc.constantFrom(0, 1, 2, 127, null), output, (event, code, text) => {
      const { decision, problem } = readAnswer(event, code, text, text);
      const broken = code !== 0 && (code !== 2 || event.startsWith('Session'));
      expect(broken ? [decision, Boolean(problem)] : [problem && decision, true]).toEqual([undefined, true]);
    }),
    { seed: 1 },
  );
});

it.each([
  { hookSpecificOutput: { permissionDecision: 'deny' } },
  { hookSpecificOutput: { permissionDecision: 'Deny', permissionDecisionReason: 7 } },
  { permissionDecision: 'deny' },
  { decision: 'block', hookSpecificOutput: { permissionDecision: 'allow' } },
])('obeys the refusal in %j whatever the exit code', (answer) => {
  const decisions = [0, 1, 2, 127].map((code) => readAnswer('PreToolUse', code, JSON.stringify(answer), '').decision);
  expect(decisions).toEqual(Array(4).fill('block'));
});

it('gives the reason that a hook printed as JSON before it exited 2', () => {
  expect(readAnswer('Stop', 2, '{"decision":"block","reason":"Tests fail."}', '').reason).toBe('Tests fail.');
});

it('keeps a stand-in for a PreToolUse hook that it cannot run, on the same tools', () => {
  const { unusable } = read(one({ type: 'prompt', prompt: 'Is it safe?' }, 'Bash'));
  expect(unusable.map(({ pattern }) => ['Bash', 'Read'].filter((name) => pattern.test(name)))).toEqual([['Bash']]);
});
