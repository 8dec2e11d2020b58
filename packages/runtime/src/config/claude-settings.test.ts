import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { indirectMatch } from '../permissions/indirect.ts';
import { matchArguments, matchRules } from '../permissions/rules.ts';
import { translateRule } from './claude-rules.ts';
import { loadSettings } from './load.ts';

async function load(settings: object | string | Buffer, { from = '.', file = '.claude/settings.json' } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'orca-claude-')));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const [workspace, path] = [join(home, 'project', from), join(home, 'project', file)];
  for (const folder of [workspace, dirname(path), join(home, 'project/.git')]) mkdirSync(folder, { recursive: true });
  writeFileSync(path, typeof settings === 'string' || Buffer.isBuffer(settings) ? settings : JSON.stringify(settings));
  const loaded = await loadSettings({ cwd: workspace, env: { HOME: home }, flags: {} });
  const { rules } = loaded.settings.permissions;
  const denies = (tool: string, name: string) => {
    const full = resolve(workspace, name);
    return matchRules(rules, tool, { workspace, home, path: full, written: full })?.decision === 'deny';
  };
  return { ...loaded, rules, denies, place: { workspace, home } };
}
const deny = (...rules: unknown[]) => ({ permissions: { deny: rules } });

it.each([
  ['./.env', ['.env', '.ENV', 'api/.env'], ['.env.example', '../.env']],
  ['.env.*', ['.env.local'], ['.env', 'a.env.b']],
  ['secrets/**', ['secrets', 'secrets/a/b', 'vendor/secrets/a'], ['secrets.md']],
  ['config/*.json', ['config/a.json'], ['config/b/a.json', 'x/config/a.json']],
  ['/*.md', ['a.md'], ['docs/a.md']],
  ['**/*.[ch]', ['a.c', 'src/.b.h'], ['a.js']],
  ['id_???', ['id_rsa'], ['id_ecdsa']],
  ['app/(auth)/[id]/**', ['app/(auth)/[id]/a'], ['app/auth/i/a']],
  ['~/notes/', ['../notes/a'], ['notes/a']],
  ['//etc/pass*', ['/etc/passwd'], ['etc/passwd']],
  ['//**/*.pem', ['/srv/a.pem', 'a.pem'], ['a.pe']],
  ['../other/**', ['../other/a'], ['other/a']],
])('Read(%s) covers %j and not %j', async (pattern, covered, others) => {
  const { denies } = await load(deny(`Read(${pattern})`));
  for (const tool of ['read_file', 'grep', 'edit_file'])
    expect([...covered, ...others].filter((path) => denies(tool, path))).toEqual(covered);
});

it("starts a project's paths at its root in a subfolder too, and the user's at their own folder", async () => {
  const project = await load(deny('Edit(/db/**)', 'Write(./a/b)'), { from: 'src' });
  const paths = ['../db/a', 'db/a', '../a/b', 'a/b'];
  expect(paths.filter((path) => project.denies('write_file', path))).toEqual(['../db/a', '../a/b', 'a/b']);
  expect(project.denies('read_file', '../db/a')).toBe(false);
  const user = await load(deny('Read(/db)'), { file: '../.claude/settings.json' });
  expect(['db', '../.claude/db'].filter((path) => user.denies('read_file', path))).toEqual(['../.claude/db']);
});

it.each([
  ['Bash(git push:*)', 'bash', { command: 'true && git push' }, { command: 'git pushy' }],
  ['Bash(timeout:*)', 'bash', { command: 'timeout 1 ls' }, { command: 'ls', timeout_seconds: 1 }],
  ['Bash(run_in_background:true)', 'bash', { command: 'ls', background: true }, { command: 'ls' }],
  [
    'WebFetch(domain:*.Example.com)',
    'fetch_page',
    { url: 'http://a.example.com.:8/' },
    { url: 'http://a.test/.example.com' },
  ],
  ['Task(Plan)', 'delegate_task', { agent: 'Planner' }, { agent: 'reviewer' }],
  ['Skill(deploy *)', 'use_skill', { name: 'deploy' }, { name: 'deploy-docs' }],
  ['mcp__my.db__query(table:users)', 'mcp__my_db__query', { table: 'users' }, { table: 'posts' }],
])('%s stops one call of %s and not another', async (written, tool, ...calls) => {
  const { rules } = await load(deny(written));
  const decide = (args: Record<string, unknown>) =>
    matchArguments(rules, tool, args) ??
    matchRules(rules, tool, typeof args.command === 'string' ? { command: args.command } : { text: '' });
  expect(calls.map((args) => decide(args)?.decision)).toEqual(['deny', undefined]);
});

