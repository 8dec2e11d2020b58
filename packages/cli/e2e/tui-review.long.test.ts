import { describe, expect, it } from 'vitest';
import { DONE } from './background.ts';
import { batches } from './batches.ts';
import { lacks, write } from './harness.ts';
import { terminal } from './tmux.ts';

describe.skipIf(lacks('tmux') || lacks('git'))('reviewing a batch in tmux', () => {
  it('goes task by task: approves, sends back with comments, and drops, landed or not', async () => {
    const w = await batches(
      {
        keep: [write('keep.lock', 'kept\n'), { text: 'I chose the name myself.' }],
        mend: [write('mend.txt', 'teh\n'), DONE, write('mend.txt', 'the\n')],
        refuse: [write('refuse.lock', 'no\n')],
      },
      { config: 'protected = ["*.lock"]' },
    );
    const id = await w.batch(['mend', 'regret', 'keep', 'refuse']);
    await w.orca(['wait', id]);
    const t = terminal(w, ['attach', id]);
    await t.shows('v review');
    t.press('v');
    // Held tasks come first, with the evidence on the same rows as the diff.
    await t.shows(/Task 1\/4 {2}keep.*▌ \? keep +held +│ keep.lock.*\+ kept.*caution: .*keep.lock.*chose the name/s);
    t.press('a');
    await t.shows('Let "keep" land?');
    t.press('Tab', 'Enter');
    await t.shows(/Task 2\/4 {2}refuse.*\+ no/s);
    t.press('x', 'Tab', 'Enter');
    await t.shows(/Task 3\/4 {2}mend.*\+ teh/s);

    t.press('End', 'c');
    await t.enter('A typo', '┃ A typo');
    t.press('C');
    await t.enter('Read it over', '2 comments to send');
    t.press('n');
    await t.shows(/Task 4\/4 {2}regret · /);
    await t.hides('comments to send');
    t.press('p');
    await t.shows(/2 comments to send.*┃ A typo/s);
    t.press('Enter', 'Tab', 'Enter');
    await t.shows(/Task 4\/4 {2}regret.*\+ regret/s);
    t.press('x');
    await t.shows('Take "regret" off the branch?');
    t.press('Tab', 'Enter');
    await t.shows(/keep +approved.*refuse +dropped.*✓ mend .*regret +dropped/s);
    expect(w.sent()).toContain('Read it over\n\nmend.txt:1\n> teh\nA typo');

    t.resize(60, 20);
    t.press('p');
    await t.shows(/Task 3\/4 {2}mend.*landed.*┄┄.*file 1\/2/s);
    t.press('Right');
    await t.shows('1 + the');
    await w.ok(['wait', id]);
    t.press('m', 'Tab', 'Enter');
    await t.shows('Merged into main');
    expect([w.read('keep.lock'), w.read('mend.txt')]).toEqual(['kept\n', 'the\n']);
    expect([w.exists('refuse.lock'), w.exists('regret.txt')]).toEqual([false, false]);
  });
});
