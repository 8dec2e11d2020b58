// Reading a batch: its graph, its table, its timeline, and the list of sessions beside it.
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DONE, fleet, latch, NEVER } from '../../cli/e2e/background.ts';
import { batches } from '../../cli/e2e/batches.ts';
import { launchChromium, serve, visit } from '../../cli/e2e/browser.ts';
import { lacks, until, write } from '../../cli/e2e/harness.ts';
import { ALIKE, CHINESE, mixedBatch } from './mixed-batch.ts';
import { details, offScreen, rows, showView } from './page.ts';

const POLL = { timeout: 30_000 };

/** The tasks whose box has an arrow running through it, or text running out of it. */
function spoiltBoxes(page: Page) {
  return page.evaluate<string[]>(`[...document.querySelectorAll('.task')].filter((task) => {
    const box = task.querySelector('rect').getBoundingClientRect();
    const crosses = (path) => Array.from({ length: 200 }, (_, at) => path.getPointAtLength(at * path.getTotalLength() / 200))
      .map((point) => point.matrixTransform(path.getScreenCTM()))
      .some(({ x, y }) => x > box.left + 2 && x < box.right - 2 && y > box.top + 2 && y < box.bottom - 2);
    return [...document.querySelectorAll('.task-graph .arrow')].some(crosses) ||
      [...task.querySelectorAll('text')].some((text) => text.getBoundingClientRect().right > box.right);
  }).map((task) => task.dataset.task)`);
}

function isCut(element: Locator) {
  return element.evaluate(({ scrollWidth, clientWidth }) => scrollWidth > clientWidth);
}

const taskOf = (page: Page, name: string) => page.locator(`[data-task="${name}"]`);
const sessionList = (page: Page) => page.getByRole('listbox', { name: 'Sessions' });

