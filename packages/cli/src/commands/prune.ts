import { plural } from '@orca/base';
import { prune as pruneSessions, pruneRooms } from '@orca/fleet/prune';
import { formatBytes } from '@orca/runtime/upkeep';
import { withClient } from '../client.ts';
import { notify, say } from '../output/terminal.ts';

export function prune({ dryRun, olderThan }: { dryRun?: boolean; olderThan: number }): Promise<number> {
  return withClient(async (client) => {
    const total = { sessions: 0, bytes: 0, errors: 0 };
    for await (const result of pruneSessions(client, { days: olderThan, dryRun })) {
      const { id, title } = result.session;
      if ('bytes' in result) {
        say(`${id}  ${formatBytes(result.bytes).padStart(9)}  ${title}`);
        total.sessions++;
        total.bytes += result.bytes;
      } else if ('kept' in result) {
        notify(`Session ${id} is kept. ${result.kept}`, 'dim');
      } else {
        notify(`orca: ${id}: ${result.error}`);
        total.errors++;
      }
    }
    const rooms = await pruneRooms(client, { dryRun });
    const freed = [
      total.sessions > 0 && `${formatBytes(total.bytes)} of ${plural(total.sessions, 'session')}`,
      rooms > 0 && `${formatBytes(rooms)} of clean rooms`,
    ].filter(Boolean);
    say(
      freed.length === 0
        ? 'Nothing to free.'
        : `${dryRun ? 'Would free' : 'Freed'} ${freed.join(' and ')}. Journals are kept.`,
    );
    return total.errors > 0 ? 1 : 0;
  });
}
