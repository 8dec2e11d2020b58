import type { Environment } from '@orca/base';
import { findServers, type Servers } from '@orca/tools/servers';
import { sessionFolder } from '../journal/paths.ts';
import { networkFileIn } from './site.ts';

export { forwardPort } from '@orca/tools/servers';

/** What listens in a session's private network now, whichever process hosts the session. */
export function serversOf(home: string, id: string, env: Environment): Servers | undefined {
  return findServers(networkFileIn(sessionFolder(home, id)), env.PATH);
}
