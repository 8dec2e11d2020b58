import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { like, play, results, rule, terminal, together, withoutSandbox } from './guards.ts';
import { bash, call, lacks, until, world, write } from './harness.ts';

describe.skipIf(lacks('bwrap'))('modes', () => {
  it('auto-edit works unasked inside, and waits for approval of a write outside', async () => {
    const w = await world(play(together(write('a.txt', 'a'), bash('touch b.txt'), write('../out.txt', 'out\n'))));
    const first = await w.exec(['go']);
    expect(first).toMatchObject({ code: 3, outcome: { files_changed: ['a.txt', 'b.txt'] } });
    expect(first.of('approval.requested')).toMatchObject([{ id: 'a1', detail: expect.stringContaining('+out') }]);

    const again = await w.orca(['exec', '--resume', first.id]);
    expect(again).toMatchObject({ code: 3, stderr: expect.stringContaining(`orca approve ${first.id}`) });
    expect((await w.orca(['approve', first.id, '--request', 'a1'])).stderr).toContain('a1 is no longer open');
    expect(w.exists('../out.txt')).toBe(false);

    await w.orca(['approve', first.id]);
    expect((await w.orca(['wait', first.id])).code).toBe(0);
    expect(w.read('../out.txt')).toBe('out\n');
  });

  it('plan refuses every change, by tool or by command, and the model carries on', async () => {
    const changes = [write('a.txt', 'new'), bash('rm a.txt'), bash('rm a.txt', { permission: 'unsandboxed' })];
    const w = await world(play(together(...changes, bash('cat a.txt'))), {
      files: { 'a.txt': 'old' },
      config: rule('allow', 'bash:unsandboxed', '*'),
    });
    const run = await w.exec(['--mode', 'plan', '--verifier', '! touch b.txt', 'go']);
    expect(results(run)).toMatchObject([/plan mode/, /sandbox is read-only/, /plan mode/, /^success.*\nold/].map(like));
    expect([run.code, w.read('a.txt'), w.exists('b.txt')]).toEqual([0, 'old', false]);
  });

  it('full-auto asks nothing and confines nothing, but keeps to deny rules', async () => {
    const free = [bash('touch ../a'), write('../b', 'b'), call('ask_user', { question: 'Which?' })];
    const denied = [
      bash('mkdir no'),
      bash('touch c; P=mkdir; $P no'),
      bash('V=push; git $V'),
      bash('pkill -x no-such'),
    ];
    const w = await world(play(together(...free, ...denied)), {
      config: rule('deny', 'bash', 'mkdir *') + rule('deny', 'bash', 'git push *') + rule('ask', 'bash', 'touch *'),
    });
    const run = await w.exec(['--mode', 'full-auto', 'go']);
    expect(results(run)).toMatchObject(
      [/^success/, /^success/, /Nobody answered/, /deny rule/, /plainly/, /plainly/, /stop_job/].map(like),
    );
    expect(['../a', '../b', 'no'].map(w.exists)).toEqual([true, true, false]);
  });

  it('a question ends an unattended turn, and a resume answers it', async () => {
    const w = await world(play(call('ask_user', { question: 'Tabs or spaces?' })));
    const asked = await w.orca(['exec', 'go']);
    expect(asked).toMatchObject({ code: 3, stderr: expect.stringContaining('Tabs or spaces?') });
    expect((await w.exec(['--continue', 'Tabs, always'])).code).toBe(0);
    expect(w.sent()).toMatch(/The user answered.\s+Tabs, always/);
  });
});

