import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { play, results } from './guards.ts';
import { bash, lacks, world } from './harness.ts';

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** A SOCKS5 proxy that wants a password, takes only names, and leads each to this machine. */
async function socksProxy() {
  const asked: string[] = [];
  async function serve(client: Socket): Promise<void> {
    const exchange = async (...bytes: number[]): Promise<Buffer> => {
      client.write(Buffer.from(bytes));
      return (await once(client, 'data'))[0];
    };
    await once(client, 'data');
    if ((await exchange(5, 2)).toString() !== '\x01\x02me\x03p@w') return void client.end(Buffer.from([1, 1]));
    const request = await exchange(1, 0);
    asked.push(request.subarray(5, -2).toString());
    const server = connect(request.readUInt16BE(request.length - 2), '127.0.0.1').on('error', () => client.destroy());
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    client.pipe(server).pipe(client);
  }
  const proxy = createServer((client) => void serve(client.on('error', () => {})).catch(() => client.destroy()));
  return { asked, url: `socks5h://me:p%40w@127.0.0.1:${await listen(proxy)}` };
}

it.skipIf(lacks('curl'))("reaches the model, an MCP server and a command's hosts through a SOCKS proxy", async () => {
  const { asked, url } = await socksProxy();
  const fetchTwice = 'for tunnel in "" -p; do curl -s $tunnel -o /dev/null -w "HTTP %{http_code} " "$(cat url)"; done';
  const w = await world(play(bash(fetchTwice)));
  const port = await listen(createHttpServer((_, response) => response.writeHead(418).end()));
  const named = (name: string) => `http://${name}:${port}`;
  w.put('url', named('files.test'));
  const server = `[[mcp_servers]]\nname = "desk"\nurl = "${named('desk.test')}"`;
  w.put(`${w.home}/config.toml`, `[sandbox]\nnetwork = ["${new URL(named('files.test')).host}"]\n${server}`);

  const DEEPSEEK_BASE_URL = w.simulator.url.replace('127.0.0.1', 'model.test');
  const ran = await w.exec(['go'], { env: { ALL_PROXY: url, DEEPSEEK_BASE_URL } });
  expect([ran.code, ran.stderr]).toEqual([0, '']);
  expect(results(ran)[0]).toContain('HTTP 418 HTTP 418');
  expect([...new Set(asked)].sort()).toEqual(['desk.test', 'files.test', 'model.test']);
  expect(w.simulator.requests[0]?.headers).not.toHaveProperty('proxy-authorization');
});

it('does not try again when the proxy refuses its password', async () => {
  const { url } = await socksProxy();
  const w = await world(play());
  const DEEPSEEK_BASE_URL = w.simulator.url.replace('127.0.0.1', 'model.test');
  const { outcome, events } = await w.exec(['go'], {
    env: { ALL_PROXY: url.replace('p%40w', 'not-it'), DEEPSEEK_BASE_URL },
  });
  expect(JSON.stringify(outcome)).toMatch(/Authentication failed.*ALL_PROXY/);
  expect(JSON.stringify(events).match(/not-it|backoff/)).toBeNull();
});
