import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { lacks, until, type World, world, write } from './harness.ts';
import { terminal } from './tmux.ts';

const MODES = '#{alternate_on} #{mouse_any_flag} #{cursor_flag} #{wrap_flag}';

function gate() {
  let open = () => {};
  const hold = new Promise<void>((resolve) => (open = resolve));
  return { hold, open };
}

async function spawned(w: World, ...args: string[]) {
  return (await w.orca(['spawn', ...args])).stdout.trim();
}

describe('without a terminal', () => {
  it.each([
    [['fix it'], 'orca exec'],
    [['attach', 'last'], 'orca logs last --follow'],
    [['pss'], 'Did you mean `orca ps`?'],
    [['auth', 'login'], 'Did you mean `orca login`?'],
    [['upgrade'], 'To upgrade Orca'],
    [['atatch', 'last'], 'Did you mean `orca attach`?'],
  ])('orca %j starts nothing and points the way', async (args, advice) => {
    const w = await world([]);
    expect(await w.orca(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(advice) });
    expect(w.simulator.requests).toEqual([]);
  });
});

describe.skipIf(lacks('tmux') || lacks('git'))('in tmux', () => {
  it('takes a paste, is steered, approves only on purpose, resizes and detaches', async () => {
    const { hold, open } = gate();
    const first = { text: '{bold}你好{/bold} \x1b[8m🎉', hold, ...write('a.txt', 'one\n') };
    const w = await world([first, { text: 'All done.' }], { files: { 'src/parser.ts': '' } });
    const t = terminal(w, ['--mode', 'suggest']);
    await t.shows('Describe a task');
    t.paste('line one\n第二行 🎉');
    await t.shows(/› line one +│\n │ {3}第二行 🎉 +│/);
    await t.reports('#{cursor_flag} #{cursor_x},#{cursor_y}', '1 14,33');
    expect(w.simulator.requests).toEqual([]);
    t.type(' @pars');
    await t.shows('▸ src/parser.ts');
    t.press('Tab', 'Enter');
    await t.shows('{bold}你好{/bold} ␛[8m🎉');
    expect(w.sent()).toContain('line one\n第二行 🎉 @src/parser.ts');

    t.type('be bri');
    await t.shows('› be bri');
    open();
    await t.shows(/1 \+ one.*Allow once/s);
    t.press('e', 'f', 'Space', 'y', 'Tab', 'Right', 'Enter', 'Enter');
    await t.shows('Queued  be brief y');
    expect(w.exists('a.txt')).toBe(false);

    t.resize(40, 10);
    await t.shows(/^line one\n.*Allow once.*\n╰─{38}╯\n \? needs approval[^\n]*\n$/s);
    t.press('Tab', 'Enter');
    await t.shows('✓ success');
    expect([w.read('a.txt'), w.sent()]).toEqual(['one\n', expect.stringContaining('be brief y')]);

    t.resize(120, 36);
    await t.shows('approved');
    t.type('/undo');
    t.press('Enter');
    await t.shows('Put back 1 file');
    expect(w.exists('a.txt')).toBe(false);
    t.press('C-c');
    await t.shows(/To come back: orca attach [\da-f]{10}\nexit 0, restored/);
    expect(t.ask(MODES)).toBe('0 0 1 1');
  });

  it('attaches twice in mid-stream, and the work outlives both terminals', async () => {
    const { hold, open } = gate();
    const w = await world([{ text: 'Half of a reply', hold }]);
    const id = await spawned(w, 'Talk', '--no-worktree');
    await until(() => w.simulator.requests.length);
    const [one, two] = [terminal(w, ['attach', id]), terminal(w, ['attach', 'last'], { NO_COLOR: '1' })];
    for (const t of [one, two]) await t.shows(/▌ Talk\n\n +Half of a reply\n\n.*thinking\.streaming/s);
    expect([one, two].map((t) => /\[(3[1-8])[;m]/.test(t.screen('-e')))).toEqual([true, false]);

    process.kill(Number(readFileSync(one.pidFile, 'utf8')), 'SIGTERM');
    await one.shows(`orca attach ${id}\nexit 143, restored`);
    expect(one.ask(MODES)).toBe('0 0 1 1');
    open();
    await two.shows('✓ success');
    expect(two.screen().match(/Half of a reply/g)).toHaveLength(1);
  });

  it('delivers a prompt that was sent just before detaching', async () => {
    const w = await world([{ text: 'Got it.' }]);
    const t = terminal(w, []);
    await t.shows('Describe a task');
    t.press('G', 'o', 'Enter', 'C-c');
    await t.shows(/orca attach [\da-f]{10}\nexit 0/);
    expect((await w.orca(['wait', 'last'])).code).toBe(0);
  });

  it('watches a session that exec hosts, and says why it cannot steer it', async () => {
    const w = await world([{ fault: { type: 'stall' } }]);
    w.start(['exec', 'Headless']);
    await until(() => w.simulator.requests.length);
    const t = terminal(w, ['attach', 'last']);
    await t.shows(/▌ Headless.*thinking\.streaming/s);
    t.press('H', 'i', 'Enter');
    await t.shows(/orca exec.*› Hi/s);
    expect(w.simulator.requests).toHaveLength(1);
  });

  it('gives the terminal back before a crash is reported', async () => {
    const w = await world([], { files: { 'crash.cjs': "process.on('SIGUSR2', () => { throw new Error('Boom'); });" } });
    const t = terminal(w, ['attach'], { NODE_OPTIONS: '--require ./crash.cjs' });
    await t.shows('No sessions yet');
    process.kill(Number(readFileSync(t.pidFile, 'utf8')), 'SIGUSR2');
    await t.shows(/Error: Boom.*exit 1, restored/s);
    expect(t.ask(MODES)).toBe('0 0 1 1');
  });

  it('cancels on Esc, edits in $EDITOR, and comes back from a lost daemon', async () => {
    const stall = { text: 'Working', fault: { type: 'stall' as const } };
    const w = await world([stall, stall, { text: 'Recovered.' }]);
    const t = terminal(w, ['Begin'], { EDITOR: 'echo from the editor >' });
    await t.shows('Working');
    t.press('Escape');
    await t.shows(/■ cancelled.*○ idle/s);
    t.press('C-g');
    await t.shows('› from the editor');
    t.press('Enter');
    await t.shows(/▌ from the editor\n\n +Working/);

    process.kill(JSON.parse((await w.orca(['daemon', 'status', '--json'])).stdout).pid, 'SIGKILL');
    await t.shows('✗ disconnected');
    await t.shows(/✗ blocked · deepseek-flash/);
    t.type('/resume');
    t.press('Enter');
    await t.shows(/Recovered\..*✓ success/s);
    expect(w.sent()).toMatch(/Begin.*from the editor/s);
  });

  it('runs slash commands, denies with a reason, and keeps text that it could not send', async () => {
    const w = await world(({ index }) => (index ? { text: 'Understood.' } : write('a.txt', 'x')), {
      git: true,
      appendOnly: false,
    });
    const t = terminal(w, []);
    await t.shows('Describe a task');
    await t.enter('/nope', /There is no \/nope.*› \/nope/s);
    t.press('C-c');
    await t.enter('/mode sug', '· suggest');
    await t.enter('Write it', 'Allow once');
    await t.enter('not that file', /denied.*✓ success/s);
    expect([w.exists('a.txt'), w.sent()]).toEqual([false, expect.stringContaining('Their reason: not that file')]);
    await t.enter('/model deepseek-v4', /new cache.*idle · deepseek-v4-pro/s);
    await t.enter('/fork', /Forked from.*Now in [\da-f]{10}, a fork of/s);
    await t.enter('/spawn Elsewhere', /Started [\da-f]{10} in a worktree/);
    await t.enter('/sessions', /3 sessions.*Elsewhere +success +Understood/s);
  });

  it('gives /spawn and /new the project, model and mode of the session on screen', async () => {
    const w = await world(() => ({ text: 'Understood.' }), { files: { 'app/a.txt': '' }, appendOnly: false });
    const id = await spawned(w, 'First', '--cwd', 'app', '--mode', 'plan', '--model', 'deepseek-v4-pro');
    const t = terminal(w, ['attach', id]);
    await t.shows('✓ success');
    await t.enter('/spawn Second', `in ${w.cwd}/app.`);
    await t.enter('/new', 'Describe a task');
    await t.enter('Third', '✓ success');
    const ids = (await w.orca(['ps', '--json'])).stdout.match(/(?<="id": ?")\w+/g) ?? [];
    const headers = ids.map(async (each) => {
      const [first = ''] = (await w.orca(['logs', each, '--json'])).stdout.split('\n');
      const { cwd, mode, request } = JSON.parse(first).payload;
      return [cwd, mode, request.model];
    });
    expect(await Promise.all(headers)).toEqual(Array(3).fill([`${w.cwd}/app`, 'plan', 'deepseek-v4-pro']));
    await t.enter('/sessions', '3 sessions');
    t.press('m');
    await t.shows('has no worktree');
  });

  it('spawns, rings, approves, reviews and merges from the dashboard', async () => {
    const w = await world([write('new.txt', 'fresh\n'), { text: 'Added.' }], { git: true });
    const t = terminal(w, ['attach'], { ORCA_MODE: 'suggest' });
    await t.shows('No sessions yet');
    t.press('s');
    await t.shows('A task for a new worktree');
    t.type('Add a file');
    t.press('Enter');
    await t.shows(/Add a file +needs approval.*1 \+ fresh.*Allow once/s);
    await t.reports('#{window_bell_flag}', '1');
    t.press('Tab', 'Enter');
    await t.shows(/success +Added\. +\+1 -0/);
    t.press('d');
    await t.shows(/Changes.*new\.txt.*1 \+ fresh/s);
    t.press('m');
    await t.shows('into your checkout?');
    t.press('y');
    await t.hides('into your checkout?');
    expect(w.exists('new.txt')).toBe(false);
    t.press('m', 'Tab', 'Enter');
    await t.shows('Merged into main');
    expect(w.read('new.txt')).toBe('fresh\n');
  });

  it('leaves the checkout alone on a conflict, and has the session resolve it', async () => {
    const script = [
      write('a.txt', 'theirs\n'),
      { text: 'Written.' },
      { text: 'Resolving', fault: { type: 'stall' as const } },
    ];
    const w = await world(script, { git: true });
    await w.orca(['wait', await spawned(w, 'Write a')]);
    w.put('a.txt', 'ours\n');
    w.git('add', '.');
    w.git('commit', '-m', 'Ours');
    const t = terminal(w, ['attach']);
    await t.shows('m merge');
    t.press('m', 'Tab', 'Enter');
    await t.shows('It conflicts with main in a.txt');
    t.press('Tab', 'Enter');
    await t.shows(/Resolving.*thinking\.streaming/s);
    expect(w.read('a.txt')).toBe('ours\n');
  });

  it('offers the demo when there is no key, plays its sessions and its team and leaves nothing behind', async () => {
    const w = await world([]);
    const TMPDIR = join(w.root, 'tmp');
    mkdirSync(TMPDIR);
    const t = terminal(w, [], { DEEPSEEK_API_KEY: undefined, TMPDIR });
    await t.shows(/export DEEPSEEK_API_KEY.*Run the demo now/s);
    t.press('Enter');
    await t.shows(/scripted demo.*needs approval.*blocked +No progress.*success.*passed/s);
    await t.shows(/Add gift wrap.* success +Gift wrap costs.*passed/);
    t.press('q');
    await t.shows('exit 0, restored');
    expect([w.simulator.requests, readdirSync(TMPDIR)]).toEqual([[], []]);
  });
});
