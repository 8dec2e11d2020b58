// The daemon's requests, answers and notifications.
import * as z from 'zod';
import { backlogSchema } from './batch-events.ts';
import { flagsSchema, type OrcaEvent } from './events.ts';
import { attachments, messageSchema } from './messages.ts';
import type { Summary } from './summary-schema.ts';

const id = z.string().regex(/^[\da-f]{10}$/);
/** A session uses the environment and flags of the client that starts its turn, never the daemon's. */
const env = z.record(z.string(), z.string().optional());
const launch = z.object({ env, flags: flagsSchema });

export const requests = {
  // `hello` and `stop` keep their shape in every version, so that any client can replace any daemon.
  hello: z.object({}),
  stop: z.object({ force: z.boolean() }),
  spawn: z.object({
    launch,
    cwd: z.string(),
    goal: z.boolean().optional(),
    worktree: z.boolean(),
    attachments: attachments.optional(),
    // Many in one message, since a connection's messages are read one to a turn of the event loop.
    tasks: z.array(z.object({ id: id.optional(), prompt: z.string(), race: z.string().optional() })),
  }),
  deliver: z.object({ id, env, message: messageSchema }),
  /** Closes a session or a batch at rest, so that the caller can take its journal. */
  release: z.object({ id }),
  startBatch: z.object({
    launch,
    cwd: z.string(),
    backlog: backlogSchema,
    remote: z.boolean().optional(),
    goal: z.boolean().optional(),
    max_cost_usd: z.number().positive(),
  }),
  list: z.object({}),
  subscribe: z.object({ id }),
  unsubscribe: z.object({ id }),
};

export type Method = keyof typeof requests;
export type Params<Name extends Method> = z.infer<(typeof requests)[Name]>;

export interface DaemonStatus {
  pid: number;
  version: string;
  /** Sessions in memory, and those of them that are in a turn. */
  loaded: number;
  busy: number;
  rss_bytes: number;
}

/**
 * Sessions with the same `race` compete: the first to pass its verifier cancels the rest.
 * A client that chooses the `id` can find the session even if no answer comes.
 */
export type Task = Params<'spawn'>['tasks'][number];

export interface Started {
  id: string;
  /** Its worktree's, if it got one. */
  branch?: string;
  warnings: string[];
}

interface Answers {
  hello: DaemonStatus;
  stop: boolean;
  spawn: (Started | { error: string })[];
  deliver: unknown;
  startBatch: Started & { branch: string; verifier?: string };
  list: Summary[];
  /** The live events of the reply or command under way. */
  subscribe: OrcaEvent[];
}

export type Result<Name extends Method> = Name extends keyof Answers ? Answers[Name] : void;

/**
 * The notification `update`. Records are never sent: a client reads them from the journal, so the daemon holds no
 * backlog for anyone. `written` says that there is more to read.
 */
export interface Update {
  id: string;
  live: OrcaEvent[];
  written: boolean;
}
