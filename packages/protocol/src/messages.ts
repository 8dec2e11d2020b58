// The one way to tell a session, a batch or a race what to do. Import its types with `import type`.
import * as z from 'zod';
import { backlogSchema } from './batch-events.ts';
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

const task = z.string().optional();

export const commandSchema = z.discriminatedUnion('type', [
  /** Starts a turn, or steers the one under way. The user's also answers an open question. To a batch, for a `task`. */
  command('send', {
    text: z.string(),
    task,
    goal: z.boolean().optional(),
    briefing: z.string().optional(),
    attachments: attachments.optional(),
  }),
  /** From the user to a lead, which passes it to the teammate named `to`. A lead at rest is resumed. */
  command('send_to', { to: z.string(), text: z.string() }),
  /** From one member of a team to another, who reads it at its next step. */
  command('mail', { mail: payloadSchemas['mail.queued'] }),
  command('attach', { attachments }),
  /** Takes back the steering that the model has not been given. */
  command('withdraw'),
  command('rename', { title: z.string() }),
  /** Goes on with unfinished work, on a new budget. `max_cost_usd` is a batch's new cap. */
  command('resume', { task, max_cost_usd: z.number().positive().optional() }),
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
  /** Makes tasks of these proposed follow-ups, or of all. */
  command('accept', { proposals: z.array(z.string()) }),
  /** Takes out what has not landed of a batch's task. */
  command('drop', { task: z.string() }),
  command('update', { backlog: backlogSchema }),
  /** Brings the commit of the user's branch `into` onto a batch's. It differs from that branch since `start`. */
  command('catch_up', { into: z.string(), start: z.string(), commit: z.string() }),
  /** The user has merged a batch that is at work. */
  command('merged', { commit: z.string(), into: z.string(), tip: z.string() }),
  command('merge', {
    squash: z.boolean().optional(),
    message: z.string().optional(),
    verify: z.boolean().optional(),
    ratchet: z.boolean().optional(),
  }),
  /** Undoes the last task's changes or, with `from`, those of every step from that one on. Or a batch's `task`. */
  command('undo', { from: z.number().optional(), task }),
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
  accept: string[];
  update: BacklogChanges;
}

/** The names of the tasks that an update affects, and of those that it would affect had they not started. */
export type BacklogChanges = Record<'added' | 'reworded' | 'dropped' | 'started', string[]>;

export type Reply<Sent extends Command> = Sent['type'] extends keyof Replies ? Replies[Sent['type']] : void;
