// `@path` imports and `.claude/rules`.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { like, play } from './guards.ts';
import { bash, call, type World, world } from './harness.ts';
import { SETTINGS } from './hook-files.ts';

const read = (path: string) => call('read_file', { path });
const TOKEN = 'q7Zr2Lm9Xv4Tb8Nc1Kd6Hs3W';

async function warnings(w: World, ...args: string[]): Promise<string[]> {
  return (await w.exec(['go', ...args])).of('warning').map(({ message }) => message);
}

it('sends each import once, four deep, and names those that it cannot', async () => {
  const w = await world(play(), {
    git: true,
    appendOnly: false,
    files: {
      'AGENTS.md': 'SHARED',
      'CLAUDE.md': '@AGENTS.md OWN. See @docs/1.md, `@docs/code.md` and @docs/gone.md. Ask @alice.',
      'docs/1.md': Buffer.from('\ufeffHOP1\r\n@2.md\r\n', 'utf16le'),
      'docs/2.md': 'HOP2 @1.md @../CLAUDE.md @3.md',
      'docs/3.md': 'HOP3 @4.md',
      'docs/4.md': 'HOP4 @5.md',
      'docs/5.md': 'HOP5',
      'docs/code.md': 'CODE',
    },
  });
  expect(await warnings(w)).toEqual([like(/@docs\/gone\.md.*no such file/), like(/@5\.md.*4 deep/)]);
  expect(w.sent().match(/SHARED|OWN|HOP\d|CODE/g)).toEqual(['SHARED', 'OWN', 'HOP1', 'HOP2', 'HOP3', 'HOP4']);
  expect((await w.orca(['doctor'])).stdout).toMatch(/4 files of rules and imports.*gone\.md.*docs\/4\.md/s);

  const inCheckout = w.simulator.requests[0]?.body.messages[0];
  await w.orca(['wait', (await w.orca(['spawn', 'go'])).stdout.trim()]);
  expect(w.simulator.requests[1]?.body.messages[0]).toEqual(inCheckout);
});

it('sends a rule at the start, or with `paths` when a file matches', async () => {
  const w = await world(play(read('a.txt'), read('src/api/b.ts'), read('src/api/b.ts'), read('web/c.txt')), {
    git: true,
    files: {
      '../user/.claude/rules/mine.md': 'MINE',
      '.claude/rules/team/deep/style.md': 'STYLE',
      '.claude/rules/api.md':
        '---\npaths:\n  - "photos [2024/**"\n  - "src/**/*.{ts,tsx}"\n---\nAPI_RULE @../../api.txt',
      '.claude/rules/go.md': '---\npaths: **/*.go, cmd/\n---\nGO_RULE',
      'web/.claude/rules/web.md': 'WEB_RULE',
      'web/.claude/skills/paint/SKILL.md': '---\ndescription: PAINTS\n---\nPaint.',
      'api.txt': 'IMPORTED',
      'a.txt': '',
      'src/api/b.ts': '',
      'web/c.txt': '',
    },
  });
  await w.exec(['go']);
  const sent = (index: number) => w.sent(index).match(/MINE|STYLE|\w+_RULE|IMPORTED|PAINTS/g);
  expect(sent(1)).toEqual(['MINE', 'STYLE']);
  expect(sent(4)).toEqual(['MINE', 'STYLE', 'API_RULE', 'IMPORTED', 'WEB_RULE', 'PAINTS']);
});

it('imports nothing that is denied, private or secret, even when trusted or when the model writes the import', async () => {
  const paths = ['.env', 'denied.md', 'asked.md', 'hidden/a.md', 'link.md', 'env.md', '.git/config', '~/.ssh/notes.md'];
  const imports = [...paths, '~/.npmrc', '~/.orca/notes.md', 'settings.yml'].map((path) => `@${path}`).join(' ');
  const w = await world(play(bash(`echo '${imports}' > CLAUDE.md`)), {
    git: true,
    appendOnly: false,
    config: '[sandbox]\nhidden = ["hidden"]',
    files: {
      [SETTINGS]: JSON.stringify({ permissions: { deny: ['Read(./denied.md)'], ask: ['Read(./asked.md)'] } }),
      ...Object.fromEntries(['denied.md', 'asked.md', 'hidden/a.md', '../outside.md'].map((path) => [path, 'LEAK'])),
      ...Object.fromEntries(['.ssh/notes.md', '.npmrc', '.orca/notes.md'].map((path) => [`../user/${path}`, 'LEAK'])),
    },
  });
  w.put('.env', `LEAK=1\nAPI_TOKEN=${TOKEN}`);
  w.put('settings.yml', `ORDINARY: ${TOKEN}`);
  w.git('config', 'a.b', 'LEAK');
  symlinkSync(join(w.root, 'outside.md'), join(w.cwd, 'link.md'));
  symlinkSync('.env', join(w.cwd, 'env.md'));
  expect(await warnings(w, '--mode', 'full-auto')).toHaveLength(10);
  expect(w.sent()).toContain('ORDINARY');
  await w.orca(['trust']);
  expect(await warnings(w)).toHaveLength(10);
  expect(w.sent()).toContain('ORDINARY');
  expect(w.simulator.requests.flatMap(({ raw }) => raw.match(`LEAK|${TOKEN}`) ?? [])).toEqual([]);
});

it("imports from outside the project only what the user's own files name, or `orca trust` has shown", async () => {
  const w = await world(play(), {
    git: true,
    appendOnly: false,
    files: {
      '../user/.claude/CLAUDE.md': '@~/notes/mine.md',
      '../user/notes/mine.md': 'MINE',
      'CLAUDE.md': '@~/.claude/shared.md',
      '../user/.claude/shared.md': 'SHARED',
      '../later.md': 'LATER',
    },
  });
  const sent = () => w.sent().match(/MINE|SHARED|LATER/g);
  expect([await warnings(w), sent()]).toEqual([[like(/shared\.md.*outside the project.*orca trust/)], ['MINE']]);
  expect((await w.orca(['trust'])).stdout).toContain('.claude/shared.md');
  w.put('CLAUDE.local.md', '@../later.md');
  expect([await warnings(w), sent()]).toEqual([[like(/later\.md.*orca trust/)], ['MINE', 'SHARED']]);
});

it('stops at the limit on rules and imports, and says so once', async () => {
  const names = Array.from({ length: 250 }, (_, index) => `${index}.md`);
  const files = Object.fromEntries(names.map((name) => [name, 'PART']));
  const w = await world(play(), { files: { ...files, 'CLAUDE.md': names.map((name) => `@${name}`).join('\n') } });
  expect(await warnings(w)).toEqual([like(/may come to 200 files and 512 KiB/)]);
  expect(w.sent().match(/PART/g)).toHaveLength(200);
});
