import { listed, OrcaError, plural } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { EXIT_CODES, ORCA } from '@orca/protocol';
import { readLedger } from '@orca/runtime';
import type { Published } from '@orca/runtime/work';
import { withClient } from '../client.ts';
import { GitHub } from '../github.ts';
import { batchBody, sessionBody } from '../output/pull-request.ts';
import { notify, say, warn } from '../output/terminal.ts';
import { printFailure, whileVerifying } from './merge.ts';
import { setGoing } from './steer.ts';

interface Options {
  draft?: boolean;
  resolve?: boolean;
  verify: boolean;
}

export function pr(given: string, { draft, resolve, verify }: Options): Promise<number> {
  return withClient(async (client) => {
    const address = await client.find(given);
    const { id } = address;
    const isBatch = address.kind === 'batch';
    const github = new GitHub();
    const choices = { findUpstream: github.findUpstream, resolve: resolve && !isBatch, verify };
    const text = await (isBatch ? describeBatch : describeSession)(client, id);
    const result = await whileVerifying((watch) => client.workOf(address).publish(id, { ...choices, ...watch }));
    if (!result) return EXIT_CODES.cancelled;
    if (result.status !== 'pushed') return refuse(client, id, isBatch, result);

    const { remote, branch, base, taken, conflicts, warnings } = result;
    if (taken > 0) notify(`Took in ${plural(taken, 'commit')} from ${remote}/${branch}.`);
    notify(`Pushed ${branch} to ${remote}.`);
    [...warnings, ...text.warnings].forEach(warn);
    if (conflicts.length > 0)
      warn(
        `It conflicts with the pull request's base, ${base}, in ${listed(conflicts)}. ` +
          `Bring your own ${base} up to date, then: orca merge ${id} --resolve && orca wait ${id} && orca pr ${id}`,
      );
    const { url, isNew } = await github.propose({ ...text, branch, base, draft }).catch((error: Error) => {
      throw new OrcaError(`${error.message}\nFix that, then run \`orca pr ${id}\` again.`);
    });
    if (!isNew) notify('Its pull request was already open, and now has the latest work. Its text is as it was.');
    say(url);
    return 0;
  });
}

/** Says why others' commits could not be taken in, and what to do. */
async function refuse(
  client: Client,
  id: string,
  isBatch: boolean,
  result: Exclude<Published, { status: 'pushed' }> & { prompt?: string },
): Promise<number> {
  const { remote, branch, prompt } = result;
  const failure = result.status === 'failed' ? result.verification : undefined;
  if (failure) printFailure(failure);
  const problem =
    result.status === 'failed'
      ? `Together with what is on ${remote}/${branch}, the work fails \`${result.verification.command}\``
      : `The work conflicts with what others pushed to ${remote}/${branch}, in ${listed(result.files)}`;
  notify(`${problem}. Nothing was pushed.`, 'red');
  if (prompt) {
    await setGoing(client, id, { type: 'send', text: prompt }, ORCA);
    notify(`The session is resolving it. Then: orca wait ${id} && orca pr ${id}`);
    return 0;
  }
  notify(
    isBatch
      ? `Resolve it on the branch, and switch back: git switch ${branch} && git pull --no-rebase ${remote} ${branch}`
      : `To have the session resolve it: orca pr ${id} --resolve`,
  );
  if (failure) notify(`To push it all the same: orca pr ${id} --no-verify`);
  return failure ? EXIT_CODES.verification_failed : 1;
}

interface Text {
  title: string;
  body: string;
  warnings: string[];
}

async function describeSession({ work, store }: Client, id: string): Promise<Text> {
  const session = await work.reread(id);
  const { status, title } = session;
  let verifier: string | undefined;
  await readLedger(store, id, ({ type, payload }) => {
    if (type === 'verification.completed') verifier = payload.command;
  });
  const warnings = status && status !== 'success' ? [`Its last turn ended ${status}, so check the work.`] : [];
  return { title, body: sessionBody(session, verifier), warnings };
}

async function describeBatch(client: Client, id: string): Promise<Text> {
  const batch = await client.batches.summary(id);
  return { title: batch.title, body: batchBody(batch), warnings: [] };
}
