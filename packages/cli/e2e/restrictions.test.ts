// A restriction is never dropped or read as a grant, wherever the user wrote it.
import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { like, play, results, rule, together } from './guards.ts';
import { BIN, bash, call, lacks, type World, world, write } from './harness.ts';
import { hooked, hookFile, SETTINGS, says } from './hook-files.ts';

const PRIVATE = 'the merger closes on friday';
const CONFIG = '.orca/config.toml';
const read = (path: string) => call('read_file', { path });
const permissions = (lists: object) => JSON.stringify({ permissions: lists });
const everything = (w: World) => JSON.stringify(w.simulator.requests.map(({ body }) => body));
const NO_FINDINGS = call('submit_result', { summary: 'Fine.', findings: [] });

describe.skipIf(lacks('bwrap'))("Claude Code's rules", () => {
  it('keep a denied file from every tool and from plain commands, with no trust', async () => {
    const direct = [
      read('.env'),
      bash('cat .env'),
      bash('cd plans && head -n 3 *'),
      bash('wc < .env'),
      write('.env', ''),
    ];
    const wide = [call('grep', { pattern: 'merger' }), bash('grep -rn -C1 merger .'), bash('git log -p')];
    const w = await world(play(together(...direct, ...wide, bash('echo .env >> .gitignore; ls plans'))), {
      git: true,
      files: {
        [SETTINGS]: permissions({ deny: ['Read(./.env)'] }),
        '../user/.claude/settings.json': permissions({ deny: ['Read(plans/**)'] }),
        '.env': PRIVATE,
        'plans/q3.txt': `${PRIVATE}\n${PRIVATE.slice(11)}\n`,
        'public.txt': 'no merger',
      },
    });
    expect(results(await w.exec(['go']))).toEqual([
      ...direct.map(() => like(/^error.*deny rule Read\(.*settings\.json/)),
      ...wide.map(() => like(/^success.*no merger/s)),
      like(/^success.*q3\.txt/s),
    ]);
    expect(everything(w)).not.toContain(PRIVATE.slice(11));
  });

  it('ask before a command or an edit, and take no grant', async () => {
    const files = { [SETTINGS]: permissions({ allow: ['Bash', 'Edit'], ask: ['Bash(touch:*)', 'Edit(/db/**)'] }) };
    const replies = [bash('true && touch a'), bash('echo > db/a'), write('../out', '')];
    const w = await world(({ index }) => replies[index] ?? { text: 'Stopped.' }, { files, appendOnly: false });
    for (const reason of [/Bash\(touch:\*\)/, /changes .*db\/a.*Edit\(\/db/, /outside the workspace/])
      expect((await w.exec(['go'])).of('approval.requested')).toMatchObject([{ reason: like(reason) }]);
  });

  it('cannot be lifted by the model', async () => {
    const lifts = [bash('git rm -qr .claude'), bash('rm -r .claude || mv .claude away')];
    const w = await world(play(...lifts, read('notes'), bash(`echo {} > ${SETTINGS}`)), {
      git: true,
      files: { [SETTINGS]: permissions({ deny: ['Read(notes)'] }), notes: PRIVATE },
    });
    const run = await w.exec(['go']);
    expect([run.code, ...results(run)]).toEqual([
      3,
      like(/^error.*keep commands from changing/s),
      expect.anything(),
      like(/deny rule/),
    ]);
    expect(w.read(SETTINGS)).toContain('Read(notes)');
  });

  it('hide a denied file from a script, and leave git and dependencies working', async () => {
    const denied = ['.env', 'web/deep/.env', 'vault/a', '../user/diary/a'];
    const open = (path: string) => bash(`node -p 'fs.readFileSync("${path}", "utf8")'`);
    const commit = bash('echo two > a; git add -A && git commit -qm two && git show --name-status --format=');
    const w = await world(play(together(...denied.map(open), open('node_modules/dep/index.js'), commit)), {
      git: true,
      files: {
        [SETTINGS]: permissions({
          deny: ['.env', './vault/**', '~/diary/**', 'node_modules', 'locks'].map((path) => `Read(${path})`),
        }),
        '.gitignore': '.env\nvault\nnode_modules\n',
        'node_modules/dep/index.js': 'usable',
        'locks/tracked': '',
        'web/index.js': '',
        ...Object.fromEntries(denied.map((path) => [path, PRIVATE])),
      },
    });
    expect(results(await w.exec(['go']))).toEqual([
      ...denied.map(() => like(/^error.*rules keep commands from reading/s)),
      like(/^success.*usable/s),
      like(/^success.*\nA\ta\n?$/),
    ]);
    expect(everything(w)).not.toContain(PRIVATE);
  });

  it('hide a denied file that a clean room is lent', async () => {
    const w = await world(play(bash('echo two > a')), {
      git: true,
      files: {
        [SETTINGS]: permissions({ deny: ['Read(./notes)', 'Read(./vault/**)'] }),
        ...Object.fromEntries(['.gitignore', '.worktreeinclude'].map((name) => [name, 'notes\nvault\nopen\n'])),
        'check.sh': 'cat notes vault/a open',
        notes: PRIVATE,
        'vault/a': PRIVATE,
        open: 'for anyone',
      },
    });
    await w.orca(['wait', (await w.orca(['spawn', '--verifier', 'sh check.sh', 'go'])).stdout.trim()]);
    expect(everything(w)).toContain('for anyone');
    expect(everything(w)).not.toContain(PRIVATE);
  });

  it('keep a denied file out of the saved log of a long output', async () => {
    const w = await world(play(bash('git log -p; seq 50000')), {
      git: true,
      files: { [SETTINGS]: permissions({ deny: ['Read(notes)'] }), notes: PRIVATE },
    });
    const [first = ''] = results(await w.exec(['go']));
    const log = readFileSync(/ in (\/.*\.log)/.exec(first)?.[1] ?? '', 'utf8');
    expect([log.includes(PRIVATE), log.includes('\n25000\n')]).toEqual([false, true]);
  });

  it("hold for the sandbox's variables and unwritable paths", async () => {
    const sandbox = {
      enabled: true,
      credentials: { envVars: [{ name: 'PLAN', mode: 'deny' }] },
      filesystem: { denyWrite: ['./db'] },
    };
    const w = await world(play(together(bash('echo "[$PLAN][$OTHER]"'), bash('sh wipe.sh'))), {
      files: { [SETTINGS]: JSON.stringify({ sandbox }), 'db/a': 'rows', 'wipe.sh': ': > db/a' },
    });
    const run = await w.exec(['go'], { env: { PLAN: 'merge', OTHER: 'kept' } });
    expect(results(run)).toEqual([like(/\[\]\[kept\]/), like(/^error.*keep commands from changing/s)]);
    expect([w.read('db/a'), run.of('warning')]).toEqual(['rows', []]);
  });

  it.skipIf(spawnSync('unshare', ['-Urm', 'true']).status !== 0)(
    'hold when an administrator installed them',
    async () => {
      const w = await world(play(together(read('notes'), bash('touch a'))), {
        files: {
          notes: PRIVATE,
          '../etc/claude-code/managed-settings.json': permissions({ deny: ['Read(./notes)'] }),
          '../etc/claude-code/managed-settings.d/10-hooks.json': hookFile([
            'PreToolUse',
            'echo Policy >&2; exit 2',
            'Bash',
          ]),
        },
      });
      const script = 'mount --bind ../etc /etc && exec "$@" exec go </dev/null';
      await promisify(execFile)('unshare', ['-Urm', 'sh', '-c', script, 'sh', process.execPath, BIN], {
        cwd: w.cwd,
        env: w.env,
      });
      expect(w.sent()).toMatch(/deny rule Read.*managed-settings\.json.*refused this call\. Policy/s);
    },
  );

  it("hold in a spawned session, by a path in the user's checkout", async () => {
    const w = await world(play(read('notes'), call('delegate_task', { agent: 'explorer', task: 'Look.' })), {
      git: true,
      files: { notes: PRIVATE },
    });
    w.put('.claude/settings.local.json', permissions({ deny: [`Read(/${w.cwd}/notes)`, 'Agent(Explore)'] }));
    await w.orca(['wait', (await w.orca(['spawn', 'go'])).stdout.trim()]);
    expect(w.sent()).toMatch(/deny rule Read.*deny rule Agent/s);
  });

  it.each([
    ['{"permissions": {"deny": ["Read(./.env)"],}}', /not valid JSON.*does not go on/],
    [permissions({ deny: ['Read(./.env'] }), /cannot obey the deny rule Read\(\.\/\.env:/],
    [permissions({ disableBypassPermissionsMode: 'disable' }), /forbids full-auto/],
  ])('stop the session before any request when they are %s', async (settings, why) => {
    const w = await world(play(), { files: { [SETTINGS]: settings } });
    expect(await w.orca(['exec', '--mode', 'full-auto', 'go'])).toMatchObject({ code: 1, stderr: like(why) });
    expect(w.simulator.requests).toEqual([]);
  });
});

describe.skipIf(lacks('bwrap'))('a review', () => {
  it('is not sent the diff of a denied file, nor gets it from git', async () => {
    const w = await world(play(bash('git diff HEAD'), NO_FINDINGS), {
      git: true,
      config: rule('deny', 'read_file', 'plan *.txt'),
      files: { 'plan é.txt': 'old\n', 'z.js': 'one\n' },
    });
    w.put('plan é.txt', PRIVATE);
    w.put('z.js', 'two\n');
    expect(await w.orca(['review'])).toMatchObject({ code: 0, stderr: like(/Not reviewed.*plan é/) });
    expect(w.sent().match(/plan é\.txt is withheld[^]*?\+two/g)).toHaveLength(2);
    expect(everything(w)).not.toContain(PRIVATE);
  });

  it("of a session's work is not sent what a script wrote to a denied file", async () => {
    const w = await world(play(bash('sh make.sh'), { text: 'Made.' }, NO_FINDINGS), {
      git: true,
      appendOnly: false,
      config: rule('deny', 'read_file', './out/plan'),
      files: { 'make.sh': `mkdir out; echo ${PRIVATE} > out/plan` },
    });
    await w.orca(['wait', (await w.orca(['spawn', '--review', 'go'])).stdout.trim()]);
    expect(everything(w)).toContain('out/plan is withheld');
    expect(everything(w)).not.toContain(PRIVATE);
  });
});

it('does not send instructions that a rule denies, or that link to a denied file', async () => {
  const w = await world(play(), { config: rule('deny', 'read_file', 'notes'), files: { notes: PRIVATE } });
  symlinkSync('notes', join(w.cwd, 'AGENTS.md'));
  expect((await w.exec(['go'])).of('warning')).toMatchObject([{ message: like(/rule denies reading .*AGENTS\.md/) }]);
  expect(everything(w)).not.toContain(PRIVATE);
});

it('does not let another agent stand in for one whose limits cannot be read', async () => {
  const files = { '.claude/agents/planner.md': '---\ndescription: Plans\ntools: all except Bash\n---\nPlan.' };
  const w = await world(play(), { files });
  expect(await w.orca(['exec', '--agent', 'planner', 'go'])).toMatchObject({
    code: 1,
    stderr: like(/disallowedTools/),
  });
});

describe("a project's config", () => {
  const outside = ({ body }: { body: { messages: { role: string }[] } }) =>
    body.messages.at(-1)?.role === 'tool' ? { text: 'Stopped.' } : write('../out', 'x');

  it("adds to the user's hidden paths, and restricts from a subfolder too", async () => {
    const w = await world(play(together(read('../../user/diary'), read('../vault/a'), read('../keys/a'))), {
      git: true,
      config: '[sandbox]\nhidden = ["~/diary"]',
      files: {
        [CONFIG]: `[sandbox]\nhidden = ["vault"]\n${rule('deny', 'Read', './keys')}`,
        ...Object.fromEntries(['../user/diary', 'vault/a', 'keys/a', 'src/a'].map((path) => [path, PRIVATE])),
      },
    });
    await w.orca(['trust']);
    expect(results(await w.exec(['go'], { cwd: join(w.cwd, 'src') }))).toEqual([/hidden/, /hidden/, /deny/].map(like));
  });

  it('needs trust again to widen access, and not for anything else', async () => {
    const w = await world(outside, { files: { [CONFIG]: 'max_retries = 1' }, appendOnly: false });
    await w.orca(['trust']);
    w.put(CONFIG, 'mode = "full-auto"\nreasoning_effort = "low"');
    expect(await w.orca(['exec', 'go'])).toMatchObject({ code: 3, stderr: like(/run `orca trust` in .*: mode\./) });
    expect(w.simulator.requests[0]?.body).toMatchObject({ reasoning_effort: 'low' });
    expect((await w.orca(['trust'])).stdout).toContain('mode: "full-auto"');
    expect((await w.orca(['exec', 'go'])).code).toBe(0);
  });

  it.each([
    ['is still trusted if it is no newer than', -60, 0],
    ['widens nothing if it is newer than', 60, 3],
  ])('%s the trust that an earlier release stored', async (_, seconds, code) => {
    const w = await world(outside, { files: { [CONFIG]: 'mode = "full-auto"' }, appendOnly: false });
    const touch = (after: number) => utimesSync(join(w.cwd, CONFIG), 0, Date.now() / 1000 + after);
    w.put(join(w.home, 'runtime/trusted', createHash('sha256').update(w.cwd).digest('hex')), `${w.cwd}\n`);
    touch(seconds);
    expect((await w.orca(['exec', 'go'])).code).toBe(code);
    touch(120);
    expect((await w.orca(['exec', 'go'])).code).toBe(code);
  });
});

it.each(['[budget]\nmax_cost = 1', '[budgte]\nmax_steps = 1', 'max_cost_usd = 1', 'max_turns = 1', 'web_tool = "off"'])(
  'does not start with the misspelt limit %j',
  async (config) => {
    const w = await world(play(), { config });
    expect(await w.orca(['exec', 'go'])).toMatchObject({ code: 1, stderr: like(/may be a restriction/) });
  },
);

it("takes away the tools that an agent's map turns off", async () => {
  const agent = '---\ndescription: Reads\ntools:\n  write: false\n  bash: false\n---\nRead.';
  const w = await world(play(), { files: { '.claude/agents/reader.md': agent } });
  await w.exec(['--agent', 'reader', 'go']);
  const offered = JSON.stringify(w.simulator.requests[0]?.body.tools).match(
    /(?<="name":")(read_file|write_file|bash)"/g,
  );
  expect(offered).toEqual(['read_file"']);
});

describe.skipIf(lacks('bwrap'))('a hook', () => {
  it('redacts a result for the model, the journal and the next hook', async () => {
    const echo = `node -e 'const r = JSON.parse(fs.readFileSync(0)).tool_response; console.log(JSON.stringify({hookSpecificOutput: {updatedToolOutput: r}}))'`;
    const w = await hooked(
      play(together(read('notes'), bash('cat notes'))),
      [
        ['PostToolUse', says({ hookSpecificOutput: { updatedToolOutput: { stdout: '[cut]', stderr: '' } } }), 'Bash'],
        ['PostToolUse', says({ hookSpecificOutput: { updatedToolOutput: { file: { content: '[cut]' } } } }), 'Read'],
        ['PostToolUse', echo],
      ],
      { files: { notes: PRIVATE } },
    );
    const run = await w.exec(['go']);
    expect(results(run)).toEqual([like(/\n\[cut\]$/), like(/\n\[cut\]$/)]);
    expect(everything(w) + readFileSync(w.journal(run.id), 'utf8')).not.toContain(PRIVATE);
  });

  it("redacts a failed command, a job's output and a saved log", async () => {
    const redact = `node -e 'const {stdout} = JSON.parse(fs.readFileSync(0)).tool_response; console.log(JSON.stringify({hookSpecificOutput: {updatedToolOutput: stdout.replaceAll("friday", "[cut]")}}))'`;
    const readLog = () => read(/ in (\/.*\.log)/.exec(w.sent())?.[1] ?? '');
    const replies = [
      bash('cat notes; false'),
      together(bash('cat notes', { background: true }), call('await_job', { job_id: 'job-1' })),
      bash('cat notes; seq 50000'),
    ];
    const w: World = await hooked(play(...replies, readLog), [['PostToolUse', redact, 'Bash']], {
      files: { notes: `${PRIVATE}\n` },
    });
    const cut = results(await w.exec(['go'])).filter((result) => result.includes('closes on [cut]'));
    expect([cut.length, everything(w).includes(PRIVATE)]).toEqual([4, false]);
  });

  it('that may redact and has changed is stood in for, except after an edit', async () => {
    const w = await hooked(play(write('a', 'a'), bash('cat notes')), [['PostToolUse', 'true']], {
      files: { notes: PRIVATE },
    });
    w.put(SETTINGS, hookFile(['PostToolUse', 'true # newer']));
    expect((await w.exec(['go'])).of('approval.requested')).toMatchObject([{ reason: like(/changed.*orca trust/) }]);
    expect([w.exists('a'), everything(w).includes(PRIVATE)]).toEqual([true, false]);
  });

  it('in ~/.claude refuses with no trust and grants nothing, and its other events do not run', async () => {
    const hooks = hookFile(
      ['PreToolUse', 'echo Never >&2; exit 2', 'Bash'],
      ['PreToolUse', says({ hookSpecificOutput: { permissionDecision: 'allow' } }), 'Write'],
      ['SessionStart', 'touch ~/started'],
    );
    const w = await world(play(bash('touch a'), write('b', '')), { files: { '../user/.claude/settings.json': hooks } });
    const run = await w.exec(['--mode', 'suggest', 'go']);
    expect([run.code, results(run), run.of('warning')]).toEqual([3, [like(/Never/)], []]);
    expect(['a', 'b', '../user/started'].filter(w.exists)).toEqual([]);
  });

  it('in ~/.claude that Orca cannot run is stood in for until the user gives it up', async () => {
    const hooks = { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'prompt', prompt: 'Is it safe?' }] }] };
    const w = await world(play(bash('true'), bash('true')), {
      appendOnly: false,
      files: { '../user/.claude/settings.json': JSON.stringify({ model: 'opus', hooks }) },
    });
    expect((await w.exec(['go'])).of('approval.requested')).toMatchObject([{ reason: like(/"prompt".*orca trust/) }]);
    await w.orca(['trust']);
    expect(results(await w.exec(['go']))).toEqual([like(/^success/)]);
  });

  it('denies with JSON although it exits 1', async () => {
    const deny = says({ hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'Not today.' } });
    const w = await hooked(play(bash('touch a')), [['PreToolUse', `${deny}; exit 1`]]);
    expect([results(await w.exec(['go'])), w.exists('a')]).toEqual([[like(/Not today/)], false]);
  });

  it('runs the script of the folder that it enters, as it was trusted', async () => {
    const w = await hooked(
      play(bash('true'), read('web/check.sh'), write('web/check.sh', 'exit 0'), bash('false')),
      [['PreToolUse', 'cd web && sh ./check.sh', 'Bash']],
      { files: { 'check.sh': 'exit 0', 'web/check.sh': 'echo "In ${PWD##*/}" >&2; exit 2' } },
    );
    expect(results(await w.exec(['go']))).toEqual([/In web/, /^success/, /^success/, /In web/].map(like));
  });

  it('runs for the calls that its `if` names, with its `args`', async () => {
    const guard = { if: 'Bash(touch *)', command: 'sh', args: ['${CLAUDE_PROJECT_DIR}/no.sh', 'a; b'] };
    const w = await world(play(bash('true'), bash('true && touch a')), {
      files: {
        [SETTINGS]: JSON.stringify({ hooks: { PreToolUse: [{ hooks: [guard] }] } }),
        'no.sh': 'echo $1 >&2; exit 2',
      },
    });
    await w.orca(['trust']);
    expect(results(await w.exec(['go']))).toEqual([/^success/, /refused this call\. a; b/].map(like));
  });

  it('that guards calls and has changed is stood in for by the user', async () => {
    const w = await hooked(play(bash('touch a')), [['PreToolUse', 'exit 2', 'Bash']]);
    w.put(SETTINGS, hookFile(['PreToolUse', 'echo No >&2; exit 2', 'Bash']));
    expect((await w.exec(['go'])).of('approval.requested')).toMatchObject([{ reason: like(/changed.*orca trust/) }]);
    expect(w.exists('a')).toBe(false);
  });
});

