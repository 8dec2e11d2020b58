// What a user comes to the page to find out, and whether they can.
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DONE, fleet, latch, NEVER } from '../../cli/e2e/background.ts';
import { launchChromium, serve, visit } from '../../cli/e2e/browser.ts';
import { call, lacks, until } from '../../cli/e2e/harness.ts';
import { details, lit, offScreen, rows } from './page.ts';

const TALL = { viewport: { width: 1440, height: 1300 } };

describe.skipIf(lacks('chromium'))('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  test('a session that waits shows its question, keeps the focus as it moves up the list, and fits any window', async () => {
    const asking = latch();
    const calls = ['one', 'two'].map((name) => ({
      name: 'write_file',
      arguments: { path: `${name}.txt`, content: `${name} line\n` },
    }));
    const w = await fleet((prompt, step) =>
      prompt === 'Stay busy' ? { ...DONE, hold: NEVER } : step === 0 ? { calls, hold: asking.opened } : DONE,
    );
    const [id] = await w.spawn(['--no-worktree', '--mode', 'suggest', 'Write two']);
    await w.spawn(['--no-worktree', 'Stay busy']);
    const page = await visit(browser, (await serve(w)).url);
    const list = page.getByRole('listbox', { name: 'Sessions' });
    const focused = () =>
      page.evaluate(`document.getElementById(document.activeElement.getAttribute('aria-activedescendant'))?.innerText`);
    await list.getByRole('option', { selected: true }).getByText('Stay busy').waitFor();
    await list.press('ArrowDown');
    await page.getByRole('heading', { name: 'Write two' }).waitFor();

    asking.open();
    await list.getByRole('option').first().getByText('needs approval').waitFor();
    expect(await focused()).toContain('Write two');
    expect([await list.locator('.dot.asking').count(), await list.locator('.dot.busy').count()]).toEqual([1, 1]);
    expect(await page.title()).toBe('(1) needs approval · Orca inspector');
    await lit(page, 'toolCalling.awaitingUser');
    const question = details(page).getByRole('region', { name: 'Question' });
    await question.getByText('+one line').waitFor();
    expect(await page.locator('.call .pill').allTextContents()).toEqual(['waits for you', 'not started']);

    await page.setViewportSize({ width: 960, height: 700 });
    await question.waitFor();
    expect(await offScreen(page)).toEqual([]);
    await page.setViewportSize({ width: 390, height: 700 });
    for (const [pane, part] of [
      ['Sessions', list],
      ['Machine', page.getByRole('slider')],
      ['Details', question],
    ] as const) {
      await page.getByRole('navigation', { name: 'Panes' }).getByText(pane).click();
      await part.waitFor();
      expect([pane, await offScreen(page)]).toEqual([pane, []]);
    }

    // The chart is too wide to read whole, so it shows the part with the active state.
    await page.getByRole('navigation', { name: 'Panes' }).getByText('Machine').click();
    await until(async () => {
      const box = await page.locator('.state[data-active="true"]').boundingBox();
      return box && box.x >= 0 && box.x + box.width <= 390 && box.height > 20;
    });
    await page.getByRole('navigation', { name: 'Panes' }).getByText('Details').click();

    const command = await question.locator('code').first().innerText();
    await w.ok(command.split(' ').slice(1));
    await question.getByText('+two line').waitFor();
    expect([w.of(id, 'approval.resolved')[0]?.decision, w.read('one.txt')]).toEqual(['once', 'one line\n']);
  });

  test('rows name and mark their calls, a child links both ways, and small numbers can be read', async () => {
    const child = latch();
    const script = [
      call('glob', { pattern: '*.txt' }),
      call('read_file', { file_path: 'a.txt' }),
      call('no_such_tool', {}),
      call('delegate_task', { task: 'Look closer' }),
    ];
    const w = await fleet(
      (prompt, step) =>
        prompt === 'Survey' ? script[step] : step ? { ...DONE, hold: child.opened } : call('glob', { pattern: '*' }),
      { files: { 'a.txt': 'a' } },
    );
    const [id] = await w.spawn(['--no-worktree', '--mode', 'full-auto', 'Survey']);
    const page = await visit(browser, (await serve(w, [id])).url, TALL);
    await details(page).getByRole('link', { name: 'Child at work: Look closer' }).waitFor();
    child.open();
    await details(page).getByText('Outcome: success').waitFor();

    await page.keyboard.press('Home');
    await rows(page, 'glob *.txt').waitFor();
    for (const marked of ['repairedread_file a.txt', 'refusedno_such_tool']) {
      await page.keyboard.press('n');
      await rows(page, marked)
        .and(page.getByRole('option', { selected: true }))
        .waitFor();
    }
    await page.keyboard.press('End');
    await rows(page, 'delegate_task Look closer').click();
    await details(page).getByRole('link', { name: 'Open child' }).waitFor();
    expect(await details(page).innerText()).not.toContain('child.spent');
    expect(await details(page).locator('p.facts').innerText()).toMatch(/\$0\.0*[1-9]\d$/);
    const context = page.getByRole('figure', { name: 'Context' });
    const [plot, area] = [
      await context.locator('svg').boundingBox(),
      await context.locator('path.context').boundingBox(),
    ];
    expect(area!.height).toBeGreaterThan(plot!.height / 2);

    // Past the list, the chart's three buttons and the transport's nine controls, the transitions are one stop.
    await page.getByRole('listbox', { name: 'Sessions' }).focus();
    for (let presses = 0; presses < 14; presses++) await page.keyboard.press('Tab');
    expect(await page.locator('.details :focus').count()).toBe(1);

    await details(page).getByRole('link', { name: 'Open child' }).click();
    await page.getByRole('heading', { name: 'Look closer', level: 1 }).waitFor();
    await page.locator('main').getByRole('link', { name: 'Survey' }).click();
    await details(page).getByRole('link', { name: 'Open child' }).waitFor();

    // Going away and straight back; and the first answer is lost as well.
    await page.route('**/transitions/*', (route) => route.fulfill({ status: 404, body: 'Not now.' }), { times: 1 });
    await page.getByRole('listbox', { name: 'Sessions' }).getByText('Look closer').click();
    await page.getByText('Not now.').waitFor();
    await details(page).getByText('Outcome: success').waitFor();
    await page.goBack();
    await details(page).getByRole('link', { name: 'Open child' }).waitFor();
    await page.goForward();
    await page.goBack();
    await details(page).getByRole('link', { name: 'Open child' }).waitFor();
  });

  test('a cancelled step has its own request and no reply, and times are those really spent', async () => {
    const script = [
      call('glob', { pattern: '*' }),
      { fault: { type: 'http', status: 503, headers: { 'retry-after': '50' } } } as const,
      { ...DONE, hold: NEVER },
      { text: 'The later reply.' },
    ];
    const w = await fleet(() => script.shift());
    const [id] = await w.spawn(['--no-worktree', 'First prompt']);
    await w.reaches(id, 'step.failed');
    await w.ok(['cancel', id]);
    await w.ok(['send', id, 'Second prompt']);
    await until(() => w.simulator.requests.length === 3);
    await w.ok(['cancel', id]);
    await w.ok(['send', id, 'Third prompt']);
    await w.ok(['wait', id]);
    await w.ok(['daemon', 'stop']);
    const aged = w.events(id).map((event) => ({ ...event, timestamp_ms: event.timestamp_ms - 12 * 3_600_000 }));
    w.put(w.journal(id), aged.map((event) => `${JSON.stringify(event)}\n`).join(''));
    const fork = (await w.ok(['fork', id, '--step', '1'])).trim();

    const { url } = await serve(w, [id]);
    const page = await visit(browser, url, TALL);
    await details(page).getByText('The later reply.').first().waitFor();
    await page.keyboard.press('Home');
    await rows(page, 'thinking.backoff').click();
    await details(page)
      .getByText(/waited [\d.]+ m?s of 5\d\.\d s/)
      .waitFor();
    await page.getByRole('button', { name: 'Next step' }).click();
    await lit(page, 'thinking.streaming');
    await details(page).getByText('No reply is recorded.').waitFor();
    expect(await page.locator('.details footer code').innerText()).toBe(`orca fork ${id} --step 1`);
    await page.getByRole('button', { name: 'Request', exact: true }).click();
    const href = await details(page).getByRole('link', { name: 'the exact body' }).getAttribute('href');
    expect(await (await fetch(new URL(href!, url))).text()).toBe(w.simulator.requests[2]?.raw);
    expect(await details(page).innerText()).toContain('Second prompt');
    expect(await details(page).innerText()).not.toMatch(/Third prompt|later reply/);

    await page.locator(`.sessions a[href="#${fork}"]`).click();
    await rows(page, 'FORK').waitFor();
    const times = [page.getByRole('figure', { name: 'Time by state' }), page.locator('.transitions')];
    for (const part of times) expect(await part.innerText()).not.toMatch(/\d h\b/);
  });
});
