// The commands on a session's or a batch's work: diff, rm, fork and undo.
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { listed, plural } from '@orca/base';
import type { Client, TaskAddress } from '@orca/fleet/client';
import { findTarget, forEach, nameOf, withClient, withSession } from '../client.ts';
import { diffLines } from '../output/narrator.ts';
import { notify, print, say, warn } from '../output/terminal.ts';
import { addressOf } from '../task-address.ts';
import { setGoing } from './steer.ts';

export function diff(given: string): Promise<void> {
  return withClient(async (client) => {
    const { isTTY } = process.stdout;
    const { name, bytes, warning } = await readDiff(client, given, { binary: !isTTY });
    if (bytes.length === 0) notify(`${name} has no changes.`);
    else if (isTTY) print(process.stdout, diffLines(bytes.toString()));
    // Byte for byte, so that `git apply` takes it.
    else process.stdout.write(bytes);
    if (warning) warn(warning);
  });
}

async function readDiff(
  client: Client,
  given: string,
  options: { binary: boolean },
): Promise<{ name: string; bytes: Buffer; warning?: string }> {
  const ofTask = async ({ batch, task: { name } }: TaskAddress): ReturnType<typeof readDiff> => ({
    name,
    ...(await client.batches.taskDiff(batch, name, options)),
  });
  const named = await client.namedTask(given);
  if (named && !named.proposal) return ofTask(named);
  const address = await client.find(given, { anywhere: true });
  const task = address.kind === 'session' && (await client.taskOf(address.id));
  if (task) return ofTask(task);
  return { name: nameOf(address), ...(await client.workOf(address).diff(address.id, options)) };
}

export function remove(given: string[], { force }: { force?: boolean }): Promise<number> {
  return withClient(async (client, removed) => {
    const addresses = await client.findAll(given.filter((each) => !removed.some((id) => id.startsWith(each))));
    return forEach(addresses, addresses.length === 1, async (address) => {
      const { id, kind } = address;
      // A child may already have been removed with its parent, and a task's session with its batch.
      if (!(await client.find(id).catch(() => undefined))) return;
      const found = kind === 'session' ? await client.taskOf(id) : undefined;
      const task = found?.task.session_id === id ? found.task : undefined;
      // The batch would otherwise go on waiting for work that is gone. A failed task can still start afresh.
      if (found && force && task && ['running', 'queued', 'held'].includes(task.state)) {
        await client.tell(found.batch, { type: 'drop', task: task.name });
        await client.batches.waitForTask(found.batch, task.name);
      }
      if (force && kind === 'session' && (await client.daemon())) await client.tell(id, { type: 'cancel' });
      await client.workOf(address).remove(id, { force });
      if (found?.task.commit)
        notify(
          `The commit of ${found.task.name} stays on its batch's branch. To take it off: orca undo ${addressOf(found)}`,
        );
    });
  });
}

export function fork(given: string, { step }: { step?: number }): Promise<void> {
  return withSession(given, async ({ work }, id) => {
    const forked = await work.fork(id, step);
    forked.warnings.forEach(warn);
    say(forked.id);
  });
}

export function undo(given: string): Promise<number> {
  return withClient(async (client) => {
    const { id, task } = await findTarget(client, given);
    if (id === undefined) return undoTask(client, task);
    if (task && (await client.summary(id))?.pruned) return undoTask(client, task);
    const { restored, refused } = await client.work.undo(id);
    const { cwd = '.', branch } = (await client.summary(id)) ?? {};
    for (const path of restored) say(`${(await isPresent(join(cwd, path))) ? 'restored' : 'removed'} ${path}`);
    for (const { path, why } of refused) notify(`left alone ${path}: ${why}`, 'yellow');
    if (restored.length) {
      notify(`${plural(restored.length, 'file')} put back. Run \`orca undo ${id}\` again to reverse this.`, 'dim');
      if (branch) notify(`That was in the session's worktree. Your checkout changes only with \`orca merge ${id}\`.`);
    } else if (refused.length === 0) notify('The files were already as they had been.');
    return refused.length ? 1 : 0;
  });
}

async function undoTask(client: Client, { batch, task: { name } }: TaskAddress): Promise<number> {
  const { tasks } = await client.batches.summary(batch);
  await setGoing(client, batch, { type: 'undo', task: name });
  const built = tasks.filter(({ after, commit }) => commit && after.includes(name)).map((each) => each.name);
  notify(`${name} comes off the branch if that passes without it. Next: orca wait ${batch}`);
  if (built.length > 0) warn(`These came after it, and stay: ${listed(built)}.`);
  return 0;
}

function isPresent(path: string): Promise<boolean> {
  return lstat(path).then(Boolean, () => false);
}
