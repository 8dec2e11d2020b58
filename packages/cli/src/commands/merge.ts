import { messageOf, OrcaError, plural } from '@orca/base';
import { type Client, markUnreported } from '@orca/fleet/client';
import { EXIT_CODES, lastLines } from '@orca/protocol';
import { withClient } from '../client.ts';
import { reportLines } from '../output/report.ts';
import { ask, canAsk, type Line, notify, print, say, warn } from '../output/terminal.ts';

const MAX_LISTED_FILES = 40;
const MAX_OUTPUT_LINES = 30;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

interface Options {
  resolve?: boolean;
  squash?: boolean;
  message?: string;
  verify: boolean;
  ratchet?: boolean;
}

/** In the order given. One that cannot be merged does not stop the rest, and the first such gives the exit code. */
export function merge(given: string[], options: Options): Promise<number> {
  if (options.message?.trim() === '') throw new OrcaError('The commit message is empty.');
  return withClient(async (client) => {
    const ids = new Set(await Promise.all(given.map((each) => client.resolve(each))));
    if (options.message && ids.size > 1) throw new OrcaError('-m names one commit, so merge one session with it.');
    const left = new Map<string, number>();
    for (const id of ids) {
      const code = await mergeOne(client, id, options).catch((error: unknown) => {
        if (ids.size === 1) throw error;
        notify(`orca: ${id}: ${messageOf(error)}`);
        return 1;
      });
      if (code === EXIT_CODES.cancelled) return code;
      if (code) left.set(id, code);
    }
    if (ids.size > 1 && left.size > 0) notify(`Not merged: ${[...left.keys()].join(' ')}`, 'red');
    return [...left.values()][0] ?? 0;
  });
}

async function mergeOne(client: Client, id: string, { resolve, ...choices }: Options): Promise<number> {
  const session = await client.review.reread(id);
  if (!session.merged) print(process.stderr, reportLines(session));
  const result = await whileVerifying((watch) => client.review.merge(id, { ...choices, ...watch, onTaking }));
  if (!result) return EXIT_CODES.cancelled;
  if (result.status === 'nothing') {
    say(`Session ${id} has nothing to merge.`);
    return 0;
  }
  if (result.status === 'merged') {
    say(`Merged ${id} into ${result.into} (${result.commit.slice(0, 7)}).`);
    if (result.warning) warn(result.warning);
    const { status } = session;
    if (status && status !== 'success') warn(`Its last turn ended ${status}, so check the work.`);
    return 0;
  }

  const failure = result.status === 'failed' ? result.verification : undefined;
  const problem =
    result.status === 'failed'
      ? `merged with ${result.into} fails \`${result.verification.command}\``
      : `conflicts with ${result.into} in: ${result.files.join(', ')}`;
  if (failure?.output.trim())
    print(
      process.stderr,
      lastLines(failure.output, MAX_OUTPUT_LINES).map((line): Line => [`    ${line}`, 'dim']),
    );
  for (const remark of failure?.remarks ?? []) notify(remark, 'yellow');
  notify(`Session ${id} ${problem}. Your checkout is as it was.`, 'red');
  if (resolve || (canAsk() && /^y(es)?$/i.test((await ask('Have the session resolve it? [y/N] ')) ?? ''))) {
    await client.send(id, await client.review.startResolution(id, failure));
    await markUnreported(client.home, id);
    notify(`The session is resolving it. Then: orca wait ${id} && orca merge ${id}`);
    if (resolve) return 0;
  } else {
    notify(`To have the session resolve it: orca merge ${id} --resolve`);
    if (failure) notify(`To merge it all the same: orca merge ${id} --no-verify`);
  }
  return failure ? EXIT_CODES.verification_failed : 1;
}

/** Once a verifier runs, a signal stops it and clears its copy of the project away. Undefined after that. */
export async function whileVerifying<Result>(
  work: (watch: { signal: AbortSignal; onVerifying(command: string): void }) => Promise<Result>,
): Promise<Result | undefined> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const announced = new Set<string>();
  function onVerifying(command: string): void {
    if (announced.has(command)) return;
    announced.add(command);
    for (const signal of SIGNALS) process.off(signal, abort).once(signal, abort);
    notify(`Verifying the merged result: ${command}`, 'dim');
  }
  try {
    return await work({ signal: stop.signal, onVerifying });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    notify('Stopped. Your checkout is as it was.');
    return undefined;
  } finally {
    for (const signal of SIGNALS) process.off(signal, abort);
  }
}

/** A long list is cut, but never so that it hides a large file. */
export function onTaking(files: { path: string; change: string; large?: string }[]): void {
  const shown = files.filter(({ large }, at) => large || at < MAX_LISTED_FILES);
  const deleted = files.filter(({ change }) => change === 'deleted').length;
  for (const { path, change, large } of shown) say(`${change.padEnd(7)} ${path}${large ? ` (${large})` : ''}`);
  if (shown.length < files.length)
    say(`and ${files.length - shown.length} more: ${plural(files.length, 'file')} in all, ${deleted} of them deleted`);
}
