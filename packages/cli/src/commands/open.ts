import { setTimeout as sleep } from 'node:timers/promises';
import { listed, OrcaError } from '@orca/base';
import { forwardPort, serversOf } from '@orca/runtime/servers';
import { openBrowser } from '../browser.ts';
import { withSession } from '../client.ts';
import { notify, say } from '../output/terminal.ts';

/** A dev server that restarts is gone for a moment. */
const GRACE_SECONDS = 10;

/** Serves a session's ports on this machine's loopback, until the user or the servers stop. */
export function open(given: string | undefined, options: { port?: number; open: boolean }): Promise<number> {
  return withSession(given ?? 'last', async ({ store }, id) => {
    const find = (): ReturnType<typeof serversOf> => serversOf(store.home, id, process.env);
    const servers = find();
    if (!servers) {
      throw new OrcaError(
        `Nothing listens in the sandbox of session ${id}. A server there ends when the session closes: to run one yourself, use \`orca shell ${id}\`. One that runs in full-auto, with network access or on macOS is on localhost already.`,
      );
    }
    const { port: first = servers.ports[0] } = options;
    if (!first || !servers.ports.includes(first)) {
      throw new OrcaError(`Session ${id} listens on ${listed(servers.ports.map(String))}, and not on ${first}.`);
    }

    // A page often calls a second server, so every port is served.
    const ports = [first, ...servers.ports.filter((port) => port !== first)];
    const forwards = [];
    try {
      for (const port of ports) forwards.push(await forwardPort(servers, port));
      const urls = forwards.map(({ port }) => `http://127.0.0.1:${port}/`);
      for (const [at, url] of urls.entries()) {
        say(url);
        if (forwards[at]?.port !== ports[at])
          notify(`That is the session's port ${ports[at]}, which is not free here.`, 'dim');
      }
      notify('Ctrl-C stops forwarding.', 'dim');
      if (options.open) openBrowser(urls[0] as string);
      for (
        let quiet = 0;
        quiet < GRACE_SECONDS;
        quiet = find()?.enter.join() === servers.enter.join() ? 0 : quiet + 1
      ) {
        await sleep(1000);
      }
      notify("The session's servers have stopped.", 'dim');
      return 0;
    } finally {
      for (const forward of forwards) forward.close();
    }
  });
}
