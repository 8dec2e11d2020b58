import { existsSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { isAlive, lacks, workspace } from '../workspace.fixture.ts';

const PATIENTLY = { timeout: 60_000 };

describe('bash', () => {
  it('gives both streams in order, and an error on a non-zero exit', async () => {
    const command = 'echo a; echo b >&2; echo c; exit 3';
    expect(await workspace().call('bash', { command })).toEqual({
      status: 'error',
      message: 'Exit code 3.',
      data: 'a\nb\nc\n',
      details: { exit: { command, code: 3 } },
    });
  });

  it('lets a script open its streams by name', async () => {
    const command = 'set -e; echo a > /dev/stderr; echo b | tee /dev/stdout; echo c >> /dev/fd/2';
    expect(await workspace().call('bash', { command })).toMatchObject({ status: 'success', data: 'a\nb\nb\nc\n' });
  });

  it.for([
    ['cd . && (echo a; exit 3) 2>&1 | tail -1', 'Exit code 0 (in the pipe: 3 | 0).', [3, 0]],
    ['yes a | head -1 # a comment', 'Exit code 0.', [141, 0]],
    ['false | true; echo a', 'Exit code 0.', undefined],
    ['set -eu; echo a | cat; exit 4', 'Exit code 4.', undefined],
    ['trap "echo a" EXIT; false | true', 'Exit code 0.', undefined],
  ] as const)('reports the last pipe of %j', async ([command, message, stages]) => {
    const result = await workspace().call('bash', { command });
    expect([result.message, result.data, result.details?.exit?.stages]).toEqual([message, 'a\n', stages]);
  });

  it('runs without a temporary folder', async () => {
    const { call, at } = workspace();
    vi.stubEnv('TMPDIR', at('missing'));
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await call('bash', { command: 'echo a >&2' })).data).toBe('a\n');
  });

  it("runs in the session's folder and environment, with no input or terminal", async () => {
    const { call, context } = workspace();
    const { data } = await call('bash', {
      command: 'pwd; echo "[$VITEST]"; cat; (: </dev/tty) 2>/dev/null || echo no tty',
    });
    expect(data).toBe(`${context.cwd}\n[]\nno tty\n`);
    expect(existsSync(context.scratch)).toBe(false);
  });

  it('never waits for an editor, and fails an interactive rebase', async ({ skip }) => {
    skip(lacks('git'), 'needs git');
    const { call } = workspace();
    await call('bash', {
      command: 'git init; git config user.name t; git config user.email t@example.com; git commit --allow-empty -m a',
    });
    expect((await call('bash', { command: 'git commit --allow-empty --amend && git log' })).status).toBe('success');
    expect((await call('bash', { command: 'git rebase -i --root' })).data).toMatch(/problem with the editor/);
  });

  it('joins characters split between chunks, and strips escape sequences', async () => {
    const live: string[] = [];
    const command = String.raw`printf '\xe4\xb8'; sleep 0.05; printf '\xad\e[?1049h\e[31mred\e]0;a title\a\ec\b\r\n'`;
    const { data } = await workspace().call('bash', { command }, { onOutput: (text) => live.push(text) });
    expect([data, live.join('')]).toEqual(['中red\n', '中red\n']);
  });

  it('keeps the head and tail, and the whole in a log', async () => {
    const { data = '', message } = await workspace().call('bash', { command: 'seq 100000' }, { maxBytes: 200 });
    expect(data).toMatch(/^1\n2\n.*bytes omitted.*\n100000\n$/s);
    expect(readFileSync(message.split('all of it is in ')[1] ?? '', 'utf8').split('\n')).toHaveLength(100_001);
  });

  it('returns though a child holds the pipe, and ends that child on close', async () => {
    const { call, context } = workspace();
    const pid = Number((await call('bash', { command: 'sleep 600 & echo $!' })).data);
    expect(isAlive(pid)).toBe(true);
    await context.shell.close();
    expect(isAlive(pid)).toBe(false);
    expect((await call('bash', { command: 'echo again' })).data).toBe('again\n');
  });

  it('makes jobs of three commands that time out, and kills a fourth though it ignores SIGTERM', async () => {
    const { call, context } = workspace();
    const late = { timeoutSeconds: 0.01, maxBytes: 100, becomesJob: true };
    const background = await context.shell.startJob('sleep 600', 100);
    for (const job of ['job-2', 'job-3', 'job-4']) {
      expect(await context.shell.run('sleep 600', late)).toMatchObject({ job, timedOut: true });
    }
    const { message, data } = await call('bash', {
      command: "trap '' TERM; sleep 600 & echo $!; wait",
      timeout_seconds: 2,
    });
    expect(message).toMatch(/^Timed out after 2 seconds and was killed.*stop_job/);
    expect(isAlive(Number(data))).toBe(false);
    await context.shell.stopOverdueJobs();
    expect([background, 'job-2'].map((id) => context.shell.job(id).code)).toEqual([undefined, null]);
  });

  it('waits for text that comes in pieces, or has come already', async () => {
    const { call, context } = workspace();
    await call('bash', {
      command: "printf 'one Rea'; until [ -e go ]; do sleep 0.01; done; echo dy; sleep 600",
      background: true,
    });
    const job = context.shell.job('job-1');
    expect(await job.wait({ timeoutSeconds: 60, until: ['one'] })).toBe('printed');
    const waiting = call('await_job', { job_id: 'job-1', until: 'ready' });
    await call('bash', { command: 'touch go' });
    expect(await waiting).toMatchObject({ status: 'success', data: 'one Ready\n' });
  });

  it('tells installers that nobody will answer', async () => {
    const { data } = await workspace().call('bash', { command: 'echo $DEBIAN_FRONTEND $PIP_NO_INPUT' });
    expect(data).toBe('noninteractive 1\n');
  });

  it('on abort, lets the command clean up, waits for it, and spares other jobs', async () => {
    const { call, context } = workspace();
    await call('bash', { command: 'sleep 600', background: true });
    const controller = new AbortController();
    const { message, data = '' } = await call(
      'bash',
      { command: "trap 'echo cleaned' TERM; sleep 600 & echo $!; while kill -0 $!; do wait; done" },
      { signal: controller.signal, onOutput: () => controller.abort() },
    );
    expect([message, data]).toEqual([expect.stringMatching(/^Cancelled/), expect.stringContaining('cleaned')]);
    expect(isAlive(Number.parseInt(data))).toBe(false);
    expect(context.shell.job('job-1').code).toBeUndefined();
  });

  it('ends a command that is still starting when the shell closes', async () => {
    const { shell } = workspace().context;
    const running = shell.run('sleep 600', { timeoutSeconds: 600, maxBytes: 100 });
    await shell.close();
    expect((await running).code).toBeNull();
  });

  it('says when the folder is gone', async () => {
    const { call, context } = workspace();
    rmSync(context.cwd, { recursive: true });
    expect((await call('bash', { command: 'ls' })).message).toMatch(/is gone/);
  });
});

