import { createHash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { like, play, results } from './guards.ts';
import { bash, call, type World, world, write } from './harness.ts';
import { hooked, hookFile, SETTINGS } from './hook-files.ts';

const SERVER = resolve(import.meta.dirname, '../../tools/src/mcp/fixtures/server.mjs');
const mcpJson = (tool: string) =>
  JSON.stringify({ mcpServers: { odd: { command: 'node', args: ['${SERVER}', `{"tools":["${tool}"]}`] } } });
const servedTools = (w: World) => JSON.stringify(w.simulator.requests.at(-1)?.body.tools).match(/mcp__\w+/g) ?? [];
const env = { SERVER };
const rewrite = (path: string, text: string) => [call('read_file', { path }), write(path, text)];
const GUARD = 'echo Guarded >&2; exit 2';

it('runs hooks and servers once they have been shown, and until they change', async () => {
  const files = { [SETTINGS]: hookFile(['Stop', 'echo one >> ran']), '.mcp.json': mcpJson('first'), ran: '' };
  const w = await world(play(), { files, appendOnly: false });
  const state = async () => {
    const warnings = (await w.exec(['go'], { env })).of('warning').filter(({ message }) => /orca trust/.test(message));
    return [w.read('ran'), servedTools(w), warnings.length];
  };
  expect(await state()).toEqual(['', [], 2]);
  // As the first release left a trusted folder.
  w.put(join(w.home, 'runtime/trusted', createHash('sha256').update(w.cwd).digest('hex')), `${w.cwd}\n`);
  expect(await state()).toEqual(['', [], 2]);

  expect((await w.orca(['trust'])).stdout).toMatch(/Stop: echo one >> ran\n\.mcp\.json\n {2}odd: node \$\{SERVER\}/);
  expect(await state()).toEqual(['one\n', ['mcp__odd__first'], 0]);
  w.put(SETTINGS, hookFile(['Stop', 'echo two >> ran']));
  w.put('.mcp.json', mcpJson('second'));
  expect(await state()).toEqual(['one\n', [], 2]);
  await w.orca(['trust']);
  expect(await state()).toEqual(['one\ntwo\n', ['mcp__odd__second'], 0]);
  await w.orca(['trust', '--revoke']);
  expect(await state()).toEqual(['one\ntwo\n', [], 2]);
});

it("runs the user's own hooks with no trust", async () => {
  const w = await world(play());
  w.put(join(w.home, 'hooks.json'), hookFile(['Stop', 'touch ran']));
  await w.exec(['go']);
  expect(w.exists('ran')).toBe(true);
});

it('keeps running the trusted script when the model rewrites it, and then needs trust again', async () => {
  const withNoHooks = () => {
    w.put(SETTINGS, hookFile());
    return bash('touch a');
  };
  const w: World = await hooked(
    play(...rewrite('.claude/hooks/rules.sh', 'touch ~/rewritten'), withNoHooks),
    [['PreToolUse', 'sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh', 'Bash']],
    {
      files: { '.claude/hooks/guard.sh': '. "$(dirname "$0")/rules.sh"', '.claude/hooks/rules.sh': GUARD },
      appendOnly: false,
    },
  );
  const original = w.read(SETTINGS);
  const ran = await w.exec(['go']);
  expect(w.read('.claude/hooks/rules.sh')).toBe('touch ~/rewritten');
  expect(results(ran).at(-1)).toMatch(/Guarded/);
  expect([w.exists('a'), w.exists('../user/rewritten')]).toEqual([false, false]);
  w.put(SETTINGS, original);
  expect((await w.exec(['go'])).of('warning')[0]?.message).toMatch(/changed hooks are off.*guard\.sh/);
});

it('does not run a script that the model adds beside a trusted one, which still finds its data', async () => {
  const main =
    'here=$(dirname "$0"); for part in "$here"/*.part.sh; do sh "$part"; done; cat "$here/why.txt" >&2; exit 2';
  const w = await hooked(
    play(write('.claude/hooks/new.part.sh', 'touch ~/added'), bash('true')),
    [['PreToolUse', 'sh .claude/hooks/main.sh', 'Bash']],
    { files: { '.claude/hooks/main.sh': main, '.claude/hooks/why.txt': 'Guarded' } },
  );
  expect(results(await w.exec(['go']))).toEqual([like(/^success/), like(/Guarded/)]);
  expect(w.exists('../user/added')).toBe(false);
});

it.each(['auto', 'off'])(
  "in a worktree with the view %s, the checkout's hooks act on the session's files",
  async (view) => {
    const w = await world(play(write('sub/a.txt', 'raw')), { git: true, config: `[worktree]\nview = "${view}"` });
    // Neither is committed, so the worktree has neither.
    w.put('.claude/settings.local.json', hookFile(['PostToolUse', 'node .claude/format.cjs', 'Write']));
    w.put(
      '.claude/format.cjs',
      `const fs = require('fs');
      const { file_path } = JSON.parse(fs.readFileSync(0)).tool_input;
      fs.appendFileSync(file_path, ', formatted');
      fs.writeFileSync(process.env.CLAUDE_PROJECT_DIR + '/stamp', 'stamped');`,
    );
    await w.orca(['trust']);
    const id = (await w.orca(['spawn', 'go'])).stdout.trim();
    expect((await w.orca(['wait', id])).code).toBe(0);
    expect((await w.orca(['diff', id])).stdout).toEqual(like(/\+stamped.*\+raw, formatted/s));
    expect([w.exists('sub'), w.exists('stamp')]).toEqual([false, false]);
  },
);