it.each([
  ['mcp__db', ['mcp__db__query']],
  ['mcp__*', ['mcp__db__query', 'mcp__db2__query']],
  ['mcp__*query', ['mcp__db__query', 'mcp__db2__query']],
  ['Web*', ['fetch_page', 'search_web']],
  ['PowerShell(Remove-Item *)', []],
])('%s takes away %j', async (written, denied) => {
  const { rules } = await load(deny(written));
  const tools = ['mcp__db__query', 'mcp__db2__query', 'fetch_page', 'search_web', 'bash'];
  expect(tools.filter((tool) => matchRules(rules, tool, { text: '' }))).toEqual(denied);
});

it.each([
  ['sed -n 1p .env', true],
  ['sudo tail "$PWD/.env"', true],
  ['cd a; cp ../.env /tmp/x', true],
  ['git -C . show HEAD:.env', true],
  ['grep -A 3 KEY .env', true],
  ['echo $(< .env)', true],
  ['sed -i s/a/b/ yarn.lock', true],
  ['cp /tmp/yarn.lock .', true],
  ['date >> yarn.lock', true],
  ['grep -A 3 .env .gitignore', false],
  ["git diff -- . ':!.env'", false],
  ['node --env-file=.env app.js; ls .env; cp .env.example .env', false],
  ['cat yarn.lock > /dev/null', false],
])('%s meets a rule on its files: %s', async (command, meets) => {
  const { rules, place } = await load(deny('Read(.env)', 'Edit(yarn.lock)'));
  expect(Boolean(await indirectMatch(rules, place, 'bash', { kind: 'command', command }, {}))).toBe(meets);
});

it.each([
  [deny('Raed(.env)'), /nearest is Read/],
  [deny('Bash(command:rm *)'), /pattern alone/],
  [deny('WebFetch(https://a.test)'), /name a domain/],
  [deny('Read .env'), /in brackets/],
  [deny({ tool: 'Bash' }), /list of strings/],
  [deny('Read(*a*a*a*a*a)'), /4 in one name/],
  [{ permission: { deny: ['Bash'] } }, /spelt permissions/],
  [{ deny: ['Bash'] }, /belongs inside/],
])('stops at %j', async (settings, why) => {
  await expect(load(settings)).rejects.toThrow(why);
});

it('reads a file as Windows saves it, and passes over a broken one that restricts nothing', async () => {
  const text = '\ufeff{"Permissions": {"Deny": ["// secrets", " read( .env ) "]}}\r\n';
  expect((await load(Buffer.from(text, 'utf16le'))).denies('read_file', '.env')).toBe(true);
  expect((await load('{"model": "opus",}')).rules).toEqual([]);
});

it("hides what Claude Code's sandbox hides, when that is on", async () => {
  const sandbox = { filesystem: { denyRead: ['~/diary/**'] } };
  expect((await load({ sandbox })).settings.sandbox.hidden).toEqual([]);
  expect((await load({ sandbox: { ...sandbox, enabled: true } })).settings.sandbox.hidden).toEqual(['~/diary']);
});

it("keeps commands in the sandbox where Claude Code's must stay, with its credentials hidden", async () => {
  const credentials = { files: [{ path: '~/key', mode: 'deny' }], envVars: [{ name: 'A', mode: 'deny' }] };
  const { rules, settings, warnings } = await load({
    sandbox: { enabled: true, allowUnsandboxedCommands: false, credentials },
  });
  const decisions = ['bash', 'bash:unsandboxed'].map((tool) => matchRules(rules, tool, { command: 'ls' })?.decision);
  expect([decisions, settings.sandbox.hidden]).toEqual([[undefined, 'deny'], ['~/key']]);
  expect([settings.hiddenVariables, warnings]).toEqual([['A'], []]);
});

it('can match any path rule that it accepts', () => {
  const path = fc.string({ unit: fc.constantFrom(...'a./*?[]{}()|\\!~+@,"'.split('')), maxLength: 8 });
  fc.assert(
    fc.property(path, (text) => {
      const rules = translateRule(`Read(${text.replace(/\*.*\*/, '**')})`, { rooted: '.', relative: ['.'] });
      const subject = { workspace: '/p', home: '/h', path: '/p/a', written: '/p/a' };
      const found = matchRules(
        rules.map((rule) => ({ ...rule, decision: 'deny' })),
        'read_file',
        subject,
      );
      expect([undefined, 'deny']).toContain(found?.decision);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
