import { readFileSync } from 'node:fs';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DONE, fleet, latch, NEVER } from '../../cli/e2e/background.ts';
import { launchChromium, serve, visit } from '../../cli/e2e/browser.ts';
import { KEY, lacks, parseEvents, until, write } from '../../cli/e2e/harness.ts';
import type { BatchEvent } from '@orca/protocol';
import { details, lit as litState, rows, offScreen, showView, startReceiver } from './page.ts';

const BACKLOG =
  '# SECRET work\n\n## secret-one\nWrite SECRET one.\n\n## secret-two\nafter: secret-one\n\nWrite SECRET two.\n';

describe.skipIf(lacks('chromium'))('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  test('a batch is drawn live and replayed on its four machines, through a crash, here and for Stately', async () => {
    const second = latch();
    const w = await fleet(
      (prompt, step) => {
        const name = prompt.includes('SECRET two') ? 'two' : 'one';
        return step ? DONE : { ...write(`${name}.txt`, 'SECRET'), hold: name === 'two' ? second.opened : undefined };
      },
      { git: true, files: { 'backlog.md': BACKLOG } },
    );
    const id = (await w.ok(['batch', 'backlog.md', '--mode', 'full-auto', '--verifier', 'true'])).trim();
    const receiver = await startReceiver();
    const { url } = await serve(w, [id.slice(0, 7), '--stately'], { env: { ORCA_STATELY_URL: receiver.url } });
    const page = await visit(browser, url.replace(/stately$/, `#${id}`));
    const lit = (machine: string, state: string) =>
      page.locator(`[data-machine="${machine}"] [data-state="${state}"][data-active="true"]`).waitFor();
    const task = (name: string, state: string) => page.locator(`[data-task="${name}"]`).getByText(state).waitFor();
    await task('secret-one', 'landed');
    await task('secret-two', 'running');
    await until(() => w.simulator.requests.length === 3);
    expect(await page.locator('.task-graph .arrow').count()).toBe(1);

    const bridge = await visit(browser, url);
    const frame = await until(() => bridge.frame({ url: receiver.url }));
    type Received = {
      type: string;
      sessionId: string;
      parentId?: string;
      sourceId?: string;
      event?: { type: string };
      definition: string;
      snapshot?: { value: unknown };
    };
    const received = () => frame.evaluate<Received[]>('globalThis.received ?? []');
    const statesOf = async (actor: string) =>
      (await received()).flatMap(({ type, sessionId, snapshot }) =>
        type === '@xstate.snapshot' && sessionId === actor ? [snapshot?.value] : [],
      );
    await until(async () => (await statesOf(id)).length);

    await w.kill();
    await task('secret-two', 'waiting');
    await showView(page, 'Machines');
    await lit('batch', 'holding');
    second.open();
    await w.ok(['resume', id]);
    await lit('batch', 'finished');
    await w.ok(['wait', id]);

    const journal = parseEvents(w.read(`${w.home}/runtime/batches/${id}/journal.jsonl`)) as unknown as BatchEvent[];
    const taken = journal.flatMap(({ type, payload }) => (type === 'state.changed' ? [payload] : []));
    await page.getByText(`${taken.length} / ${taken.length}`).waitFor();
    for (const [at, { machine, from, to }] of taken.entries()) {
      await page.keyboard.press(at ? 'ArrowRight' : 'Home');
      await page
        .locator(`[data-machine="${machine}"] [data-from="${from}"][data-to="${to}"]`)
        .waitFor({ state: 'attached' });
    }
    await page.getByRole('slider').fill(String(taken.findIndex(({ to }) => to === 'landing')));
    await details(page).getByText('trial 1 passed `true`').waitFor();
    expect(await page.locator('[data-verdict="taken"]').textContent()).toBe('passed → landing');
    await showView(page, 'Graph');
    await task('secret-one', 'queued');
    await page.keyboard.press('End');

    await page.locator('[data-task="secret-two"]').click();
    await details(page).getByRole('link', { name: 'Open its session' }).click();
    await page.locator('[data-machine="session"]').waitFor();
    await page.locator('main').getByRole('link', { name: 'SECRET work' }).click();
    await task('secret-two', 'landed');
    await page.setViewportSize({ width: 390, height: 700 });
    expect(await offScreen(page)).toEqual([]);

    await until(async () => (await statesOf(id)).at(-1) === 'finished');
    expect(await statesOf(`${id}-task-2`)).toEqual([
      { running: 'working' },
      'waiting',
      { running: 'starting' },
      { running: 'working' },
      { running: 'collecting' },
      'queued',
      { landed: 'unfreed' },
      { landed: 'freeing' },
      { landed: 'freed' },
    ]);
    expect(await statesOf(`${id}-queue`)).toContain('verifying');
    const actors = (await received()).filter(({ type }) => type === '@xstate.actor');
    expect(actors.map(({ definition, parentId }) => `${JSON.parse(definition).id} of ${parentId}`).sort()).toEqual([
      'batch of undefined',
      `queue of ${id}`,
      'session of undefined',
      'session of undefined',
      `task of ${id}`,
      `task of ${id}`,
      `trial of ${id}-queue`,
    ]);
    const sent = (await received()).map(({ sourceId, event, sessionId }) => `${sourceId} ${event?.type} ${sessionId}`);
    const session = JSON.parse(await w.ok(['ps', id, '--json'])).tasks[1].session_id;
    expect(sent).toEqual(
      expect.arrayContaining([
        `${id} START ${id}-task-2`,
        `${id} resume ${session}`,
        `${id}-trial-2 TRIAL_ENDED ${id}-queue`,
        `${id}-queue LANDED ${id}-task-2`,
      ]),
    );
    const all = JSON.stringify([await received(), receiver.heard]);
    for (const secret of ['SECRET', 'secret-', KEY, w.root]) expect(all).not.toContain(secret);
  });

  test('a batch whose journal has flat task states, from before they were nested, is replayed whole', async () => {
    const w = await fleet(() => DONE);
    const stored = readFileSync(new URL('../../cli/e2e/fixtures/batch-v1.jsonl', import.meta.url), 'utf8');
    w.put(`${w.home}/runtime/batches/0123456789/journal.jsonl`, stored);
    const page = await visit(browser, (await serve(w, ['0123456789'])).url);
    const journal = parseEvents(stored) as unknown as BatchEvent[];
    const taken = journal.flatMap(({ type, payload }) => (type === 'state.changed' ? [payload] : []));
    await showView(page, 'Machines');
    await rows(page).first().waitFor();
    expect(taken.map(({ to }) => to)).toContain('running');
    for (const [at, { machine, from, to }] of taken.entries()) {
      await page.keyboard.press(at ? 'ArrowRight' : 'Home');
      await page
        .locator(`[data-machine="${machine}"] [data-from="${from}"][data-to="${to}"]`)
        .waitFor({ state: 'attached' });
      expect(await page.locator('.guards').textContent()).toContain(`→ ${to}`);
    }
  });

  test('a race is listed above its attempts, and shows who won and whom it stopped, here and for Stately', async () => {
    const start = latch();
    let asked = 0;
    const w = await fleet(
      (_, step) => (step ? DONE : { ...write('a', 'SECRET'), hold: asked++ ? NEVER : start.opened }),
      { git: true },
    );
    const ids = await w.spawn(['SECRET', '--attempts', '2', '--verifier', 'test -e a', '--mode', 'full-auto']);
    await until(() => asked === 2);
    const receiver = await startReceiver();
    const { url } = await serve(w, ['--stately'], { env: { ORCA_STATELY_URL: receiver.url } });
    const bridge = await visit(browser, url);
    const frame = await until(() => bridge.frame({ url: receiver.url }));
    type Received = { type: string; sessionId: string; sourceId?: string; event?: { type: string } };
    const received = () => frame.evaluate<Received[]>('globalThis.received ?? []');
    await until(async () => (await received()).filter(({ type }) => type === '@xstate.actor').length === 3);

    const page = await visit(browser, url.replace(/stately$/, `#${ids[0]}`));
    await page.locator('main').getByRole('link', { name: 'SECRET' }).click();
    await litState(page, 'racing');
    const race = /#([\da-f]+)/.exec(page.url())?.[1];
    start.open();
    await litState(page, 'won');
    await page.locator('main').getByText('race · won').waitFor();
    const winner = (await w.ps()).find(({ status }) => status === 'success')?.id;
    const loser = ids.find((id) => id !== winner);
    await details(page).getByText(`Attempt ${loser} was stopped`).waitFor();
    await rows(page, 'ATTEMPT_PASSED').click();
    await details(page).getByText(`Received attempt_passed from ${winner}`).waitFor();

    const sent = async () => (await received()).map((each) => `${each.sourceId} ${each.event?.type} ${each.sessionId}`);
    await expect
      .poll(sent)
      .toEqual(expect.arrayContaining([`${winner} ATTEMPT_PASSED ${race}`, `${race} cancel ${loser}`]));
    expect(JSON.stringify(await received())).not.toContain('SECRET');
  });
});
