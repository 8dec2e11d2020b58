// A team's records. Those named `team.` are in the lead's journal, which is the team's, and the others in each member's own.
import * as z from 'zod';
import { array, boolean, number, object, string } from 'zod';
import { check, json } from './event-parts.ts';

const memberStatus = z.enum(['provisioning', 'running', 'idle', 'inactive', 'failed']);

const task = object({
  id: string(),
  revision: number(),
  subject: string(),
  description: string(),
  status: z.enum(['pending', 'in_progress', 'completed', 'deleted']),
  owner: string().optional(),
  blocked_by: array(string()),
  write_scopes: array(string()),
});

export const teamSchemas = {
  'team.joined': object({
    name: string(),
    session_id: string(),
    description: string(),
    context: z.enum(['fresh', 'fork']),
    role: string().optional(),
    delegated_by: string().optional(),
  }).describe(
    'A member got its session; again if that was lost. With `delegated_by`, it does one task for that member, and is no teammate.',
  ),
  'team.status': object({
    name: string(),
    status: memberStatus,
    turn: number().optional(),
    reason: string().optional(),
    paused: boolean().optional(),
  }).describe('A member was given work, or its `turn` ended. One that is `paused` goes on when the lead is resumed.'),
  'team.sent': object({
    id: string(),
    from: string(),
    to: string(),
    text: string(),
    key: string().optional(),
  }).describe(
    'A message was sent to a member: by another, by the `user`, or by `orca`, whose notices wake no teammate. `key` names the call or the turn that sent it.',
  ),
  'team.delivered': object({ ids: array(string()) }).describe("These messages entered their receiver's history."),
  'team.task': object({ by: string(), action: string(), task }).describe(
    'A task on the board was created or changed, and now stands like this.',
  ),
  'team.changed': object({ name: string(), files: array(string()) }).describe(
    "A member changed these files, for the first time since the user's last prompt.",
  ),
  'team.checked': object({
    name: string(),
    checks: array(check),
    cleared: array(string()).optional(),
    stash: array(z.enum(['push', 'pop'])).optional(),
  }).describe("A member ran these checks, which count as the lead's evidence."),
  'mail.queued': object({ id: string(), from: string(), text: string() }).describe(
    "A team's message reached this session's mailbox.",
  ),
  'mail.taken': object({ count: number() }).describe('Queued mail entered the history.'),
  'history.inherited': object({ messages: array(json) }).describe(
    "A teammate that is a fork starts with these messages of its lead's.",
  ),
};

export type MemberStatus = z.infer<typeof memberStatus>;
export type TeamTask = z.infer<typeof task>;