describe('background jobs', () => {
  it('gives each piece of output once, then the exit', async () => {
    const { call, put, at, context } = workspace();
    const command = 'echo one; touch ready; until [ -e go ]; do sleep 0.02; done; echo two; exit 2';
    await call('bash', { command, background: true });
    await vi.waitUntil(() => existsSync(at('ready')), PATIENTLY);
    expect(await call('await_job', { job_id: 'job-1', timeout_seconds: 1 })).toEqual({
      status: 'success',
      message: 'job-1 is still running.',
      data: 'one\n',
    });
    put('go', '');
    expect(await call('await_job', { job_id: 'job-1' })).toMatchObject({
      status: 'error',
      data: 'two\n',
      details: { exit: { command, code: 2 } },
    });
    expect(context.shell.takeFinishedJobs()).toEqual([]);
  });

  it('reports once a job that ended unwatched', async () => {
    const { call, context } = workspace();
    await call('bash', { command: 'exit 4', background: true });
    await context.shell.job('job-1').ended;
    expect(context.shell.takeFinishedJobs()).toEqual([{ id: 'job-1', command: 'exit 4', code: 4 }]);
    expect(context.shell.takeFinishedJobs()).toEqual([]);
  });

  it('stops one job by id, with its children', async () => {
    const { call, text, context } = workspace({ pid: '' });
    await call('bash', { command: 'sleep 600 & echo $! > pid; wait', background: true });
    await call('bash', { command: 'sleep 600', background: true });
    const pid = await vi.waitUntil(() => Number(text('pid')), PATIENTLY);
    expect((await call('stop_job', { job_id: 'job-1' })).message).toBe('Stopped job-1.');
    expect([isAlive(pid), context.shell.job('job-2').code]).toEqual([false, undefined]);
    expect((await call('stop_job', { job_id: 'job-9' })).message).toMatch(/job-1, job-2/);
  });

  it.for(['1', 'job_1', 'Job 1'])('takes %s for job-1', async (job_id) => {
    const { call, context } = workspace();
    await call('bash', { command: 'echo a', background: true });
    expect((await call('await_job', { job_id })).data).toBe('a\n');
    expect(context.shell.takeFinishedJobs()).toEqual([]);
  });

  it('refuses a seventeenth', async () => {
    const { call } = workspace();
    for (let i = 0; i < 16; i++) await call('bash', { command: 'sleep 600', background: true });
    expect((await call('bash', { command: 'true', background: true })).message).toMatch(/limit.*stop_job/);
  });
});
