import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { PermissionRule } from '../config/settings.ts';
import { alwaysPatterns, killsByName, matchRules } from './rules.ts';
import { MAX_COMMAND_LENGTH } from './shell-segments.ts';
import { escapeWildcard, matchesWildcard } from './wildcard.ts';

const rules = (decision: PermissionRule['decision'], ...patterns: string[]) =>
  patterns.map((pattern) => ({ tool: '*', pattern, decision }));
const decide = (list: PermissionRule[], command: string) => matchRules(list, 'bash', { command })?.decision;

describe('a deny rule for commands', () => {
  const list = [...rules('allow', '*'), ...rules('deny', 'git push *')];

  it.each([
    'git push',
    'git   push origin',
    'ls && git push',
    'ls\ngit push',
    'ls | git push &',
    'git \\\n push',
    'echo "$(git push)"',
    'echo `git push`',
    'cat <(git push)',
    `echo \${x:-$(git push)}`,
    'x=$(git push)',
    '(git push)',
    'f() { git push; }',
    'if true; then git push; fi',
    'cat <<E\n$(git push)\nE',
    'bash <<E\ngit push\nE',
    "sh <<< 'git push'",
    "bash -euo pipefail -c 'ls; git push'",
    'sh -lc "eval \'git push\'"',
    "trap 'git push' EXIT",
    'A=1 git push',
    'env -i -u X A=1 git push',
    'sudo -u root -E git push',
    'time git push',
    '/usr/bin/time -f %e git push',
    'timeout --signal KILL -k5 10 git push',
    'echo a | xargs -n 1 git push',
    'xargs -I{} git push {}',
    'nohup nice -n 5 command git push',
    'find . -exec ls {} + -exec git push \\;',
    "flock lock -c 'git push'",
    '\'g\'i\\t "pu"sh',
    "$'\\x67it' push",
    '/usr/bin/git push',
    'GIT push',
    'git -C x push',
    'git -C "$dir" --no-pager -c a=b push',
    'git push "unclosed',
  ])('finds it in %j', (command) => expect(decide(list, command)).toBe('deny'));

  it.each([
    '$X push',
    'g?t push',
    '{git,push}',
    'git $X',
    'git pu$X',
    'git {push,}',
    'git -C x "$X"',
    'echo push | xargs git',
    'xargs -I % % push',
    'find . -exec {} push \\;',
    'echo x | sh',
    'bash -c "$X"',
    'eval "echo $X"',
    'source <(echo x)',
    "env -S 'git push'",
    'sudo --unheard-of x git push',
    'timeout $X',
    'git -c alias.p=push p',
    'echo "unclosed',
    'echo $(if)',
    `${'env '.repeat(50)}ls`,
    `${'$('.repeat(5000)}ls${')'.repeat(5000)}`,
    `${'eval $('.repeat(100)}ls${')'.repeat(100)}`,
    `git ${'-a '.repeat(5000)}push`,
    'x'.repeat(MAX_COMMAND_LENGTH + 1),
  ])('asks when it cannot tell (%#)', (command) => {
    expect(matchRules(list, 'bash', { command })).toMatchObject({ decision: 'ask', why: expect.stringMatching(/\w/) });
  });

  it.each([
    'echo git push',
    'git pushy',
    'git commit -m push',
    'git commit -m "$MESSAGE"',
    'git -C "$dir" status',
    "cat <<'E'\n$(git push)\nE",
    'command -v git push',
    'ls # git push',
    '[ -f x ] && ls *.ts',
  ])('leaves %j alone', (command) => expect(decide(list, command)).toBe('allow'));

  it('holds for a whole line, and for anything when its pattern is a star', () => {
    expect(decide(rules('deny', 'curl * | sh'), 'curl x | sh')).toBe('deny');
    for (const command of ['', '> file', '"']) expect(decide(rules('deny', '*'), command)).toBe('deny');
  });

  it('wins over ask, which wins over allow, in any order', () => {
    const all = [...rules('allow', 'git *'), ...rules('ask', 'git p*'), ...rules('deny', 'git push *')];
    expect(['git log', 'git pull', 'git pull; git push'].map((c) => decide(all, c))).toEqual(['allow', 'ask', 'deny']);
  });
});

