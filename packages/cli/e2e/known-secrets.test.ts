// Every secret here is a dummy, in a scratch home.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { batches } from './batches.ts';
import { like, play, results, together } from './guards.ts';
import { bash, call, lacks, type World, world, write } from './harness.ts';
import { hooked, says } from './hook-files.ts';

const dummy = (name: string) => `dummy0${name}Qx7Lm2Vb9Tz4`;
const ANY_DUMMY = /dummy0\w*/g;
const DOTENV = `API_TOKEN=${dummy('env')}\nPASSWORD=postgres\nTOKEN_TTL=60\n`;
const MASKED = 'API_TOKEN=[secret hidden: API_TOKEN]\nPASSWORD=[secret hidden: PASSWORD]\nTOKEN_TTL=60\n';

/** The dummies in any request, journal or saved output. */
function leaks(w: World, ...more: string[]) {
  const saved = readdirSync(w.home, { recursive: true, encoding: 'utf8' })
    .map((name) => join(w.home, name))
    .filter((path) => /\.(jsonl?|log|txt)$/.test(path) && statSync(path, { throwIfNoEntry: false })?.isFile());
  const texts = [JSON.stringify(w.simulator.requests), ...saved.map((path) => readFileSync(path, 'utf8')), ...more];
  return [...new Set(texts.flatMap((text) => text.match(ANY_DUMMY) ?? []))];
}

it.skipIf(lacks('bwrap'))('sends and keeps no secret that a command prints, and commands still have them', async () => {
  const home = {
    '.npmrc': `//registry.test/:_authToken=${dummy('npm')}\n`,
    '.m2/settings.xml': `<server><password>${dummy('maven')}</password></server>\n`,
    '.gradle/gradle.properties': `repoPassword=${dummy('gradle')}\n`,
    '.config/pip/pip.conf': `[global]\nindex-url = https://me:${dummy('pip')}@index.test/simple\n`,
    '.gem/credentials': `:rubygems_api_key: ${dummy('gem')}\n`,
    '.cargo/credentials': `[registry]\ntoken = "${dummy('cargo')}"\n`,
    '.bash_history': `mysql -p${dummy('bash')}\n`,
    '.zsh_history': `mysql -p${dummy('zsh')}\n`,
  };
  const w = await world(
    play(
      bash(`env; cd; cat ${Object.keys(home).join(' ')} | cat`),
      bash('grep -r TOKEN . --exclude-dir=.git; cut -d= -f2 .env'),
      together(call('read_file', { path: '.env' }), call('grep', { pattern: 'TOKEN', path: 'apps/api/.env.local' })),
      bash('seq 20000; echo $GITHUB_TOKEN; seq 20000'),
      bash('. ./.env; echo ${#API_TOKEN} ${#GITHUB_TOKEN} $(wc -c <~/.npmrc)'),
    ),
    { git: true, files: { '.gitignore': '.env*\n', 'AGENTS.md': 'Use postgres.\n' } },
  );
  for (const [path, text] of Object.entries(home)) w.put(join(w.env.HOME, path), text);
  w.put('.env', DOTENV);
  // More folders than a launch searches.
  for (let i = 0; i < 40; i++) w.put(`a${i}/file`, '');
  w.put('apps/api/.env.local', `TOKEN=${dummy('nested')}\n`);
  const env = { GITHUB_TOKEN: dummy('github'), DATABASE_URL: `postgres://app:${dummy('url')}@db.test/app` };
  const run = await w.exec([`Why are ${dummy('env')} and ${dummy('nested')} refused?`], { env });

  expect(leaks(w, run.stdout, run.stderr)).toEqual([]);
  expect(results(run).at(-1)).toContain(`${dummy('env').length} ${dummy('github').length} ${home['.npmrc'].length}`);
  for (const kept of ['Use postgres.', 'TOKEN_TTL=60', '\npostgres\n60', 'app:[secret hidden: password for db.test]@'])
    expect(w.sent()).toContain(kept);
  expect(w.sent()).toMatch(/all of it is in .*\.log/);
});

