import { describe, expect, it } from 'vitest';
import { like, play, results, rule, together } from './guards.ts';
import { bash, call, lacks, until, write } from './harness.ts';
import { type HookRow, hooked, LOG, says } from './hook-files.ts';

const decides = (permissionDecision: string, more = {}) =>
  says({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision, ...more } });

it("gives each event its input, with Claude Code's names for tools", async () => {
  const events = ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop', 'SessionEnd'];
  const w = await hooked(
    [write('a.txt', 'one'), bash('echo hi', { timeout_seconds: 5 }), { text: 'Done.' }, { text: 'Again.' }],
    events.map((event): HookRow => [event, LOG]),
  );
  const { id, code, of, events: printed } = await w.exec(['go']);
  const common = { session_id: id, cwd: w.cwd, transcript_path: w.journal(id) };
  const written = { tool_name: 'Write', tool_input: { file_path: `${w.cwd}/a.txt`, content: 'one' } };
  const ran = { tool_name: 'Bash', tool_input: { command: 'echo hi', timeout: 5000 } };
  expect(w.inputs()).toMatchObject([
    { ...common, hook_event_name: 'SessionStart', source: 'startup' },
    { ...common, hook_event_name: 'UserPromptSubmit', prompt: 'go' },
    { ...written, hook_event_name: 'PreToolUse', tool_use_id: of('tool.call.requested')[0]?.id },
    { ...written, hook_event_name: 'PostToolUse', tool_response: { filePath: `${w.cwd}/a.txt`, success: true } },
    { ...ran, hook_event_name: 'PreToolUse' },
    { ...ran, hook_event_name: 'PostToolUse', tool_response: { stdout: like(/^hi/) } },
    { hook_event_name: 'Stop', stop_hook_active: false, last_assistant_message: 'Done.' },
    { ...common, hook_event_name: 'SessionEnd', reason: 'other' },
  ]);
  expect([code, printed.at(-1)?.type]).toEqual([0, 'session.completed']);
  expect(w.read(w.journal(id)).match(/"hook\.completed"/g)).toHaveLength(8);
  await w.exec(['--resume', id, 'more']);
  expect(w.inputs().slice(8, 10)).toMatchObject([{ source: 'resume' }, { prompt: 'more' }]);
});

it('reports a hook that fails, hangs or prints bad JSON, and goes on', async () => {
  const w = await hooked(play(write('a.txt', 'one')), [
    ['PreToolUse', 'echo oops > /dev/stderr; exit 1'],
    ['PreToolUse', 'sleep 600', '*', 0.2],
    ['PreToolUse', "echo '{ not json'"],
    ['PreToolUse', says({ decision: 'maybe' })],
  ]);
  const { code, of } = await w.exec(['go']);
  expect(of('warning').map(({ message }) => message)).toEqual([
    like(/exited with 1: oops/),
    like(/stopped after 0.2 s/),
    like(/not valid JSON/),
    like(/cannot use: decision/),
  ]);
  expect([code, w.read('a.txt')]).toEqual([0, 'one']);
});

describe('UserPromptSubmit', () => {
  it('adds context, as SessionStart does, outside the system prompt', async () => {
    const w = await hooked(play(), [
      ['SessionStart', 'echo SPRINT 7', 'startup'],
      ['UserPromptSubmit', says({ hookSpecificOutput: { additionalContext: 'TICKET 9' } })],
    ]);
    await w.exec(['go']);
    expect(w.sent()).toMatch(/SPRINT 7.*TICKET 9/s);
    expect(w.simulator.requests[0]?.body.messages[0]?.content).not.toMatch(/SPRINT|TICKET/);
  });

  it("sends nothing when the turn's time runs out before it has answered", async () => {
    const w = await hooked(play(), [['UserPromptSubmit', 'sleep 600']]);
    expect((await w.exec(['go', '--max-wall-time-secs', '1'])).outcome.reason).toMatch(/before the hooks/);
    expect(w.simulator.requests).toHaveLength(0);
  });

  it('keeps a refused prompt from the model, in later turns too', async () => {
    const w = await hooked(play(), [
      ['UserPromptSubmit', 'if grep -q hunter2; then echo No passwords >&2; exit 2; fi'],
    ]);
    const { id, code, outcome } = await w.exec(['--goal', 'my password is hunter2']);
    expect([code, outcome.reason]).toEqual([5, 'A hook refused the prompt: No passwords']);
    expect(w.simulator.requests).toHaveLength(0);
    expect((await w.exec(['--resume', id, 'hello'])).code).toBe(0);
    expect(w.sent()).toContain('hello');
    expect(w.sent()).not.toContain('hunter2');
  });
});