describe('an allow rule for commands', () => {
  const list = rules('allow', 'git status *', 'npm test', 'env *', 'bash *', 'printf *', 'export *', 'rm a b');

  it.each(['git status', 'git status -s && npm "test" 2>&1', 'npm test >/dev/null', "bash -c 'npm test'"])(
    'allows %j',
    (command) => expect(decide(list, command)).toBe('allow'),
  );

  it.each([
    '',
    'git status; rm x',
    'git status $(npm test)',
    'git status > file',
    'git status >& file',
    '{ git status; } >> file',
    'git status < file',
    'A=1 npm test',
    'PATH=.; npm test',
    'export "PATH=."; npm test',
    'for PATH in .; do npm test; done',
    'env A=1 npm test',
    'env rm x',
    'sudo npm test',
    "bash -c 'rm x'",
    './git status',
    'git -C x status',
    '$X status',
    'git status "',
    'git status $((x))',
    `git status \${x@P}`,
    "printf -v 'a[$(rm x)]' x",
    "[[ 'a[$(rm x)]' -eq 1 ]] && npm test",
    'rm "a b"',
  ])('leaves %j to the mode', (command) => expect(decide(list, command)).toBeUndefined());
});

describe('rules for paths', () => {
  const places = { workspace: '/build/w', home: '/home/me' };
  const check = (list: PermissionRule[], path: string, written = path) =>
    matchRules(list, 'read_file', { path, written, ...places })?.decision;

  it.each([
    ['.env', '/build/w/a/b/.env', true],
    ['.env', '/elsewhere/.ENV', true],
    ['.env', '/build/w/a.env', false],
    ['./.env', '/build/w/a/.env', false],
    ['*.pem', '/build/w/a/key.pem', true],
    ['build', '/build/w/a.ts', false],
    ['secrets/', '/build/w/a/secrets/key', true],
    ['secrets/**', '/build/w/secrets', true],
    ['src/**/x.ts', '/build/w/src/x.ts', true],
    ['src/**/x.ts', '/build/w/src/a/b/x.ts', true],
    ['src/**/x.ts', '/build/w/src/ax.ts', false],
    ['**/a/x.ts', '/build/w/a/x.ts', true],
    ['~/.ssh', '/home/me/.ssh/id', true],
    ['/etc/*', '/etc/ssl/x', true],
    ['../other/*', '/build/other/x', true],
    ['*', '/etc/passwd', true],
    ['*', '/build/w', true],
  ])('deny %s against %s', (pattern, path, denied) => {
    expect(check(rules('deny', pattern), path)).toBe(denied ? 'deny' : undefined);
  });

  it('denies by either end of a symlink, and allows only by its target', () => {
    expect(check(rules('deny', '.env'), '/build/w/.env', '/build/w/link')).toBe('deny');
    expect(check(rules('deny', '.env'), '/build/w/target', '/build/w/.env')).toBe('deny');
    expect(check(rules('allow', 'docs/*'), '/etc/passwd', '/build/w/docs/link')).toBeUndefined();
    expect(check(rules('allow', 'docs/*'), '/build/w/docs/a', '/build/w/link')).toBe('allow');
  });

  it('keeps a relative allow inside the workspace', () => {
    expect(check(rules('allow', '*'), '/build/w2/x')).toBeUndefined();
    expect(check(rules('allow', 'a.md'), '/build/w/sub/a.md')).toBeUndefined();
  });
});

it('applies a rule only to the tools that it names', () => {
  const rule = { tool: 'mcp__*', pattern: 'https://a.test/*', decision: 'deny' } as const;
  expect(matchRules([rule], 'mcp__get', { text: 'https://a.test/x' })?.rule).toBe(rule);
  expect(matchRules([rule], 'get', { text: 'https://a.test/x' })).toBeUndefined();
  expect(matchRules([rule], 'bash', { command: '$X' })).toBeUndefined();
});

