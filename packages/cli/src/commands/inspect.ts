import { describeMachine, type MachineName, receiverUrl, startInspector, toMermaid } from '@orca/inspector';
import { OrcaError } from '@orca/base';
import { openBrowser } from '../browser.ts';
import { withClient } from '../client.ts';
import { notify, printJson, say } from '../output/terminal.ts';

interface InspectOptions {
  port?: number;
  open: boolean;
  stately?: boolean;
  print?: 'mermaid' | 'json';
  machine?: MachineName;
}

export async function inspect(given: string | undefined, options: InspectOptions): Promise<void> {
  if (options.print === 'mermaid') return say(toMermaid(describeMachine(options.machine)));
  if (options.print === 'json') return printJson(describeMachine(options.machine), 2);

  if (options.machine) throw new OrcaError('--machine goes with --print. To see a batch, run `orca inspect BATCH`.');

  const stately = options.stately ? receiverUrl(process.env.ORCA_STATELY_URL) : undefined;
  await withClient(async (client) => {
    const id = given === undefined ? undefined : (await client.find(given, { anywhere: true })).id;
    const inspector = await startInspector(client, { port: options.port, id, stately });
    const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
    const url = stately ? inspector.bridgeUrl : inspector.url;
    say(url);
    if (stately) {
      notify(
        `That page loads Stately's inspector from ${stately.host}, and sends it the machines, session ids, states, ` +
          `event names and counters: never prompts, file contents or keys.\nThe offline inspector is at ${inspector.url}`,
      );
    }
    notify('Anyone on this machine who has the URL can read your sessions. Ctrl-C stops the inspector.', 'dim');
    if (options.open) openBrowser(url);
    await stopped;
    inspector.close();
  });
}