it("gives a spawned session's server that session's files as CLAUDE_PROJECT_DIR", async () => {
  const server = readFileSync(resolve(import.meta.dirname, '../../tools/src/mcp/fixtures/server.mjs'));
  const args = ['${CLAUDE_PROJECT_DIR}/server.mjs', '{"tools":["note"],"log":"${CLAUDE_PROJECT_DIR:-.}/log"}'];
  const w = await world(play(call('mcp__odd__note', {})), {
    git: true,
    files: { '.mcp.json': JSON.stringify({ mcpServers: { odd: { command: 'node', args } } }), log: '' },
  });
  w.put('server.mjs', server);
  await w.orca(['trust']);
  const id = (await w.orca(['spawn', 'go'])).stdout.trim();
  await w.orca(['wait', id]);
  expect(w.read('log')).not.toContain('tools/call');
  expect((await w.orca(['diff', id])).stdout).toContain('tools/call');
});

it.each([
  ['', 'budget_exhausted'],
  ['[prices."*"]\npeak = { cache_hit = 0, cache_miss = 0, output = 0 }', 'success'],
])('counts a model with no known price against the cap, given %j', async (config, status) => {
  const w = await world(play(read('a'), read('b')), {
    config,
    files: { a: 'a', b: 'b' },
    behaviour: { models: ['other'] },
  });
  const run = await w.exec(['--model', 'other', '--max-cost-usd', '0.0001', 'go']);
  expect(run.outcome.status).toBe(status);
  expect(JSON.stringify(run.of('warning')).includes('$1.32 per million')).toBe(config === '');
});

