// The one way to tell a session, a batch or a race what to do. Import its types with `import type`.
import * as z from 'zod';
import { notice, sender } from './event-parts.ts';
import { flagsSchema, payloadSchemas } from './events.ts';

function command<const Type extends string, Fields extends z.ZodRawShape = Record<never, never>>(
  type: Type,
  fields = {} as Fields,
): z.ZodObject<{ type: z.ZodLiteral<Type>; flags: z.ZodOptional<typeof flagsSchema> } & Fields> {
  /** `flags` are choices to take in first. */
  return z.object({ type: z.literal(type), flags: flagsSchema.optional(), ...fields });
}

/** What goes to the model with the user's next message: a command that they ran, or the path of an image. */
export const attachments = z.array(z.union([payloadSchemas['user.command'], z.object({ image: z.string() })]));

export const commandSchema = z.discriminatedUnion('type', [
  /** Starts a turn, or steers the one under way. The user's is also the answer to an open question. */
  command('send', { text: z.string(), goal: z.boolean().optional(), attachments: attachments.optional() }),
  /** From the user to a lead, which passes it to the teammate named `to`. A lead at rest is resumed. */
  command('send_to', { to: z.string(), text: z.string() }),
  /** From one member of a team to another, who reads it at its next step. */
  command('mail', { mail: payloadSchemas['mail.queued'] }),
  command('attach', { attachments }),
  /** Takes back the steering that the model has not been given. */
  command('withdraw'),
  command('rename', { title: z.string() }),
  /** Goes on with unfinished work, on a new budget. `max_cost_usd` is a batch's new cap. */
  command('resume', { max_cost_usd: z.number().positive().optional() }),
  command('answer', {
    answer: z.object({
      id: z.string().optional(),
      decision: z.enum(['once', 'always', 'deny', 'answer']),
      text: z.string().optional(),
    }),
  }),
  command('configure'),
  command('compact'),
  /** `why` is given when it was not the user's wish. */
  command('cancel', { why: notice.optional() }),
  /** Accepts the cautions of these held tasks of a batch, or of all. */
  command('approve', { tasks: z.array(z.string()) }),
  command('merge', {
    squash: z.boolean().optional(),
    message: z.string().optional(),
    verify: z.boolean().optional(),
    ratchet: z.boolean().optional(),
  }),
  /** Undoes the last task's changes or, with `from`, those of every step from that one on. */
  command('undo', { from: z.number().optional() }),
  /** From an attempt to its race. */
  command('attempt_started'),
  command('attempt_passed'),
]);

/** A message keeps its `id` however often it is sent, and is obeyed once. */
export const messageSchema = z.object({ id: z.string().max(200), sender }).and(commandSchema);

export type Sender = z.infer<typeof sender>;
export type Attachment = z.infer<typeof attachments>[number];
export type CancelReason = z.infer<typeof notice>;
export type Command<Type extends string = string> = Extract<z.infer<typeof commandSchema>, { type: Type }>;
export type Message<Type extends string = string> = Command<Type> & { id: string; sender: Sender };

interface Replies {
  /** False: there was nothing to stop. */
  cancel: boolean;
  /** The steering that was taken back. */
  withdraw: string[];
  /** The tasks' names. */
  approve: string[];
}

export type Reply<Sent extends Command> = Sent['type'] extends keyof Replies ? Replies[Sent['type']] : void;
