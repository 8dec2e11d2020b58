import { serveEditor } from '@orca/acp';
import { EXIT_CODES } from '@orca/protocol';
import manifest from '../../../../package.json' with { type: 'json' };
import { flagsOf, type SessionOptions } from '../options.ts';
import { notify } from '../output/terminal.ts';
import { interruption } from '../signals.ts';

export async function acp(options: SessionOptions): Promise<number> {
  if (process.stdin.isTTY) notify('This command is for an editor to start. It reads JSON-RPC; Ctrl-D ends it.', 'dim');
  const signal = interruption();
  await serveEditor({
    version: manifest.version,
    env: process.env,
    flags: flagsOf(options),
    goal: options.goal,
    input: process.stdin,
    output: process.stdout,
    signal,
  });
  return signal.aborted ? EXIT_CODES.cancelled : 0;
}
