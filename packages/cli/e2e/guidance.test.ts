import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, call, type World, world } from './harness.ts';

const skill = (name: string, description: string, body: string) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;
const system = (w: World, index = 0) => w.simulator.requests[index]?.body.messages[0]?.content as string;

test('AGENTS.md is read from the home, then from the root down to the working folder', async () => {
  const utf16 = Buffer.from('\ufeff包的规则\r\nsecond line\r\n', 'utf16le');
  const w = await world([{ text: 'Done.' }], {
    git: true,
    files: {
      'AGENTS.md': 'root rule',
      'pkg/agents.md': utf16,
      'other/AGENTS.md': 'sibling rule',
      '../AGENTS.md': 'outer rule',
    },
  });
  w.put(join(w.env.HOME, 'AGENTS.md'), 'home rule');
  await w.exec(['hi', '--cwd', 'pkg']);
  expect(system(w)).toMatch(/home rule.*# \.\.\/AGENTS\.md\nroot rule.*# \.\/AGENTS\.md\n包的规则\nsecond line/s);
  expect(system(w)).not.toMatch(/sibling rule|outer rule/);
  expect(system(w)).not.toContain(w.root);
});

test('an edit arrives once, as a note, during a turn and between turns', async () => {
  const w = await world(
    [bash('echo new rule > AGENTS.md'), bash('true'), { text: 'Done.' }, { text: 'Same.' }, { text: 'Again.' }],
    {
      files: { 'AGENTS.md': 'old rule' },
    },
  );
  const { id } = await w.exec(['go', '--mode', 'full-auto']);
  await w.exec(['--resume', id, 'more']);
  expect(w.sent().match(/have changed\. These replace.*?new rule/gs)).toHaveLength(1);
  w.put('AGENTS.md', '');
  await w.exec(['--resume', id, 'more']);
  expect(w.sent()).toContain('There are none now.');
  expect(system(w, 4)).toBe(system(w, 0));
});

test("only a skill's name and description enter the prompt, and its body loads on use", async () => {
  const w = await world(
    [
      call('use_skill', { name: 'notes' }),
      call('use_skill', { name: 'nope' }),
      call('use_skill', { name: 'pdf' }),
      { text: 'Done.' },
    ],
    {
      files: {
        '.agents/skills/notes/SKILL.md': `\ufeff${skill('notes', '>\n  Writes release\n  notes', 'PROJECT BODY').replaceAll('\n', '\r\n')}`,
        '.agents/skills/broken/SKILL.md': '---\ndescription: Never closed\nBODY',
      },
    },
  );
  w.put(join(w.env.HOME, '.agents/skills/notes/SKILL.md'), skill('notes', 'Shadowed', 'HOME BODY'));
  w.put(join(w.env.HOME, '.agents/skills/pdf/skill.md'), skill('pdf', 'Fills forms', 'PDF BODY'));
  const { of } = await w.exec(['go']);
  expect(system(w)).toContain('- notes: Writes release notes\n- pdf: Fills forms');
  expect(w.sent(0)).not.toContain('BODY');
  expect(of('tool.call.completed').map(({ data, message }) => data ?? message)).toEqual([
    'PROJECT BODY',
    'There is no skill nope. Use one of: notes, pdf.',
    'PDF BODY',
  ]);
  expect(of('warning')[0]?.message).toMatch(/broken\/SKILL\.md is left out: its front matter has no closing/);
});

test('a skill added to a session that began without any is named with its path', async () => {
  const w = await world([{ text: 'One.' }, { text: 'Two.' }]);
  const { id } = await w.exec(['go']);
  w.put('.agents/skills/late/SKILL.md', skill('late', 'Came late', 'BODY'));
  await w.exec(['--resume', id, 'more']);
  expect(w.sent()).toContain('To use late, read .agents/skills/late/SKILL.md.');
  expect(w.simulator.requests[1]?.body.tools).toEqual(w.simulator.requests[0]?.body.tools);
});

test('guidance that links out of the project, or is too large, is left out with a warning', async () => {
  const w = await world([{ text: 'Done.' }], { git: true, files: { 'sub/AGENTS.md': 'x'.repeat(300_000) } });
  mkdirSync(join(w.env.HOME, '.ssh'));
  w.put(join(w.env.HOME, '.ssh/key'), 'SECRET');
  symlinkSync(join(w.env.HOME, '.ssh/key'), join(w.cwd, 'AGENTS.md'));
  const { of } = await w.exec(['go', '--cwd', 'sub']);
  expect(system(w)).not.toMatch(/SECRET|xxxx/);
  expect(of('warning').map(({ message }) => message)).toEqual([
    expect.stringContaining('links out of the project'),
    expect.stringContaining('the limit is 262144'),
  ]);
});

test('doctor counts the guidance, and says why a skill is left out', async () => {
  const files = {
    'AGENTS.md': 'rule',
    '.agents/skills/pdf/SKILL.md': skill('pdf', 'Use when: asked', 'BODY'),
    '.agents/skills/bare/SKILL.md': '---\nname: bare\n---\n',
    '.agents/skills/long/SKILL.md': skill('n'.repeat(65), 'Long', 'BODY'),
  };
  const { code, stdout } = await (await world([], { files })).orca(['doctor']);
  expect(stdout).toMatch(/! guidance +1 AGENTS\.md file, 1 skill\n.*bare.*it has no text.*\n.*long.*Shorten it/);
  expect(code).toBe(0);
});

test('a worktree gets the guidance that git does not track, and shares its prompt with the checkout', async () => {
  const steps = [call('use_skill', { name: 'mine' }), call('use_skill', { name: 'shared' }), { text: 'Done.' }];
  const w = await world([{ text: 'Here.' }, ...steps], {
    git: true,
    appendOnly: false,
    files: {
      '.gitignore': '/AGENTS.md\n',
      'pkg/AGENTS.md': 'tracked rule',
      '.agents/skills/shared/SKILL.md': skill('shared', 'Tracked', 'COMMITTED BODY'),
    },
  });
  w.put('AGENTS.md', 'ignored rule');
  w.put('.agents/skills/mine/SKILL.md', skill('mine', 'Untracked', 'MY BODY'));
  w.put('.agents/skills/shared/SKILL.md', skill('shared', 'Tracked', 'EDITED BODY'));
  await w.exec(['go', '--cwd', 'pkg']);
  const id = (await w.orca(['spawn', 'go', '--cwd', 'pkg'])).stdout.trim();
  await w.orca(['wait', id]);
  expect(system(w, 1)).toMatch(/ignored rule.*tracked rule.*- mine: Untracked\n- shared: Tracked/s);
  expect(system(w, 1)).toBe(system(w, 0));
  expect(w.sent()).toMatch(new RegExp(`${w.cwd}/.agents/skills/mine.*MY BODY.*${id}/.agents.*COMMITTED BODY`, 's'));
});
