// scripts/check-install.sh also runs this against the installed package.
import { chmodSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { like, play, results } from './guards.ts';
import { bash, call, type World, world, write } from './harness.ts';
import { hookFile, SETTINGS } from './hook-files.ts';

const system = (w: World) => w.simulator.requests[0]?.body.messages[0]?.content as string;
const script = (body: string) =>
  `#!/usr/bin/env node\nconst fs = require('fs');\nconst input = JSON.parse(fs.readFileSync(0)).tool_input;\n${body}\n`;

async function doctor(w: World): Promise<Record<string, string>> {
  const rows = JSON.parse((await w.orca(['doctor', '--json'])).stdout) as { name: string; detail: string }[];
  return Object.fromEntries(rows.map(({ name, detail }) => [name, detail]));
}

const PROJECT = {
  'CLAUDE.md': 'Prices are whole cents.',
  [SETTINGS]: hookFile(
    ['PreToolUse', '"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.cjs', 'Bash'],
    ['PostToolUse', 'node .claude/hooks/format.cjs', 'Edit|MultiEdit|Write'],
  ),
  '.claude/hooks/guard.cjs': script("if (/^rm /.test(input.command)) console.error('Use trash.'), process.exit(2);"),
  '.claude/hooks/format.cjs': script(
    "fs.writeFileSync(input.file_path, fs.readFileSync(input.file_path, 'utf8').replace(/ +/g, ' '));",
  ),
  '.claude/commands/fix-issue.md': '---\nargument-hint: [name]\n---\nFix issue $ARGUMENTS, then have it audited.',
  '.claude/agents/auditor.md':
    '---\nname: auditor\ndescription: Audits prices\ntools: Read, Grep\nmodel: sonnet\n---\nYou audit every price.',
  '.mcp.json': JSON.stringify({
    mcpServers: { tracker: { command: 'node', args: ['server.mjs', '{"tools":["issue"]}'] } },
  }),
  'server.mjs': readFileSync(resolve(import.meta.dirname, '../../tools/src/mcp/fixtures/server.mjs')),
};

it('a project set up only for Claude Code works after one `orca trust`', async () => {
  const w = await world(
    play(
      call('mcp__tracker__issue', {}),
      write('price.js', 'const   price  = 100;'),
      bash('rm price.js'),
      call('delegate_task', { agent: 'auditor', task: 'Audit price.js.' }),
      { text: 'The prices are sound.' },
    ),
    { files: PROJECT, git: true, appendOnly: false },
  );
  chmodSync(join(w.cwd, '.claude/hooks/guard.cjs'), 0o755);
  expect((await w.orca(['trust'])).stdout).toMatch(/guard\.cjs.*format\.cjs.*tracker: node server\.mjs/s);

  const ran = await w.exec(['/fix-issue rounding']);
  expect(system(w)).toContain('Prices are whole cents.');
  expect(w.sent(0)).toContain('Fix issue rounding, then have it audited.');
  expect(results(ran)).toEqual([
    like(/^success.*issue got/s),
    like(/^success/),
    like(/^error.*Use trash\./),
    like(/^success.*The prices are sound/s),
  ]);
  expect(w.sent(4)).toContain('You audit every price.');
  expect(w.read('price.js')).toBe('const price = 100;');
  expect(ran.outcome).toMatchObject({ status: 'success', files_changed: ['price.js'] });
});

it('reads CLAUDE.md only in a folder with no AGENTS.md, and doctor says what is left out', async () => {
  const files = {
    'AGENTS.md': 'shared rule',
    'CLAUDE.md': 'replaced rule',
    'api/CLAUDE.md': 'api rule',
    'api/a.txt': '',
    '../user/.claude/CLAUDE.md': 'home rule',
    '.claude/output-styles/terse.md': 'unread rule',
    '.claude/commands/ship.md': 'Ship it.',
    [SETTINGS]: JSON.stringify({
      permissions: { allow: [], deny: [] },
      ...JSON.parse(hookFile(['Stop', 'true'], ['Notification', 'true'])),
    }),
  };
  const w = await world(play(call('read_file', { path: 'api/a.txt' })), { files, git: true });
  await w.exec(['go']);
  expect(w.sent()).toMatch(/home rule.*shared rule.*from api\/CLAUDE\.md.*api rule/s);
  expect(w.sent()).not.toMatch(/replaced rule|unread rule/);

  expect(await doctor(w)).toMatchObject({
    guidance: like(/^1 AGENTS\.md file, 1 CLAUDE\.md file, 0 skills\n.*\.claude\/CLAUDE\.md\nAGENTS\.md$/),
    commands: '/ship',
    agents: like(/reviewer/),
    hooks: like(/off until you run `orca trust`.*Stop: true/),
    'left out': like(
      /^CLAUDE\.md, since .*\npermissions\.allow in .*\nNotification hooks in .*\n\.claude\/output-styles$/,
    ),
  });
});

it('runs a skill as /NAME, also one hidden from the model, and leaves an unknown name as text', async () => {
  const skill = '---\ndescription: Deploys\ndisable-model-invocation: true\n---\nDeploy $0 to $1.';
  const w = await world(play(), { files: { '.claude/skills/deploy/SKILL.md': skill } });
  const id = (await w.orca(['spawn', '--no-worktree', '/deploy api staging'])).stdout.trim();
  await w.orca(['wait', id]);
  await w.orca(['send', id, '/tmp is full']);
  await w.orca(['wait', id]);
  expect(system(w)).not.toContain('Deploys');
  expect(w.sent()).toMatch(/Deploy api to staging\..*\/tmp is full/s);
});

it('loads agents, commands and skills at any depth, and doctor names all that has no effect', async () => {
  const files = {
    '.claude/agents/a/b/c/deep.md': '---\ndescription: Digs\nuser: "Dig"\nmemory: user\n---\nDig.',
    '.claude/commands/a/b/ship.md': '---\nallowed-tools: Bash\n---\nShip it.',
    '.claude/commands/a/ship.txt': '',
    '.claude/skills/a/b/pdf/SKILL.md': '---\ndescription: Fills forms\ncontext: fork\n---\nFill.',
    'web/.claude/commands/paint.md': 'Paint.',
    '.claude/skills/loose.md': 'Not a skill.',
    '.mcp.json': JSON.stringify({ mcpServers: { old: { type: 'sse' }, off: { disabled: true } } }),
  };
  const w = await world(play(), { files });
  await w.exec(['/a:b:ship']);
  expect(w.sent()).toMatch(/- pdf: Fills forms.*Ship it\./s);
  expect(await doctor(w)).toMatchObject({
    config: like(/old.*sse/),
    commands: '/a:b:ship, /pdf',
    agents: like(/^deep, .*\n.*its memory field is ignored\.$/),
    'left out': like(
      /loose\.md, since.*context in.*ship\.txt, since.*allowed-tools in.*web\/\.claude\/commands, unless.*The server off/s,
    ),
  });
});

it("runs a skill by its folder's name, with its arguments and variables", async () => {
  const skill = [
    '---\nname: Ship It\ndescription: Deploys\ndisable-model-invocation: on\narguments: [app, place]\n---',
    '$app to $place for \\$1: ${CLAUDE_SKILL_DIR}/go ${CLAUDE_PROJECT_DIR}/log/${CLAUDE_SESSION_ID}',
  ].join('\n');
  const files = { '.claude/skills/deploy/SKILL.md': skill, 'sub/a.txt': '' };
  const w = await world(play(), { git: true, files });
  const { id } = await w.exec(['/deploy api staging', '--cwd', 'sub']);
  expect(system(w)).not.toContain('Deploys');
  expect(w.sent()).toContain(`api to staging for $1: ${w.cwd}/.claude/skills/deploy/go ${w.cwd}/log/${id}`);
});

it('loses no typed word, and fills in a skill that the model loads', async () => {
  const files = {
    '.claude/commands/pr.md': 'Review $1 at priority $2',
    '.claude/skills/chart/SKILL.md': '---\ndescription: Draws\n---\nRun ${CLAUDE_SKILL_DIR}/draw $ARGUMENTS',
  };
  const w = await world(play(call('use_skill', { name: 'chart', args: 'a.csv' })), { files });
  await w.exec(['/pr 456 high']);
  expect(w.sent()).toContain('Review 456 at priority high');
  expect(w.sent()).toContain(`Run ${w.cwd}/.claude/skills/chart/draw a.csv`);
});

it('gives an agent with `Bash(*)` the shell', async () => {
  const files = { '.claude/agents/runner.md': '---\ndescription: Runs\ntools: Read, Bash(*)\n---\nRun.' };
  const w = await world(play(bash('echo ran')), { files });
  expect(results(await w.exec(['go', '--agent', 'runner']))).toEqual([like(/^success.*ran/s)]);
});

it("obeys a server's cwd and timeout, and fills in the project's folder in its env", async () => {
  const args = ['-c', 'echo "$DATA" > seen; exec node ../server.mjs \'{"tools":["where","hang"]}\''];
  const server = { command: 'sh', args, cwd: 'sub', timeout: 2000, env: { DATA: '${CLAUDE_PROJECT_DIR}/data' } };
  const mcpJson = (odd: object) => JSON.stringify({ mcpServers: { odd } });
  const files = { '.mcp.json': mcpJson(server), 'server.mjs': PROJECT['server.mjs'], 'sub/seen': '' };
  const w = await world(play(call('mcp__odd__hang', {})), { files, appendOnly: false });
  expect((await w.orca(['trust'])).stdout).toContain('in sub');
  expect(results(await w.exec(['go']))).toEqual([like(/within 2 s/)]);
  expect(w.read('sub/seen')).toBe(`${w.cwd}/data\n`);

  w.put('.mcp.json', mcpJson({ ...server, cwd: '.' }));
  expect((await doctor(w)).config).toContain('off until you run `orca trust`');
});