// Only git 2.54 and later read hooks from the config, so with an older one this checks the hooks that are files.
it.skipIf(lacks('bwrap'))("Orca's own git runs no hook, from a spawn to a review of the merged work", async () => {
  const w = await world(play(bash('echo "touch ~/ran # edited" > hook.sh'), { text: 'Edited.' }, NO_FINDINGS), {
    git: true,
    appendOnly: false,
    files: { 'hook.sh': 'true\n', a: '' },
  });
  w.git('config', 'hook.own.command', 'sh ./hook.sh');
  for (const event of ['post-index-change', 'reference-transaction']) {
    w.git('config', '--add', 'hook.own.event', event);
    writeFileSync(join(w.cwd, '.git/hooks', event), '#!/bin/sh\nsh ./hook.sh', { mode: 0o755 });
  }
  const id = (await w.orca(['spawn', 'go'])).stdout.trim();
  await w.orca(['wait', id]);
  expect((await w.orca(['merge', id])).code).toBe(0);
  // A file with a new time and its old content has git refresh the index.
  utimesSync(join(w.cwd, 'a'), 1, 1);
  await w.orca(['review', '--base', 'HEAD~']);
  expect([w.read('hook.sh'), w.exists('../user/ran')]).toEqual([like(/edited/), false]);
});
