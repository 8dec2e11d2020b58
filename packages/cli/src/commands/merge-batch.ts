import { listed, OrcaError } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { EXIT_CODES, lastLines } from '@orca/protocol';
import { type Line, notify, print, say, warn } from '../output/terminal.ts';
import { onTaking, whileVerifying } from './merge.ts';

export interface MergeBatchOptions {
  squash?: boolean;
  message?: string;
  verify?: boolean;
  ratchet?: boolean;
}

export async function mergeBatch(
  client: Client,
  id: string,
  { squash, message, verify, ratchet }: MergeBatchOptions,
): Promise<number> {
  if (message?.trim() === '') throw new OrcaError('The commit message is empty.');
  const result = await whileVerifying((watch) =>
    client.batches.merge(id, { squash, message, verify, ratchet, onTaking, ...watch }),
  );
  if (!result) return EXIT_CODES.cancelled;
  const { tasks, branch } = await client.batches.summary(id);
  if (result.status === 'nothing' || result.status === 'merged') {
    const left = tasks.filter(({ state }) => state !== 'landed').map(({ name, state }) => `${name} (${state})`);
    say(
      result.status === 'merged'
        ? `Merged ${id} into ${result.into} (${result.commit.slice(0, 7)}).`
        : `Batch ${id} has nothing to merge.`,
    );
    if (result.status === 'merged' && result.warning) warn(result.warning);
    if (left.length > 0) warn(`These tasks have not landed, and are left out: ${listed(left)}.`);
    return 0;
  }
  const output = result.status === 'failed' ? lastLines(result.verification.output, 30) : [];
  const problem =
    result.status === 'failed'
      ? `merged with ${result.into} fails \`${result.verification.command}\``
      : `conflicts with ${result.into} in: ${listed(result.files)}`;
  print(
    process.stderr,
    output.map((line): Line => [`    ${line}`, 'dim']),
  );
  for (const remark of result.status === 'failed' ? result.verification.remarks : []) notify(remark, 'yellow');
  notify(`Batch ${id} ${problem}. Your checkout is as it was.`, 'red');
  notify(`A batch has no one session to resolve that. To do it yourself: git merge --no-commit ${branch}`);
  return result.status === 'failed' ? EXIT_CODES.verification_failed : 1;
}
