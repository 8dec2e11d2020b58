import { exportRequest } from '@orca/fleet/client';
import { OrcaError } from '@orca/base';
import manifest from '../../../../package.json' with { type: 'json' };
import { withClient } from '../client.ts';
import { printJson } from '../output/terminal.ts';

export function exportSession(given: string, { format, step }: { format: string; step?: number }): Promise<void> {
  if (format === 'atif' && step) throw new OrcaError('A trajectory holds every step, so it takes no --step.');
  return withClient(async (client) => {
    const id = await client.resolve(given, { anywhere: true });
    if (format === 'atif') {
      const { exportTrajectory } = await import('@orca/runtime/upkeep');
      return printJson(await exportTrajectory(client.store, id, manifest.version), 2);
    }
    const body = await exportRequest(client.store, id, step);
    // A pipe gets the very bytes that were sent. A terminal gets the same JSON with its controls escaped.
    if (process.stdout.isTTY) printJson(JSON.parse(body.toString()));
    else process.stdout.write(body);
  });
}
