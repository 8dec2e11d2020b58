import { expect, onTestFinished, test } from 'vitest';
import { launchChromium, serve, visit } from '../../cli/e2e/browser.ts';
import { lacks } from '../../cli/e2e/harness.ts';
import { calendarTeam, MARKUP, WORD } from '../../cli/e2e/teams-on-screen.ts';
import { details, lit, offScreen, rows, showView } from './page.ts';

test.skipIf(lacks('chromium'))("a team's messages are drawn live, in step with each member's chart", async () => {
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const { w, id } = await calendarTeam();
  const page = await visit(browser, (await serve(w, [id])).url);
  const row = (name: string) => page.getByRole('listbox', { name: 'Messages' }).getByRole('button', { name });
  const member = (name: string) => page.locator(`[data-member="${name}"]`);
  await row(`message, parser to painter: Wait for me ${MARKUP}`).waitFor();
  await member('parser').getByText('awaitingUser').waitFor();
  await details(page).getByRole('region', { name: 'Question' }).getByText('Which format?').waitFor();

  await w.ok(['send', id, WORD]);
  await w.ok(['wait', id]);
  await row('message, painter to lead: The month is drawn').waitFor();
  await member('lead').getByText('idle').waitFor();

  // Choosing a message rewinds every member, and the board, to when it was sent.
  await row('parser to painter: Dates are ready').click();
  await details(page).getByRole('heading', { name: 'parser → painter' }).waitFor();
  await page.locator('[data-member="parser"][data-shown="true"]').waitFor();
  await lit(page, 'toolCalling.running');
  const board = details(page).getByRole('list', { name: 'Board' }).locator('small');
  expect(await board.allTextContents()).toEqual(['task-1 · completed · parser', 'task-2 · ready']);
  expect(await row('The month is drawn').getAttribute('data-ahead')).toBe('true');

  await page.waitForURL(/team/);
  await page.reload();
  await details(page).getByRole('link', { name: 'Open painter at this point' }).click();
  await page.getByRole('heading', { name: 'Draws months' }).waitFor();
  await page.locator('.heading').getByRole('link').click();
  await details(page).getByRole('heading', { name: 'parser → painter' }).waitFor();

  await member('painter').click();
  await page.keyboard.press('Home');
  await page.locator('[data-member="painter"][data-shown="true"]').waitFor();
  expect(await page.locator('.state[data-active="true"]').count()).toBe(0);

  await showView(page, 'Lead');
  await rows(page).first().waitFor();
  await showView(page, 'Team');
  await page.setViewportSize({ width: 390, height: 700 });
  await row('The month is drawn').waitFor();
  expect(await offScreen(page)).toEqual([]);
});