it('matches stars as a regular expression would, without backtracking', () => {
  const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units) });
  fc.assert(
    fc.property(text('a', 'b', '*'), text('a', 'b'), text('a', '*', '\\', '/'), (pattern, subject, literal) => {
      expect(matchesWildcard(pattern, subject)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(subject));
      expect(matchesWildcard(escapeWildcard(literal), literal)).toBe(true);
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(matchesWildcard(`${'*a'.repeat(200)}*b`, 'a'.repeat(100_000))).toBe(false);
});

describe('always', () => {
  it.each([
    ['npm install zod', ['npm install *']],
    ['cd a && git commit -m "x y"', ['cd *', 'git commit *']],
    ['npm run build -- --watch', ['npm run build *']],
    ['git push origin main', ['git push origin main']],
    ['python3 x.py', ['python3 x.py']],
    ['sudo npm install x', ['sudo npm install x', 'npm install *']],
    ['rm -f *', ['rm -f \\*']],
    ['rm "$X"', []],
    ['python3 - <<E\nprint(1)\nE', []],
    ['ls | xargs rm', []],
    ['npm test > log', []],
    ['echo $(date)', []],
  ])('for %j grants %j', (command, patterns) => expect(alwaysPatterns(command)).toEqual(patterns));

  it('does not turn a glob into a wildcard', () => {
    expect(decide(rules('allow', ...alwaysPatterns('rm -f *')), 'rm -f /etc/x')).toBeUndefined();
  });

  it('grants what the same command needs, and no text makes it throw', () => {
    const token = fc.constantFrom(
      ...'git rm ls npm run bash -c env xargs find -exec eval a * \\ " \' $X $( ) ; | && {} > /**/ \n'.split(' '),
      ' ',
      ' ',
      ' ',
      ' ',
      'ls ',
      'rm ',
      "'a b'",
    );
    let granted = 0;
    fc.assert(
      fc.property(fc.array(token, { maxLength: 9 }), (tokens) => {
        const command = tokens.join('');
        const patterns = alwaysPatterns(command);
        granted += Math.sign(patterns.length);
        expect(decide(rules('allow', ...patterns), command)).toBe(patterns.length > 0 ? 'allow' : undefined);
      }),
      { seed: 1, numRuns: 3000 },
    );
    expect(granted).toBeGreaterThan(100);
  });
});

it.each([
  ['pkill -f node', true],
  ['ls; sudo /usr/bin/killall node', true],
  ['kill $(pgrep node)', true],
  ['for p in `pidof node`; do kill $p; done', true],
  ['kill -9 -1', true],
  ['ps ax | grep node | cut -c1-5 | xargs kill -9', true],
  ['kill 123', false],
  ['kill -1 123', false],
  ['kill $(cat server.pid)', false],
  ['sleep 9 & ps; kill $!', false],
  ['pkill -0 node', false],
  ['echo pkill', false],
])('%j kills by name: %s', (command, expected) => expect(killsByName(command)).toBe(expected));

it.each([
  ['$HOME/.cargo/bin/cargo test', undefined],
  ['rm "${TMPDIR}/x"', undefined],
  ['"$HOME/bin/rm" -rf x', 'deny'],
  ['$HOME/bin/$X -rf x', 'ask'],
  ['$X/cargo test', 'ask'],
])('knows the program and the options in %s well enough to answer %s', (command, decision) => {
  const deny = { tool: 'bash', pattern: 'rm -rf *', decision: 'deny' } as const;
  const allow = { tool: 'bash', pattern: '*cargo *', decision: 'allow' } as const;
  expect(decide([deny, allow], command)).toBe(decision);
});

it('lets a kill by name pass only by a rule for that very kill, outside the sandbox', () => {
  const allow = (tool: string) => [{ tool, pattern: 'pkill -f vite', decision: 'allow' as const }];
  expect(killsByName('pkill -f vite; sleep 1; npm start > log &', allow('bash:unsandboxed'))).toBe(false);
  expect(killsByName('pkill -f vite; killall node', allow('bash:unsandboxed'))).toBe(true);
  expect(killsByName('pkill -f vite', allow('bash'))).toBe(true);
});
