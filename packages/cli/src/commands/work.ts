// The commands on a session's or a batch's work: diff, rm, fork and undo.
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { plural } from '@orca/base';
import { forEach, nameOf, withClient, withSession } from '../client.ts';
import { diffLines } from '../output/narrator.ts';
import { notify, print, say, warn } from '../output/terminal.ts';

export function diff(given: string): Promise<void> {
  return withClient(async (client) => {
    const address = await client.find(given, { anywhere: true });
    const { isTTY } = process.stdout;
    const { bytes, warning } = await client.workOf(address).diff(address.id, { binary: !isTTY });
    if (bytes.length === 0) notify(`${nameOf(address)} has no changes.`);
    else if (isTTY) print(process.stdout, diffLines(bytes.toString()));
    // Byte for byte, so that `git apply` takes it.
    else process.stdout.write(bytes);
    if (warning) warn(warning);
  });
}

export function remove(given: string[], { force }: { force?: boolean }): Promise<number> {
  return withClient(async (client, removed) => {
    const addresses = await client.findAll(given.filter((each) => !removed.some((id) => id.startsWith(each))));
    return forEach(addresses, addresses.length === 1, async (address) => {
      const { id, kind } = address;
      // A child may already have been removed with its parent, and a task's session with its batch.
      if (!(await client.find(id).catch(() => undefined))) return;
      if (force && kind === 'session' && (await client.daemon())) await client.tell(id, { type: 'cancel' });
      await client.workOf(address).remove(id, { force });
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
  return withSession(given, async (client, id) => {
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

function isPresent(path: string): Promise<boolean> {
  return lstat(path).then(Boolean, () => false);
}
