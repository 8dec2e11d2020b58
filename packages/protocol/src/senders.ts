// Who may send what. Only the user's messages carry the user's authority.
import { OrcaError } from '@orca/base';
import type { Payload } from './events.ts';
import type { Command, Message, Sender } from './messages.ts';
import { FROM_ORCA, FROM_USER } from './team.ts';

export const USER: Sender = { kind: 'user' };
/** For text that Orca words itself, which may quote files and commands. */
export const ORCA: Sender = { kind: 'machine', id: FROM_ORCA };

/** A machine, such as a batch, acts on terms that the user gave it. An agent can only speak. */
const MAY_SEND: Record<'agent' | 'machine', Command['type'][]> = {
  agent: ['send', 'mail'],
  machine: ['send', 'mail', 'resume', 'cancel', 'attempt_started', 'attempt_passed'],
};

function newId(): string {
  return `${Date.now().toString(36)}-${Math.random().toString(36).slice(2)}`;
}

export function toMessage<Sent extends Command>(command: Sent, sender = USER, id = newId()): Sent & Message {
  return { ...command, id, sender } as Sent & Message;
}

export function checkAuthority(message: Message): void {
  const { type, sender, flags } = message;
  if (sender.kind === 'user') return;
  if (message.type === 'mail' && (message.mail.from !== sender.id || sender.id === FROM_USER))
    throw new OrcaError(`Mail from ${sender.id} may not be signed by ${message.mail.from}.`);
  if (!MAY_SEND[sender.kind].includes(type) || (flags && sender.kind === 'agent'))
    throw new OrcaError(`Only the user may send \`${type}\`${flags ? ' with settings' : ''}.`);
}

/** What a journal keeps of a message. What it asked for is in the records that are written with it. */
export function receiptOf({ id, sender, type }: Message): Payload<'message.received'> {
  return { id, sender, type };
}
