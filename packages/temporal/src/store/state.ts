// What the git remote holds for a session beside its journal. Other machines write it, so it is checked when read.
import { isAtRest } from '@orca/protocol';
import { flagsSchema } from '@orca/protocol/events';
import { requests } from '@orca/protocol/rpc';
import { summarySchema } from '@orca/protocol/summary-schema';
import * as z from 'zod';

const objectId = z.string().regex(/^[\da-f]{40,64}$/);
const flags = flagsSchema.omit({ base_url: true }).default({});

export const commandSchema = z.discriminatedUnion('method', [
  z.object({ method: z.literal('send'), flags, text: z.string(), goal: z.boolean().optional() }),
  z.object({ method: z.literal('answer'), flags, answer: requests.answer.shape.answer }),
  z.object({ method: z.enum(['resume', 'configure', 'compact', 'cancel']), flags }),
]);

const projectSchema = z.object({
  /** Its first commit, which is the same in every clone. */
  id: objectId,
  base: objectId,
  subfolder: z.string().refine((path) => !path.split('/').includes('..')),
  /** Ignored files in the user's checkout. */
  left_behind: z.array(z.string()),
  /** The settings that travel. None of them gives a session more reach. */
  setup: z.string().optional(),
  checks: z.array(z.string()),
  protected: z.array(z.string()),
  rules: z.array(
    z.object({
      tool: z.string(),
      pattern: z.string(),
      decision: z.enum(['ask', 'deny']),
      glob: z.boolean().optional(),
      parameter: z.string().optional(),
    }),
  ),
});

export const stateSchema = z.object({
  format: z.literal(1),
  /** Who has the lease. */
  holder: z.string().nullable(),
  /** The last worker that had it. */
  worker: z.string().optional(),
  project: projectSchema.optional(),
  /** The parcel that goes with the journal so far. */
  work: objectId.optional(),
  summary: summarySchema.optional(),
  /** Workers that were lost in this turn. Temporal's own count includes attempts that never began. */
  takeovers: z.number().optional(),
  /** An ending that is in no journal, since no worker had the session open. `unread` never reached it. */
  stopped: z
    .object({ status: z.enum(['failed', 'cancelled']), message: z.string(), unread: z.array(commandSchema) })
    .optional(),
});

export type Command = z.output<typeof commandSchema>;
export type Project = z.output<typeof projectSchema>;
export type State = z.output<typeof stateSchema>;

/** A command in a session's inbox. The push that journals it also deletes its ref, so it is obeyed once. */
export interface Letter {
  ref: string;
  command: Command;
}

/** A session as it was last fetched. */
export interface RemoteSession {
  tip: string;
  state: State;
  /** Oldest first. */
  inbox: Letter[];
}

export function isInTurn({ summary, stopped }: State): boolean {
  return summary !== undefined && !isAtRest(summary.state) && !stopped;
}

export function needsWorker({ state, inbox }: RemoteSession): boolean {
  return inbox.length > 0 || isInTurn(state);
}