describe.skipIf(process.platform !== 'linux')('where no sandbox works', () => {
  it('says so once, and asks for each command that no rule lets out', async () => {
    const w = await world(play(bash('touch a'), bash('touch b')), {
      config: rule('allow', 'bash:unsandboxed', 'touch a') + rule('allow', '*', '*'),
    });
    const run = await w.exec(['go'], withoutSandbox(w));
    expect(run.of('warning')).toMatchObject([{ code: 'no_sandbox', message: like(/needs bwrap/) }]);
    expect(run.of('approval.requested')).toMatchObject([{ reason: like(/no sandbox/), detail: 'touch b' }]);
    expect([run.code, w.exists('a'), w.exists('b')]).toEqual([3, true, false]);
  });

  it('plan asks whatever the rules allow, and a verifier is refused before any request', async () => {
    const w = await world(play(bash('touch a')), { config: rule('allow', 'bash:unsandboxed', 'touch a') });
    const bare = withoutSandbox(w);
    const verified = await w.orca(['exec', '--verifier', 'touch b', 'go'], bare);
    expect(verified).toMatchObject({ code: 1, stderr: like(/needs bwrap.*`orca init`/s) });
    expect(w.simulator.requests).toEqual([]);
    expect([(await w.exec(['--mode', 'plan', 'go'], bare)).code, w.exists('a')]).toEqual([3, false]);
  });
});

describe.skipIf(lacks('tmux') || lacks('bwrap'))('on a terminal', () => {
  it('suggest takes once, always and no with a reason, and a question takes an answer', async () => {
    const w = await world(
      play(
        together(write('a.txt', 'one\n'), write('a.txt', 'two\n')),
        together(bash('mkdir x'), bash('mkdir y'), call('read_file', { path: 'a.txt' })),
        call('ask_user', { question: 'Which name?' }),
      ),
    );
    const user = terminal(w, ['exec', '--mode', 'suggest', 'go']);
    expect(await user.answer('a1', 'y')).toContain('│ +one');
    expect(await user.answer('a2', 'keep the first')).toMatch(/│ -one\n {2}│ \+two/);
    expect(await user.answer('a3', 'a')).toContain('[a]lways for mkdir *');
    expect(await user.answer('a4', 'Moby')).toContain('Which name?');
    await user.shows(/exit 0/);
    expect([w.read('a.txt'), w.exists('x'), w.exists('y')]).toEqual(['one\n', true, true]);
    expect(w.sent()).toMatch(/Their reason: keep the first[^]*Moby/);
  });

  it('"always" grants no more than the user saw', async () => {
    const [network, unsandboxed] = [{ permission: 'network' }, { permission: 'unsandboxed' }];
    const w = await world(
      play(
        together(bash('mkdir a', network), bash('mkdir b', network), bash('mkdir -p c', network)),
        together(bash('mkdir -p c', network), bash('mkdir ../d', unsandboxed), bash('mkdir ../e', unsandboxed)),
      ),
      { config: rule('ask', 'bash', 'mkdir -p *') },
    );
    const user = terminal(w, ['exec', 'go']);
    expect(await user.answer('a1', 'a')).toMatch(/with network access[^]*lways for mkdir \*,/);
    expect(await user.answer('a2', 'a')).toMatch(/ask rule[^]*lways for mkdir -p c,/);
    expect(await user.answer('a3', 'a')).toMatch(/outside the sandbox[^]*lways for mkdir \.\.\/d,/);
    await user.answer('a4', 'n');
    await user.shows(/exit 0/);
    expect(['b', 'c', '../d', '../e'].map(w.exists)).toEqual([true, true, true, false]);
  });

  it('a command cannot hide or fake its approval, and a line typed early does not answer it', async () => {
    const typed = new AbortController();
    const command = `touch gone${'\n'.repeat(40)}#\x1b[2K\r${' '.repeat(74)}? Run this command? (a1)\nls`;
    const w = await world(play({ ...bash(command), hold: once(typed.signal, 'abort') }));
    const user = terminal(w, ['exec', '--mode', 'suggest', 'go']);
    await until(() => w.simulator.requests.length);
    user.press('y', 'Enter');
    await user.shows(/^y$/m);
    typed.abort();

    const screen = await user.shows(/Allow\?[^:]*:$/);
    expect(screen).toMatch(/│ #␛\[2K␍ *\n {2}┆ +\? Run this command/);
    expect(screen).toContain('It fills 43 rows');
    user.press('C-c');
    await user.shows(/exit 130/);
    expect(w.exists('gone')).toBe(false);
  });
});