describe.skipIf(lacks('chromium'))('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  test('a batch says what needs the user, draws only real dependencies, and keeps the place', async () => {
    const { w, id } = await mixedBatch();
    const server = await serve(w, [id]);
    const page = await visit(browser, server.url);
    const heading = page.locator('.heading');
    const list = sessionList(page);
    await taskOf(page, 'asks').getByText('asking').waitFor();
    await heading.getByText('batch · needs you').waitFor();
    await list
      .getByRole('option')
      .filter({ hasText: /^heldheld/ })
      .waitFor();
    expect(await list.innerText()).not.toContain('success');

    expect(await spoiltBoxes(page)).toEqual([]);
    const labels = await Promise.all([...CHINESE, ...ALIKE].map((name) => taskOf(page, name).textContent()));
    expect(new Set(labels).size).toBe(4);

    // Choosing a task says why it stands as it does, and does not rewind the replay.
    await page.getByRole('button', { name: 'Fit' }).click();
    for (const [name, why] of [
      ['fails', 'The verifier still fails'],
      ['held', `orca approve ${id}`],
      ['top', 'waiting'],
    ] as const) {
      await taskOf(page, name).click();
      await details(page).getByText(why).first().waitFor();
      expect(await page.locator('.follow').getAttribute('aria-pressed')).toBe('true');
    }
    await taskOf(page, 'base').focus();
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await details(page).getByText('Which currency?').first().waitFor();

    await showView(page, 'Tasks');
    await details(page).getByRole('link', { name: 'Open its session' }).click();
    await heading.getByText(/^[\da-f]+ · \$[\d.]+ · deepseek-/).waitFor();
    expect([await isCut(heading.locator('.facts')), await isCut(heading.locator('.pill'))]).toEqual([false, false]);
    expect(await isCut(list.getByRole('option', { selected: true }).locator('small').first())).toBe(false);
    await heading.getByRole('link').click();
    await page.getByRole('option', { selected: true }).locator('[data-task="asks"]').waitFor();

    await taskOf(page, 'base').click();
    await details(page).getByRole('link', { name: 'Open its session' }).click();
    await details(page).getByText('Its workspace was freed').waitFor();
    expect((await page.locator('.notice').allInnerTexts()).join()).not.toContain('{"');
    await heading.getByRole('link').click();

    await showView(page, 'Machines');
    await page.getByRole('slider').fill('0');
    const chosen = page.getByRole('listbox', { name: 'Transitions' }).getByRole('option', { selected: true });
    await page.getByRole('button', { name: 'Next point of interest' }).click();
    await chosen.locator('[data-notable="true"]').waitFor();
    const first = await chosen.getAttribute('id');
    await page.getByRole('slider').fill('0');
    await page.evaluate(`dispatchEvent(new KeyboardEvent('keydown', { key: 'N', shiftKey: false }))`);
    await rows(page)
      .and(page.locator(`#${first}[aria-selected="true"]`))
      .waitFor();

    await page.setViewportSize({ width: 390, height: 700 });
    await page.locator('[data-tab="Machine"]').click();
    for (const view of ['Tasks', 'Graph', 'Timeline', 'Machines']) {
      await showView(page, view);
      expect([view, await offScreen(page)]).toEqual([view, []]);
    }
  });

  test('trials that run side by side each have their own bar, number and verdict', async () => {
    const late = latch();
    const w = await batches(
      { late: [{ ...write('late.txt', 'late'), hold: late.opened }] },
      { config: 'max_parallel_verifiers = 4' },
    );
    // Only a trial has the files of both `one` and `two`, so only trials wait at the gate.
    const gate = `[ ! -e one.txt -o ! -e two.txt ] || until [ -e ${w.root}/open ]; do touch ${w.root}/shut; sleep 0.1; done`;
    const id = await w.batch(['one', 'two', 'late'], ['--verifier', gate]);
    const page = await visit(browser, `${(await serve(w, [id])).url}?view=timeline`);
    await until(() => w.exists('../shut'));
    late.open();
    await page.getByRole('button', { name: /^Trial \d of late: judging/ }).waitFor();
    expect(await page.locator('div.lane').count()).toBeGreaterThan(1);
    await showView(page, 'Machines');
    await page
      .locator('[data-machine="trial"]')
      .getByText(/^Trials \d/)
      .waitFor();
    w.put('../open', '');
    await showView(page, 'Timeline');
    await page.getByRole('button', { name: /^Trial \d of late: passed/ }).click();
    await details(page)
      .getByRole('heading', { name: /^trial \d: ?passed/ })
      .waitFor();
    await details(page)
      .getByText(/trial \d tries late/)
      .waitFor();
  });

  test('a follow-up and a revert are shown as parts of their task, and a task that is out as dropped', async () => {
    const w = await batches(
      { mend: [write('mend.txt', 'teh'), DONE, write('mend.txt', 'the')], refuse: [write('refuse.lock', 'no')] },
      { config: 'protected = ["*.lock"]' },
    );
    const id = await w.batch(['mend', 'regret', 'refuse']);
    await w.orca(['wait', id]);
    const page = await visit(browser, (await serve(w, [id])).url);
    await w.ok(['cancel', `${id}/refuse`]);
    await w.ok(['send', `${id}/mend`, 'Spell it right']);
    await w.ok(['undo', `${id}/regret`]);
    await w.ok(['wait', id]);
    await page.getByRole('button', { name: '2 dropped' }).waitFor();
    await page.getByRole('button', { name: '1 landed' }).waitFor();
    expect(await page.locator('[data-task]').count()).toBe(3);

    await showView(page, 'Timeline');
    await taskOf(page, 'mend').click();
    await details(page).getByText('mend+1, landed').waitFor();
    expect(await taskOf(page, 'mend').locator('[data-tone="running"]').count()).toBe(2);
    await page.getByRole('button', { name: 'Unfold' }).click();
    expect(await sessionList(page).getByRole('option').filter({ hasText: 'refuse' }).innerText()).toContain('dropped');

    await showView(page, 'Graph');
    await details(page).getByRole('button', { name: '+1 running.working' }).first().click();
    await taskOf(page, 'mend').and(page.locator('[data-active="true"]')).getByText('running').waitFor();
    await page.keyboard.press('End');
    await page.keyboard.press('ArrowLeft');
    await taskOf(page, 'regret').getByText('dropped').waitFor();
  });

  test('200 tasks open on a table that sorts and filters, and a graph that can be read', async () => {
    const w = await batches({ first: [{ ...DONE, hold: NEVER }] });
    const later = Array.from({ length: 198 }, (_, at) => `job-${at} after ${at < 9 ? 'first' : `job-${at % 9}`}`);
    const id = await w.batch([...later, 'quick', 'first']);
    const page = await visit(browser, (await serve(w, [id])).url);
    const names = () =>
      page.locator('.task-table [data-task]').evaluateAll((all) => all.map((row) => row.dataset.task));
    await page.getByRole('button', { name: '1 landed' }).waitFor();
    expect((await names())[0]).toBe('first');
    await page.getByRole('searchbox', { name: 'Filter tasks' }).fill('job-19');
    await page.getByRole('button', { name: 'Sort by task' }).click();
    await page.getByRole('button', { name: 'Sort by task' }).click();
    await expect.poll(names, POLL).toEqual([197, 196, 195, 194, 193, 192, 191, 190, 19].map((at) => `job-${at}`));
    await page.getByRole('searchbox', { name: 'Filter tasks' }).fill('');
    await page.getByRole('button', { name: '1 landed' }).click();
    await expect.poll(names, POLL).toEqual(['quick']);

    await showView(page, 'Timeline');
    await taskOf(page, 'quick').locator('[data-tone="running"]').waitFor();
    await page.getByRole('button', { name: /^Trial .*quick: passed/ }).waitFor();

    await showView(page, 'Graph');
    const height = async () => (await taskOf(page, 'quick').locator('text').first().boundingBox())?.height ?? 0;
    await expect.poll(height, POLL).toBeGreaterThan(10);
    expect(await offScreen(page)).toEqual([]);
    await page.getByRole('button', { name: 'Fit' }).click();
    await expect.poll(height, POLL).toBeLessThan(10);
  });

  test('the list folds a batch, filters, keeps what is at work in view, and says when the server is gone', async () => {
    const w = await batches({ busy: [{ ...DONE, hold: NEVER }] });
    const id = await w.batch(['one', 'two', 'three', 'four']);
    await w.ok(['wait', id]);
    const server = await serve(w, [id]);
    const page = await visit(browser, server.url, { viewport: { width: 1280, height: 480 } });
    const list = sessionList(page);
    const titles = () => list.locator('.title').allTextContents();
    await list.getByRole('button', { name: 'Unfold 4 sessions' }).waitFor();
    expect(await titles()).toHaveLength(1);
    await page.getByRole('searchbox', { name: 'Filter sessions' }).fill('THREE');
    await expect.poll(async () => (await titles()).slice(1), POLL).toEqual(['three']);
    await page.getByRole('searchbox', { name: 'Filter sessions' }).fill('');
    await list.getByRole('button', { name: 'Unfold 4 sessions' }).click();
    await expect.poll(titles, POLL).toHaveLength(5);

    await w.spawn(['Do busy.']);
    await list.locator('.pinned').getByText('Do busy.').waitFor();
    await list.locator('.busy').waitFor();
    await page.setViewportSize({ width: 390, height: 700 });
    server.child.kill();
    for (const pane of ['Details', 'Machine', 'Sessions']) {
      await page.getByRole('navigation', { name: 'Panes' }).getByText(pane).click();
      await page.getByRole('alert').getByText('The inspector has stopped').waitFor();
    }
    expect(await list.locator('.busy').count()).toBe(0);
  });

  test('each of two calls that delegate names its own child', async () => {
    const tasks = ['Look at the cart', 'Look at the cart again'];
    const calls = tasks.map((task) => ({ name: 'delegate_task', arguments: { task } }));
    const w = await fleet((prompt) => (prompt === 'Survey' ? { calls } : { ...DONE, hold: NEVER }));
    const [id] = await w.spawn(['--no-worktree', 'Survey']);
    await until(() => w.simulator.requests.length === 3);
    const page = await visit(browser, (await serve(w, [id])).url);
    const links = () =>
      page
        .locator('.call')
        .evaluateAll((cards) => cards.map((card) => [...card.querySelectorAll('a')].map((link) => link.textContent)));
    await expect.poll(links, POLL).toEqual(tasks.map((task) => [`Child at work: ${task}`]));
  });
});
