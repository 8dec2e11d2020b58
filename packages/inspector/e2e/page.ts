// What the tests that drive the inspector's page share.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import type { Page } from 'playwright-core';
import { onTestFinished } from 'vitest';

export function lit(page: Page, state: string) {
  return page.locator(`.state[data-state="${state}"][data-active="true"]`).waitFor();
}

export function details(page: Page) {
  return page.locator('.details[aria-busy="false"]');
}

/** A page that speaks Stately's protocol through Stately's own receiver, and keeps what it is sent. */
export async function startReceiver() {
  const contents = `
    import { createBrowserReceiver } from '@statelyai/inspect';
    globalThis.received = [];
    createBrowserReceiver().subscribe((event) => received.push(event));`;
  const stdin = { contents, resolveDir: resolve(import.meta.dirname, '../../inspector') };
  const [script] = (await build({ stdin, bundle: true, write: false })).outputFiles;
  const heard: unknown[] = [];
  const server = createServer(({ url, headers }, response) => {
    heard.push(url, headers);
    response.setHeader('content-type', url === '/' ? 'text/html' : 'text/javascript');
    response.end(url === '/' ? '<script src="receiver.js"></script>' : script?.text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, heard };
}

export function showView(page: Page, name: string) {
  return page.getByRole('navigation', { name: 'Views' }).getByText(name).click();
}

export function rows(page: Page, hasText?: string | RegExp) {
  return page.getByRole('listbox', { name: 'Transitions' }).getByRole('option').filter({ hasText });
}

/** The buttons, sliders and lists that are drawn, but not wholly inside the window. */
export function offScreen(page: Page) {
  return page.evaluate<string[]>(`[...document.querySelectorAll('button:not(.rows *), input, [role=listbox]')]
    .filter((each) => {
      const { left, right, width } = each.getBoundingClientRect();
      return width > 0 && (left < 0 || right > innerWidth);
    })
    .map((each) => each.ariaLabel ?? each.textContent)`);
}
