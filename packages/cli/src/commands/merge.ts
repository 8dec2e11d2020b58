import { listed, messageOf, OrcaError, plural } from '@orca/base';
import { type Address, type Client, markUnreported } from '@orca/fleet/client';
import { EXIT_CODES, lastLines, ORCA } from '@orca/protocol';
import type { Verification } from '@orca/runtime/work';
import { nameOf, withClient } from '../client.ts';
import { reportLines } from '../output/report.ts';
import { confirm, type Line, notify, print, say, warn } from '../output/terminal.ts';
import { STOP_SIGNALS } from '../signals.ts';
import { setGoing } from './steer.ts';

const MAX_LISTED_FILES = 40;
const MAX_OUTPUT_LINES = 30;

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
    const addresses = await client.findAll(given);
    if (options.message && addresses.length > 1)
      throw new OrcaError('-m names one commit, so merge one session with it.');
    const left = new Map<string, number>();
    for (const address of addresses) {
      const { id } = address;
      const code = await mergeOne(client, address, options).catch((error: unknown) => {
        if (addresses.length === 1) throw error;
        notify(`orca: ${id}: ${messageOf(error)}`);
        return 1;
      });
      if (code === EXIT_CODES.cancelled) return code;
      if (code) left.set(id, code);
    }
    if (addresses.length > 1 && left.size > 0) notify(`Not merged: ${[...left.keys()].join(' ')}`, 'red');
    return [...left.values()][0] ?? 0;
  });
}

async function mergeOne(client: Client, address: Address, { resolve, ...choices }: Options): Promise<number> {
  const { id } = address;
  const session = address.kind === 'session' ? await client.work.reread(id) : undefined;
  if (session && !session.merged) print(process.stderr, reportLines(session));
  const result = await whileVerifying((watch) => client.workOf(address).merge(id, { ...choices, ...watch, onTaking }));
  if (!result) return EXIT_CODES.cancelled;
  const batch = session ? undefined : await client.batches.summary(id);
  if (result.status === 'nothing' || result.status === 'merged') {
    const merged = result.status === 'merged' ? result : undefined;
    const left = batch?.tasks.flatMap(({ name, state }) =>
      ['landed', 'dropped'].includes(state) ? [] : `${name} (${state})`,
    );
    say(
      merged
        ? `Merged ${id} into ${merged.into} (${merged.commit.slice(0, 7)}).`
        : `${nameOf(address)} has nothing to merge.`,
    );
    if (merged?.warning) warn(merged.warning);
    if (merged && session?.status && session.status !== 'success')
      warn(`Its last turn ended ${session.status}, so check the work.`);
    if (left?.length) warn(`These tasks have not landed, and are left out: ${listed(left)}.`);
    return 0;
  }

  const failure = result.status === 'failed' ? result.verification : undefined;
  const problem =
    result.status === 'failed'
      ? `merged with ${result.into} fails \`${result.verification.command}\``
      : `conflicts with ${result.into} in: ${result.files.join(', ')}`;
  if (failure) printFailure(failure);
  notify(`${nameOf(address)} ${problem}. Your checkout is as it was.`, 'red');
  const { kind } = address;
  if (resolve || (await confirm(`Have the ${kind} resolve it?`))) {
    if (batch) await client.batches.catchUp(id, result.into).then(() => markUnreported(client.home, id));
    else await setGoing(client, id, { type: 'send', text: await client.work.startResolution(id, failure) }, ORCA);
    notify(`The ${kind} is resolving it. Then: orca wait ${id} && orca merge ${id}`);
    if (resolve) return 0;
  } else {
    notify(`To have the ${kind} resolve it: orca merge ${id} --resolve`);
    if (failure) notify(`To merge it all the same: orca merge ${id} --no-verify`);
  }
  return failure ? EXIT_CODES.verification_failed : 1;
}

export function printFailure({ output, remarks }: Verification): void {
  if (output.trim())
    print(
      process.stderr,
      lastLines(output, MAX_OUTPUT_LINES).map((line): Line => [`    ${line}`, 'dim']),
    );
  for (const remark of remarks) notify(remark, 'yellow');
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
    for (const signal of STOP_SIGNALS) process.off(signal, abort).once(signal, abort);
    notify(`Verifying the merged result: ${command}`, 'dim');
  }
  try {
    return await work({ signal: stop.signal, onVerifying });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    notify('Stopped. Your checkout is as it was.');
    return undefined;
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, abort);
  }
}

/** A long list is cut, but never so that it hides a large file. */
function onTaking(files: { path: string; change: string; large?: string }[]): void {
  const shown = files.filter(({ large }, at) => large || at < MAX_LISTED_FILES);
  const deleted = files.filter(({ change }) => change === 'deleted').length;
  for (const { path, change, large } of shown) say(`${change.padEnd(7)} ${path}${large ? ` (${large})` : ''}`);
  if (shown.length < files.length)
    say(`and ${files.length - shown.length} more: ${plural(files.length, 'file')} in all, ${deleted} of them deleted`);
}
