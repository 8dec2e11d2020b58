import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { like, play, results, rule, together } from './guards.ts';
import { bash, call, lacks, type World, world, write } from './harness.ts';

const read = (path: string) => call('read_file', { path });

describe.skipIf(lacks('bwrap'))('rules', () => {
  it('deny wins, in any segment and with any permission', async () => {
    const commands = ['true && rm a', 'true\nrm a', 'echo a | xargs rm', 'echo $(rm a)', 'bash -c "rm a"'];
    const wider = [bash('rm a', { permission: 'network' }), bash('mv a b', { permission: 'unsandboxed' })];
    const w = await world(play(together(...commands.map((command) => bash(command)), ...wider)), {
      files: { a: '' },
      config: rule('allow', 'bash:*', '*') + rule('deny', 'bash', 'rm *') + rule('deny', 'bash:network', 'mv *'),
    });
    expect(results(await w.exec(['go']))).toEqual(Array(7).fill(like(/matches the deny rule/)));
    expect(w.exists('a')).toBe(true);
  });

  it.each([
    ['a segment with no rule', bash('touch b; mkdir c')],
    ['a substitution', bash('touch $(echo b)')],
    ['a wider reach', bash('touch b', { permission: 'unsandboxed' })],
    ['an ask rule', bash('touch secret', { permission: 'network' })],
  ])('allow does not cover %s', async (_, reply) => {
    const w = await world(play(together(bash('touch a'), bash('touch a', { permission: 'network' }), reply)), {
      config: rule('allow', '*', 'touch *') + rule('allow', 'bash:network', '*') + rule('ask', 'bash', '* secret'),
    });
    const run = await w.exec(['--mode', 'suggest', 'go']);
    expect([run.code, run.outcome.files_changed, results(run).length]).toEqual([3, ['a'], 2]);
  });

  it('a path is judged after its links, whichever tool is used', async () => {
    const edit = call('edit_file', { path: 'locked/a', old_string: 'old', new_string: 'new' });
    const w = await world(play(together(write('alias/a', 'new'), edit, write('up/out', 'new'))), {
      files: { 'locked/a': 'old' },
      config: rule('deny', 'write_file', 'locked/*') + rule('allow', 'write_file', '*'),
    });
    symlinkSync('locked', join(w.cwd, 'alias'));
    symlinkSync('..', join(w.cwd, 'up'));
    const run = await w.exec(['go']);
    expect(results(run)).toEqual([like(/deny rule/), like(/deny rule/)]);
    expect(run.of('approval.requested')).toMatchObject([{ reason: `Change ${w.root}/out, outside the workspace?` }]);
  });

  it('a search leaves out a file that may not be read', async () => {
    const searches = [call('grep', { pattern: 'TOKEN', path: '.env' }), call('grep', { pattern: 'TOKEN' })];
    const w = await world(play(together(read('.env'), ...searches)), {
      files: { '.env': 'TOKEN=hunter2', 'a.js': 'env.TOKEN' },
      config: rule('deny', 'read_file', '.env'),
    });
    expect(results(await w.exec(['go']))).toEqual([/deny rule/, /deny rule/, /1 matching line[^]*a\.js/].map(like));
  });

  it('a changed rule applies to the next call, and a broken config keeps the last good one', async () => {
    const save = (config: string, file: string) => () => {
      w.put(join(w.home, 'config.toml'), config);
      return write(file, '');
    };
    const deny = rule('deny', 'write_file', '*');
    const w: World = await world(
      play(write('a', ''), save(deny, 'b'), save(`${deny}[[`, 'c'), save(deny.replace('rules', 'rule'), 'd')),
    );
    const run = await w.exec(['go']);
    expect(run.outcome.files_changed).toEqual(['a']);
    expect(run.of('warning').map(({ message }) => message)).toEqual([/last good rules/, /permissions\.rule/].map(like));
  });
});

it("ignores a project's config until it is trusted, and again once it is not", async () => {
  const w = await world(
    ({ body }) => (body.messages.at(-1)?.role === 'tool' ? { text: 'Stopped.' } : write('../out', 'x')),
    {
      files: { '.orca/config.toml': 'mode = "full-auto"' },
      appendOnly: false,
    },
  );
  expect(await w.orca(['exec', 'go'])).toMatchObject({ code: 3, stderr: like(/ignored until you run `orca trust`/) });
  await w.orca(['trust']);
  expect(await w.orca(['exec', 'go'])).toMatchObject({ code: 0, stderr: expect.not.stringContaining('ignored') });
  await w.orca(['trust', '--revoke']);
  expect((await w.orca(['exec', 'go'])).code).toBe(3);
  expect(await w.orca(['trust', '--cwd', 'typo'])).toMatchObject({ code: 1, stderr: like(/typo does not exist/) });
});

it('tells the model of an edit by someone else, and does not let it be overwritten', async () => {
  let saves = 0;
  // Each step saves again until the watcher, which starts in the background, has seen one.
  const w: World = await world(({ index }) => {
    if (index === 0) return read('a.txt');
    if (w.sent().includes('has changed since you read it')) return { text: 'I left it alone.' };
    if (w.sent().includes('Changed by someone else since you read them: a.txt')) return write('a.txt', 'model');
    writeFileSync(join(w.cwd, 'a.txt'), `user ${++saves}`);
    return write(`step-${index}`, 'x');
  });
  w.put('a.txt', 'old');
  const run = await w.exec(['go']);
  expect([run.code, w.read('a.txt')]).toEqual([0, `user ${saves}`]);
  expect(run.outcome.files_changed).not.toContain('a.txt');
});
