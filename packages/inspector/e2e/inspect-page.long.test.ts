import { appendFileSync } from 'node:fs';
import type { ScriptedReply } from '@orca/probes/simulator';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchChromium, serve, visit } from '../../cli/e2e/browser.ts';
import { call, KEY, lacks, parseEvents, payloads, until, world } from '../../cli/e2e/harness.ts';
import { details, lit, startReceiver } from './page.ts';

const MARKUP = '<img src=x onerror="document.title=1"><b id=planted>';

function gate() {
  let open = (): void => undefined;
  const hold = new Promise<void>((resolve) => (open = resolve));
  return { hold, open };
}

describe.skipIf(lacks('chromium'))('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  test('watches a session think, call tools, compact, finish and block, then replays it', async () => {
    const [thinking, compacting, reporting] = [gate(), gate(), gate()];
    const reasoning = Array.from({ length: 400 }, (_, at) => `Thought ${at}: the quick brown fox jumps again.`).join(
      '\n',
    );
    let step = 0;
    const w = await world(
      ({ body }) => {
        const last = JSON.stringify(body.messages.at(-1));
        if (last.includes('replaced by your summary')) return { text: 'Read some.', hold: compacting.hold };
        if (last.includes('This turn is ending')) return { text: 'Out of steps.', hold: reporting.hold };
        if (++step === 1) return { ...call('write_file', { file_path: 'a.txt', content: 'x' }), hold: thinking.hold };
        return { reasoning, ...call('read_file', { path: 'book.txt', offset: step, limit: 1 }) };
      },
      { files: { 'book.txt': 'a\nb\nc\nd\ne\nf\ng\nh\n' }, config: 'context_window = 32000', appendOnly: false },
    );
    const page = await visit(browser, (await serve(w)).url, { permissions: ['clipboard-read', 'clipboard-write'] });
    await page.getByText('No sessions yet').waitFor();

    const id = (
      await w.orca(['spawn', '--no-worktree', '--mode', 'suggest', '--max-steps', '7', 'Read the book'])
    ).stdout.trim();
    await lit(page, 'thinking.streaming');
    await page.getByRole('listbox', { name: 'Sessions' }).getByText('Read the book').waitFor();
    thinking.open();
    await lit(page, 'toolCalling.awaitingUser');
    await w.orca(['approve', id]);
    await lit(page, 'compacting');
    await page
      .locator('.transitions [aria-selected="true"]', { hasText: /contextHigh tokens [\d,]+ · threshold 15,200/ })
      .waitFor();
    compacting.open();
    await lit(page, 'finishing.reporting');
    reporting.open();
    await lit(page, 'blocked');
    await details(page).getByText('Outcome: budget_exhausted').waitFor();

    await page.reload();
    await lit(page, 'blocked');
    const taken = payloads(parseEvents(w.read(w.journal(id))), 'state.changed');
    for (const [at, { from, to }] of taken.entries()) {
      await page.keyboard.press(at ? 'ArrowRight' : 'Home');
      await page
        .locator(`.state[data-state="${to}"][data-active="true"] ~ [data-from="${from}"][data-to="${to}"]`)
        .waitFor({ state: 'attached' });
    }

    await page.getByRole('slider').fill(String(taken.findIndex(({ to }) => to === 'compacting')));
    await lit(page, 'compacting');
    expect(await page.locator('[data-verdict="taken"]').textContent()).toBe('contextHigh → compacting');
    expect(await page.locator('[data-verdict="failed"]').allTextContents()).toContain('budgetSpent');
    expect(await page.getByRole('figure', { name: 'Context' }).textContent()).toContain('15.2k threshold');

    await page.keyboard.press('Home');
    await page
      .getByRole('button', { name: /hasCalls/ })
      .first()
      .click();
    await lit(page, 'toolCalling.authorizing');
    await details(page).getByText('After repair: key-alias').waitFor();
    const shown = await page.locator('.call pre').allTextContents();
    expect(shown.slice(0, 3)).toEqual([
      '{"file_path":"a.txt","content":"x"}',
      '{"path":"a.txt","content":"x"}',
      expect.stringContaining('a.txt'),
    ]);
    await page.getByRole('button', { name: 'Request', exact: true }).click();
    await details(page).locator('details[open]', { hasText: 'Read the book' }).waitFor();

    await page.getByRole('button', { name: 'Copy' }).click();
    await page.getByRole('button', { name: 'Copied' }).waitFor();
    expect(await page.evaluate('navigator.clipboard.readText()')).toBe(`orca fork ${id} --step 1`);
    await page.getByRole('button', { name: 'Play' }).click();
    await page.getByRole('heading', { name: /^Step (?!1$)/ }).waitFor();
  });

  test('lists a child under its parent, keeps markup as text, pans and zooms, and says what went wrong', async () => {
    const script: ScriptedReply[] = [
      call('delegate_task', { task: 'A child task' }),
      { text: 'Child done.' },
      { reasoning: MARKUP, text: MARKUP, ...call('read_file', { path: 'page.html' }) },
      { text: MARKUP },
    ];
    const w = await world(script, { files: { 'page.html': MARKUP }, appendOnly: false });
    const { id } = await w.exec(['--mode', 'full-auto', MARKUP]);
    const server = await serve(w, [id.slice(0, 6)]);
    const page = await visit(browser, server.url);
    await details(page).getByText('Outcome: success').waitFor();
    expect(await page.locator('.sessions a').allTextContents()).toEqual([
      expect.stringContaining(MARKUP),
      expect.stringContaining('A child task'),
    ]);
    await page.locator('.sessions [data-depth="1"]', { hasText: 'A child task' }).waitFor();

    for (const _ of [1, 2]) await page.getByRole('button', { name: 'Previous step' }).click();
    await details(page).locator('.call pre', { hasText: MARKUP }).waitFor();
    await page.getByRole('button', { name: 'Request', exact: true }).click();
    await details(page).locator('summary', { hasText: MARKUP }).waitFor();
    expect([await page.locator('#planted, img[src=x]').count(), await page.title()]).toEqual([0, 'Orca inspector']);

    const idle = async () => (await page.locator('[data-state="idle"]').boundingBox())!;
    const fitted = await idle();
    await page.mouse.move(600, 200);
    await page.mouse.down();
    await page.mouse.move(650, 200);
    await page.mouse.up();
    await until(async () => Math.round((await idle()).x - fitted.x) === 50);
    await page.mouse.wheel(0, -300);
    await until(async () => (await idle()).width > fitted.width * 1.2);
    await page.getByRole('button', { name: 'Fit' }).click();
    await until(async () => Math.abs((await idle()).x - fitted.x) < 1);
    await page.locator('[data-state="thinking.backoff"]').click();
    await page.getByRole('list', { name: 'Guards' }).getByText('after', { exact: true }).hover();

    appendFileSync(w.journal(id), 'not a record\n');
    await page.getByRole('alert').getByText('is damaged at line').waitFor();
    await page.getByText('A child task').first().click();
    await details(page).getByText('Child done.').first().waitFor();
    await page.evaluate('location.hash = "#0123456789"');
    await page.getByRole('alert').getByText('There is no session 0123456789').waitFor();
    server.child.kill('SIGTERM');
    await page.getByRole('alert').getByText('The inspector has stopped').waitFor();
  });

  test("the link to Stately's inspector loads nothing of theirs until it is asked for", async () => {
    const receiver = await startReceiver();
    const { url } = await serve(await world([]), [], { env: { ORCA_STATELY_URL: receiver.url } });
    const page = await visit(browser, url);
    await page.getByRole('link', { name: "Stately's inspector" }).click();
    await page.getByText('orca inspect --stately').waitFor();
    expect([page.frames().length, receiver.heard]).toEqual([1, []]);
  });

  test("--stately sends the machine and live transitions in Stately's protocol, and no text", async () => {
    const thinking = gate();
    const w = await world([{ ...call('read_file', { path: 'SECRET.txt' }), hold: thinking.hold }, { text: 'SECRET' }], {
      files: { 'SECRET.txt': 'SECRET' },
    });
    const receiver = await startReceiver();
    const { url, output } = await serve(w, ['--stately'], { env: { ORCA_STATELY_URL: receiver.url } });
    const run = w.exec(['A SECRET prompt']);
    await until(() => w.simulator.requests.length);
    const page = await visit(browser, url);
    await page.getByText(`hosted by ${new URL(receiver.url).host}`).waitFor();
    type Received = { type: string; sessionId: string; definition: string; snapshot: { value: unknown } };
    const frame = await until(() => page.frame({ url: receiver.url }));
    const received = () => frame.evaluate<Received[]>('globalThis.received ?? []');
    await until(async () => (await received()).length);
    thinking.open();
    const { id, of } = await run;
    await until(async () => (await received()).at(-1)?.snapshot?.value === 'idle');

    const [actor, ...rest] = await received();
    expect(actor).toMatchObject({ type: '@xstate.actor', sessionId: id, _version: expect.any(String) });
    expect(JSON.parse(actor!.definition)).toMatchObject({
      id: 'session',
      states: { thinking: { initial: 'streaming' } },
    });
    const snapshots = rest.filter(({ type }) => type === '@xstate.snapshot').map(({ snapshot }) => snapshot);
    const dotted = (value: unknown) =>
      typeof value === 'string'
        ? value
        : Object.entries(value as object)
            .flat()
            .join('.');
    const states = of('state.changed').map(({ to }) => to);
    expect(snapshots.map(({ value }) => dotted(value))).toEqual(states.slice(states.indexOf('thinking.streaming')));
    expect(snapshots.at(-1)).toMatchObject({ context: { turns: 1, steps: 2, calls: 1 } });
    expect(rest).toContainEqual(
      expect.objectContaining({ type: '@xstate.event', event: { type: 'xstate.done.actor.think', guard: 'hasCalls' } }),
    );
    const token = new URL(url).pathname.split('/')[1]!;
    for (const secret of ['SECRET', KEY, token, w.root])
      expect(JSON.stringify([actor, rest, receiver.heard])).not.toContain(secret);
    expect(output.stderr).toContain('never prompts, file contents or keys');
  });
});
