import { expect, it } from 'vitest';
import { playTeam, teamCalls } from '../src/demo/team.ts';
import { fleet, latch } from './background.ts';
import { call, lacks, write } from './harness.ts';
import { calendarTeam, MARKUP, WORD } from './teams-on-screen.ts';
import { terminal } from './tmux.ts';

it.skipIf(lacks('tmux'))("shows a team's members, board and messages, and talks to any member", async () => {
  const { w, id } = await calendarTeam();
  const t = terminal(w, ['attach', id]);
  await t.shows(/Team +ctrl\+t.*lead.*parser +needs answer.*painter.*Board 0\/2.*Parse dates.*Draw the month/s);
  await t.shows(/parser asks.*┃ Which format\?/s);
  await t.hides('waiting for you');
  t.press('C-t');
  await t.shows(/Members.*Board.*task-1 +in progress +parser.*task-2 +after task-1.*Messages.*parser → painter/s);
  expect(t.screen()).toContain(MARKUP);

  t.press('Down', 'Down', 'Enter');
  await t.shows(/You paint\..*Wait for me/s);
  await t.enter('Weeks start on Monday', '▌ Weeks start on Monday');
  await expect.poll(() => w.sent(), { timeout: 30_000 }).toContain('Weeks start on Monday');
  t.press('C-t', 'Up', 'Enter');
  await t.shows(/You parse\..*Which format\?/s);
  await t.enter(WORD, 'dates.txt');

  t.press('C-t');
  await t.shows(/2 of 2 tasks done.*you → painter +Weeks start on Monday.*painter → lead +The month is drawn/s);
  t.press('Up', 'Enter');
  await t.shows('The calendar is built.');
  await w.ok(['wait', id]);
  t.press('C-s');
  await t.shows('2 teammates');
});

it.skipIf(lacks('tmux'))(
  "shows a teammate's whole request on its lead's screen, under all that the lead does",
  async () => {
    const asked = latch();
    const script = {
      'Lead the work': [
        { calls: [teamCalls.spawn('scribe', 'Writes', 'You write.')] },
        { ...call('glob', { pattern: 'meanwhile-*' }), hold: asked.opened },
        { after: ['Written.'], text: 'It is written.' },
      ],
      'You write.': [write('note.txt', 'the exact words\n'), { text: 'Written.' }],
    };
    const w = await fleet((_prompt, _step, request) => playTeam(script, request), { git: true });
    const [id] = await w.spawn(['Lead the work', '--team', '--mode', 'suggest']);
    const t = terminal(w, ['attach', id]);
    await t.shows(/scribe asks.*\+ the exact words/s);
    asked.open();
    await t.shows(/meanwhile-\*.*scribe asks.*\+ the exact words/s);
    t.press('Tab', 'Enter');
    await t.shows(/You approved write_file for scribe\..*It is written\./s);
    expect(await w.ok(['diff', id])).toContain('+the exact words');
  },
);
