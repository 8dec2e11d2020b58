// What the git remote holds for a session beside its journal. Other machines write it, so it is checked when read.
import { isAtRest, type Message, toMessage } from '@orca/protocol';
import { messageSchema } from '@orca/protocol/messages';
import { summarySchema } from '@orca/protocol/summary-schema';
import * as z from 'zod';

const objectId = z.string().regex(/^[\da-f]{40,64}$/);

/** The messages that a worker takes. */
export const REMOTE_TYPES: readonly Message['type'][] = [
  'send',
  'send_to',
  'answer',
  'resume',
  'configure',
  'compact',
  'cancel',
];

/** Orca 0.1 stored a bare command, which named its type `method` and was always the user's. */
function migrate(stored: unknown): unknown {
  const { method, ...fields } = stored as { method?: 'resume' };
  return method ? toMessage({ ...fields, type: method }) : stored;
}

/** A sender cannot choose where the worker's key goes, or attach one of the worker's files. */
export const remoteMessageSchema = z
  .preprocess(migrate, messageSchema)
  .refine(
    (message) => REMOTE_TYPES.includes(message.type) && !('attachments' in message && message.attachments?.length),
  )
  .transform((message): Message => ({ ...message, flags: { ...message.flags, base_url: undefined } }));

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
  /** The commit that holds the session's files, as of the journal's last record. */
  work: objectId.optional(),
  summary: summarySchema.optional(),
  /** Workers that were lost in this turn. Temporal's own count includes attempts that never began. */
  takeovers: z.number().optional(),
  /** An ending that is in no journal, since no worker had the session open. `unread` never reached the session. */
  stopped: z
    .object({ status: z.enum(['failed', 'cancelled']), message: z.string(), unread: z.array(remoteMessageSchema) })
    .optional(),
});

export type Project = z.output<typeof projectSchema>;
export type State = z.output<typeof stateSchema>;

/** A message in a session's inbox. The push that holds its receipt also deletes its ref. */
export interface InboxEntry {
  ref: string;
  message: Message;
}

/** A session as it was last fetched. */
export interface RemoteSession {
  tip: string;
  state: State;
  /** Oldest first. */
  inbox: InboxEntry[];
}

export function isInTurn({ summary, stopped }: State): boolean {
  return summary !== undefined && !isAtRest(summary.state) && !stopped;
}

export function needsWorker({ state, inbox }: RemoteSession): boolean {
  return inbox.length > 0 || isInTurn(state);
}
