import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Client, exportRequest } from '@orca/fleet/client';
import { createQueue, messageOf, OrcaError } from '@orca/base';
import { feedBridge } from './bridge-feed.ts';
import { refusalOf, safetyHeaders } from './access.ts';
import { feedPage } from './page-feed.ts';
import { record } from './recorder.ts';
import { Recordings } from './recordings.ts';

interface InspectorOptions {
  /** Default: any free one. */
  port?: number;
  /** The session or batch to open on. */
  id?: string;
  /** The page that receives Stately's inspection events. Without it, the bridge is off. */
  stately?: URL;
}

interface Inspector {
  url: string;
  bridgeUrl: string;
  close(): void;
}

type Route = [path: RegExp, answer: (response: ServerResponse, ...parts: string[]) => void | Promise<void>];

const TYPES: Record<string, string> = {
  html: 'text/html',
  js: 'text/javascript',
  css: 'text/css',
  svg: 'image/svg+xml',
  json: 'application/json',
  txt: 'text/plain',
};

export async function startInspector(client: Client, options: InspectorOptions): Promise<Inspector> {
  const { port = 0, id, stately } = options;
  const token = randomBytes(16).toString('hex');
  const routes = routesFor(client, options);

  const server = createServer((request, response) => {
    const refusal = refusalOf(request, token);
    const path = request.url?.slice(token.length + 1).split('?', 1)[0] ?? '';
    const headers = safetyHeaders(!refusal && path === '/stately' ? stately?.origin : undefined);
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    if (refusal) return reply(response, refusal.status, 'txt', refusal.message);
    if (path === '') return void response.writeHead(302, { location: `/${token}/` }).end();
    route(routes, path, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else reply(response, error instanceof OrcaError ? 404 : 500, 'txt', messageOf(error));
    });
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: NodeJS.ErrnoException) => {
    const why = error.code === 'EADDRINUSE' ? 'it is in use' : error.message;
    throw new OrcaError(`Cannot serve on port ${port}: ${why}. Leave out --port to take any free one.`);
  });

  const base = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`;
  return {
    url: id ? `${base}#${id}` : base,
    bridgeUrl: `${base}stately`,
    close: () => server.close().closeAllConnections(),
  };
}

function routesFor(client: Client, { id: chosen, stately }: InspectorOptions): Route[] {
  const recordings = new Recordings((id, signal) => record(client, id, signal));
  const exporting = createQueue();
  return [
    [/^\/$/, (response) => asset(response, 'page', 'html')],
    [/^\/stately$/, (response) => asset(response, 'bridge', 'html')],
    [/^\/(page|bridge|icon|elk-worker)\.(js|css|svg)$/, asset],
    [/^\/feed(?:\/([\da-f]+))?$/, (response, id) => feedPage(response, client, recordings, id)],
    [/^\/stately\/receiver$/, (response) => reply(response, 200, 'json', JSON.stringify(stately ?? null))],
    [
      /^\/stately\/feed$/,
      (response) => {
        if (!stately) throw new OrcaError('The bridge is off. Start it with `orca inspect --stately`.');
        feedBridge(response, client, chosen);
      },
    ],
    [
      /^\/sessions\/([\da-f]+)\/transitions\/(\d+)$/,
      async (response, id, transition) => {
        const detail = (await recordings.get(id)).detail(Number(transition));
        if (!detail) throw new OrcaError(`The journal of ${id} has no transition ${Number(transition) + 1}.`);
        reply(response, 200, 'json', JSON.stringify(detail));
      },
    ],
    [
      /^\/sessions\/([\da-f]+)\/tasks\/(\d+)$/,
      async (response, id, position) => {
        const detail = (await recordings.get(id)).index.batch?.detail(Number(position));
        if (!detail) throw new OrcaError(`${id} has no task ${Number(position) + 1}.`);
        reply(response, 200, 'json', JSON.stringify(detail));
      },
    ],
    [
      /^\/sessions\/([\da-f]+)\/requests\/(\d+)(?:\/(\d+))?$/,
      // Each of these reads a whole journal, so they run one at a time. One that the page no longer wants is skipped.
      (response, id, step, attempt) =>
        exporting(async () => {
          if (response.destroyed) return;
          const body = await exportRequest(client.store, id, Number(step), attempt ? Number(attempt) : undefined);
          reply(response, 200, 'json', body);
        }),
    ],
  ];
}

async function route(routes: Route[], path: string, response: ServerResponse): Promise<void> {
  for (const [pattern, answer] of routes) {
    const match = pattern.exec(path);
    if (match) return answer(response, ...match.slice(1));
  }
  throw new OrcaError('The inspector has no such page.');
}

/** The build puts the page in a folder beside this file. */
async function asset(response: ServerResponse, name: string, extension: string): Promise<void> {
  const body = await readFile(new URL(`inspector/${name}.${extension}`, import.meta.url)).catch(() => {
    throw new OrcaError(`The inspector has no ${name}.${extension}.`);
  });
  reply(response, 200, extension, body);
}

function reply(response: ServerResponse, status: number, extension: string, body: string | Buffer): void {
  response.writeHead(status, { 'content-type': `${TYPES[extension]}; charset=utf-8` }).end(body);
}