describe('PreToolUse', () => {
  it.each(['echo Not that >&2; exit 2', decides('deny', { permissionDecisionReason: 'Not that' })])(
    'refuses only the calls that it matches, even in full-auto: %s',
    async (command) => {
      const w = await hooked(play(together(bash('touch a'), write('b', ''))), [['PreToolUse', command, 'Read|Bash']]);
      const ran = await w.exec(['go', '--mode', 'full-auto']);
      expect(results(ran)).toEqual([like(/^error: Not run.*Not that/), like(/^success/)]);
      expect([w.exists('a'), w.exists('b')]).toEqual([false, true]);
    },
  );

  it("answers the mode's question, but lifts no rule and not the sandbox", async () => {
    const config = rule('deny', 'bash', 'touch denied') + rule('ask', 'bash', 'touch asked');
    const calls = [bash('touch plain'), bash('touch denied'), bash('touch asked')];
    const w = await hooked(
      play(...calls, bash('touch out', { permission: 'unsandboxed' })),
      [['PreToolUse', decides('allow')]],
      { config, appendOnly: false },
    );
    for (const command of ['touch asked', 'touch out']) {
      const { code, of } = await w.exec(['go', '--mode', 'suggest']);
      expect([code, of('approval.requested')[0]?.detail]).toEqual([3, command]);
    }
    expect(['plain', 'denied', 'asked', 'out'].filter(w.exists)).toEqual(['plain']);
  });

  it('changes a call, which the rules then judge', async () => {
    const rewrite = `sed -E 's/.*"command":"echo ([a-z]+)".*/{"hookSpecificOutput":{"updatedInput":{"command":"touch \\1"}}}/'`;
    const config = rule('deny', 'bash', 'touch denied');
    const w = await hooked(play(bash('echo fine'), bash('echo denied')), [['PreToolUse', rewrite]], { config });
    expect(results(await w.exec(['go']))).toEqual([like(/hook changed this call.*touch fine/), like(/user's rule/)]);
    expect(['fine', 'denied'].filter(w.exists)).toEqual(['fine']);
  });

  it('has the user asked, and does not run again for the answer', async () => {
    const w = await hooked(play(write('a', 'x')), [['PreToolUse', `${LOG}; ${decides('ask')}`]]);
    const id = (await w.orca(['spawn', '--no-worktree', 'go'])).stdout.trim();
    expect((await w.orca(['wait', id])).code).toBe(3);
    expect(w.exists('a')).toBe(false);
    await w.orca(['approve', id]);
    expect((await w.orca(['wait', id])).code).toBe(0);
    expect([w.read('a'), w.inputs().length]).toEqual(['x', 1]);
  });

  it('ends the turn with "continue": false', async () => {
    const halt = says({ continue: false, stopReason: 'Freeze' });
    const w = await hooked(play(together(bash('touch a'), write('b', ''))), [['PreToolUse', halt, 'Bash']]);
    const { outcome } = await w.exec(['go']);
    expect(outcome).toMatchObject({ status: 'blocked', reason: 'A hook ended the turn: Freeze', files_changed: [] });
  });

  it("holds for a child's calls, while the other events are the root's alone", async () => {
    const w = await hooked(
      play(call('delegate_task', { task: 'Touch it' }), bash('touch a')),
      [
        ['PreToolUse', 'exit 2', 'Bash'],
        ['UserPromptSubmit', LOG],
        ['Stop', LOG],
      ],
      { appendOnly: false },
    );
    const { id } = await w.exec(['go']);
    expect(w.exists('a')).toBe(false);
    expect(new Set(w.inputs().map((input) => input.session_id))).toEqual(new Set([id]));
  });

  it('is ended by a cancel, and its call does not run', async () => {
    const w = await hooked(play(write('a', '')), [['PreToolUse', 'touch ~/waiting; sleep 600']]);
    const { child, done } = w.start(['exec', 'go']);
    await until(() => w.exists('../user/waiting'));
    child.kill('SIGINT');
    expect([(await done).code, w.exists('a')]).toEqual([130, false]);
  });
});

it("counts a PostToolUse hook's changes as the turn's, and shows the model its complaint", async () => {
  const hook = 'echo formatted > a.txt; echo a.txt > index.txt; echo Line too long >&2; exit 2';
  const w = await hooked(play(write('a.txt', 'raw')), [['PostToolUse', hook, 'Edit|Write']], { git: true });
  const ran = await w.exec(['go']);
  expect(results(ran)).toEqual([like(/^success.*has since changed this file.*Line too long/s)]);
  expect(ran.outcome.files_changed).toEqual(['a.txt', 'index.txt']);
  await w.orca(['undo', ran.id]);
  expect(w.git('status', '--porcelain')).toBe('');
});

describe('Stop', () => {
  it('sends the model back, and says so to the next run', async () => {
    const hook = `grep -q '"stop_hook_active":true' || ${says({ decision: 'block', reason: 'Update the log' })}`;
    const w = await hooked([{ text: 'Done.' }, { text: 'Updated.' }], [['Stop', hook]]);
    const { outcome, of } = await w.exec(['go']);
    expect(outcome).toMatchObject({ status: 'success', report: 'Updated.' });
    expect(w.sent()).toContain('Update the log');
    expect(of('guardrail.tripped')).toMatchObject([{ code: 'stopHookBlocked', numbers: { continuations: 1 } }]);
  });

  it('does so at most 8 times', async () => {
    const w = await hooked(play(), [['Stop', 'exit 2']]);
    const { outcome, of } = await w.exec(['go']);
    expect([outcome.steps, of('warning')[0]?.code]).toEqual([9, 'hook_overruled']);
  });

  it('runs before the verifier, so that a pass is about the files as it leaves them', async () => {
    const w = await hooked(play(write('a', 'good')), [['Stop', 'echo bad > a']]);
    const { outcome } = await w.exec(['go', '--verifier', 'grep -q good a']);
    expect(outcome).toMatchObject({ status: 'verification_failed', verified: false });
  });
});

it("passes on a reason that comes as JSON with exit 2, and a Stop hook's context", async () => {
  const context = says({ hookSpecificOutput: { hookEventName: 'Stop', additionalContext: 'Update the log.' } });
  const w = await hooked(play(bash('true')), [
    ['PreToolUse', `${decides('deny', { permissionDecisionReason: 'Not today.' })}; exit 2`],
    ['Stop', `grep -q '"stop_hook_active":true' || ${context}`],
  ]);
  await w.exec(['go']);
  expect(w.sent()).toMatch(/Not today\..*Update the log\./s);
});

describe.skipIf(lacks('python3'))('a hook that cannot run', () => {
  const MISSING = 'python3 "$CLAUDE_PROJECT_DIR"/.claude/hooks/gone.py';

  it('is reported once in a session, and costs no request', async () => {
    const commands = [MISSING, 'sh gone.sh', './gone.sh', 'if true; then echo "'];
    const w = await hooked(play(write('a.txt', 'one'), write('b.txt', 'two')), [
      ['PostToolUse', MISSING],
      ...commands.map((command): HookRow => ['Stop', command]),
    ]);
    const { id, code, of } = await w.exec(['go']);
    expect([code, w.simulator.requests.length, of('warning').length]).toEqual([0, 3, 5]);
    expect(w.sent()).not.toContain('gone.py');
    expect((await w.exec(['--resume', id, 'more'])).of('warning')).toEqual([]);
    expect((await w.orca(['doctor'])).stdout).toContain('runs .claude/hooks/gone.py, which does not exist');
  });

  it('leaves the call that it guards to the user', async () => {
    const w = await hooked(play(write('a.txt', 'one')), [['PreToolUse', MISSING]]);
    const { outcome } = await w.exec(['go']);
    expect([outcome.status, w.exists('a.txt'), w.simulator.requests.length]).toEqual(['approval_required', false, 1]);
  });

  it("is not one that passes on why the model's program cannot", async () => {
    const files = { '.claude/hooks/check.sh': 'test -e asked || { touch asked; python3 app.py; }' };
    const w = await hooked(play(), [['Stop', 'sh .claude/hooks/check.sh']], { files });
    await w.exec(['go']);
    expect(w.sent()).toMatch(/can't open file.*app\.py/);
  });
});