it('writes no mask over a secret, and copies no secret to another file', async () => {
  const w = await world(
    play(
      call('read_file', { path: '.env' }),
      write('.env', `${MASKED}PORT=1\n`),
      call('edit_file', { path: '.env', old_string: MASKED, new_string: `# Keys\n${MASKED}` }),
      bash(`cat > .env <<'EOF'\n${MASKED}EOF`),
      write('.env.example', MASKED),
      write('ci.sh', 'PASSWORD=postgres make\n'),
    ),
    { files: { '.env': DOTENV } },
  );
  const run = await w.exec(['--mode', 'full-auto', 'go']);
  expect(results(run)).toEqual(
    [/secret hidden/, /Overwrote/, /Edited/, /only stands for a secret/, /left alone/, /Created/].map(like),
  );
  expect(w.read('.env')).toBe(`# Keys\n${DOTENV}PORT=1\n`);
  expect(w.exists('.env.example')).toBe(false);
  expect(w.read('ci.sh')).toBe('PASSWORD=postgres make\n');
  expect(leaks(w)).toEqual([]);
});

it('masks a secret that a command has just made, but lets the model use one that it made up', async () => {
  const w = await world(
    play(
      bash('echo TOKEN=dummy$((0))madeQx7Lm2Vb9 | tee .env.local'),
      write('.env', 'JWT_SECRET=made-up-by-the-model\n'),
      write('test.sh', 'check made-up-by-the-model\n'),
    ),
  );
  await w.exec(['--mode', 'full-auto', 'go']);
  expect(leaks(w)).toEqual([]);
  expect(w.read('test.sh')).toBe('check made-up-by-the-model\n');
});

it('runs a verifier with the password that the user typed in it, on a resume too', async () => {
  const w = await world(({ index }) => (index % 2 ? { text: 'Done.' } : write(`a${index}`, 'a')), {
    files: { '.env': DOTENV },
  });
  const verifier = `API_TOKEN=${dummy('env')}; echo $API_TOKEN; grep -qF "=$API_TOKEN" .env`;
  const first = await w.exec(['--mode', 'full-auto', '--verifier', verifier, 'go']);
  const second = await w.exec(['--resume', first.id, 'again']);
  expect([first.outcome.verified, second.outcome.verified]).toEqual([true, true]);
  expect(leaks(w)).toEqual([]);
});

it("masks an MCP server's long result in the file that keeps it, and sends the server no mask to write", async () => {
  const server = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
  const w = await world(
    play(
      call('mcp__files__read_text_file', { path: 'dump' }),
      call('mcp__files__write_file', { path: '.env', content: MASKED }),
    ),
    {
      files: { '.env': DOTENV, dump: `${'line\n'.repeat(10_000)}${dummy('env')}\n`.repeat(2) },
      config: `[[mcp_servers]]\nname = "files"\ncommand = "node"\nargs = ${JSON.stringify([server, '.'])}\n`,
    },
  );
  const run = await w.exec(['--mode', 'full-auto', 'go']);
  expect(results(run)).toEqual([/The whole result is in/, /only stands for a secret/].map(like));
  expect([leaks(w), w.read('.env')]).toEqual([[], DOTENV]);
});

it('runs a command as a hook rewrote it, and masks what a hook adds', async () => {
  const updatedInput = { command: 'echo PASSWORD=postgres > made' };
  const w = await hooked(
    play(bash('true')),
    [
      ['PreToolUse', says({ hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput } })],
      ['UserPromptSubmit', 'cat .env'],
    ],
    { files: { '.env': DOTENV } },
  );
  await w.exec(['--mode', 'full-auto', 'go']);
  expect([leaks(w), w.read('made')]).toEqual([[], 'PASSWORD=postgres\n']);
  expect(w.sent()).toContain(MASKED.trim());
});

it("keeps secrets out of a batch's journal and commits, and its verifiers still get them", async () => {
  const w = await batches({ a: [write('a.txt', 'a'), { text: `Wrote a.txt with ${dummy('env')}.` }] });
  w.put('.git/info/exclude', '.env\n');
  w.put('.env', DOTENV);
  const check = `T=${dummy('env')}; echo $T $NPM_TOKEN; test \${#T} = ${dummy('env').length}`;
  w.put('../backlog.md', `## a\nverify: ${check}\nDo a. Use ${dummy('env')} and ${dummy('npm')}.\n`);
  const env = { NPM_TOKEN: dummy('npm') };
  const id = (
    await w.orca(['batch', '../backlog.md', '--verifier', check, '--mode', 'full-auto'], { env })
  ).stdout.trim();
  await w.ok(['wait', id]);
  w.put('deep/er/.env', `DEEP_TOKEN=${dummy('deep')}\n`);
  await w.ok(['send', `${id}/a`, `Also use ${dummy('deep')}.`]);
  await w.orca(['wait', id]);
  await w.ok(['merge', id]);
  const log = w.git('log', '--all');
  expect(log).toContain('Use [secret hidden: API_TOKEN]');
  expect([leaks(w, log), w.read('a.txt')]).toEqual([[], 'a']);
});
