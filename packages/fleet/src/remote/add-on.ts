// The optional package that speaks to Temporal: what it offers, and how it is found.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { type Environment, OrcaError } from '@orca/base';
import type { Flags, Message } from '@orca/protocol';
import type { Result } from '@orca/protocol/rpc';
import type { Diagnosis } from '@orca/runtime/upkeep';

export interface RemoteTask {
  id?: string;
  prompt: string;
  /** The id of the message that carries the prompt. */
  messageId?: string;
  /** A note that the model gets with its prompt. */
  briefing?: string;
  title?: string;
  /** Default: the commit that is checked out. */
  base?: string;
}

/** Sessions on workers, as one user's home sees them. Each call leaves the mirrors in that home up to date. */
export interface RemoteSessions {
  spawn(
    tasks: RemoteTask[],
    options: { cwd: string; flags: Flags; goal?: boolean; batch?: string },
  ): Promise<Result<'spawn'>>;
  /** Resolves once the message is on the remote and a worker has been called for it. Returns any warnings. */
  post(id: string, message: Message): Promise<string[]>;
  /** False: it was not in a turn. */
  cancel(id: string, message: Message<'cancel'>): Promise<boolean>;
  /** The work of a session at rest is always fetched. With `work`, that of one in a turn is too. */
  sync(ids: readonly string[], options?: { work?: boolean }): Promise<void>;
  /** Lets `use` treat a session at rest as a local one, and pushes what it did. */
  lend<Value>(id: string, use: () => Promise<Value>): Promise<Value>;
  diagnose(): Promise<Diagnosis[]>;
  close(): Promise<void>;
}

export type OpenSessions = (env: Environment) => RemoteSessions;

export type RunWorker = (options: {
  env: Environment;
  name?: string;
  slots: number;
  /** Has it hand its turns over, each at the end of its step. */
  stopping: AbortSignal;
  log: (line: string) => void;
}) => Promise<void>;

interface AddOn {
  client: { openSessions: OpenSessions };
  worker: { runWorker: RunWorker };
}

const HOW_TO_ADD =
  "Remote sessions need Orca's Temporal package, which is not installed. In a clone of Orca, run " +
  '`npm run remote:install`. For a packed install, then run `npm pack ./packages/temporal` there, and install that ' +
  'file as you did Orca: `npm install -g orca-temporal-*.tgz`.';

/** It is in this clone, or is installed beside Orca. */
export function loadAddOn<Part extends keyof AddOn>(part: Part): AddOn[Part] {
  const require = createRequire(import.meta.url);
  let path = fileURLToPath(new URL(`../packages/temporal/dist/${part}.cjs`, import.meta.url));
  try {
    if (!existsSync(path)) path = require.resolve(`orca-temporal/${part}`);
  } catch {
    throw new OrcaError(HOW_TO_ADD);
  }
  return require(path) as AddOn[Part];
}
