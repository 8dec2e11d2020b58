// Scripts a team on one simulator.
import type { ScriptedReply, SeenRequest } from '@orca/probes/simulator';
import { DONE, fleet } from './background.ts';
import { call, type WorldOptions } from './harness.ts';

type Reply = ScriptedReply | ((request: SeenRequest) => ScriptedReply | Promise<ScriptedReply>);

const textOf = (content: unknown): string => (typeof content === 'string' ? content : '');

/** A teammate is told its name in a note. All that comes before that note is its lead's, if it is a fork. */
export function whoAsks({ body: { messages } }: SeenRequest): { name: string; step: number } {
  const names = messages.map(({ content }) => /^<note>In this team you are ([\w-]+)\./.exec(textOf(content))?.[1]);
  const from = Math.max(0, names.findIndex(Boolean));
  return { name: names[from] ?? 'lead', step: messages.slice(from).filter(({ role }) => role === 'assistant').length };
}

export const together = (...replies: ScriptedReply[]): ScriptedReply => ({
  calls: replies.flatMap(({ calls = [] }) => calls),
});
export const spawn = (name: string, prompt: string, more: object = {}) =>
  call('spawn_teammate', { name, description: `Does ${name}'s part`, prompt, ...more });
export const send = (target: string, message: string) => call('send_message', { target, message });
export const task = (subject: string, more: object = {}) =>
  call('team_task_create', { subject, description: subject, ...more });
export const update = (task_id: string, expected_revision: number, action: string, more: object = {}) =>
  call('team_task_update', { task_id, expected_revision, action, ...more });
export const WAIT = call('wait_agent', { timeout_ms: 600_000 });

/** Each member plays its own replies in order, and then answers "Done." */
export async function team(plays: Record<string, Reply[]>, options: WorldOptions = {}) {
  const w = await fleet((_, __, request) => {
    const { name, step } = whoAsks(request);
    const reply = plays[name]?.[step] ?? DONE;
    return typeof reply === 'function' ? Promise.resolve(reply(request)) : reply;
  }, options);
  const asked = (name: string) => w.simulator.requests.filter((request) => whoAsks(request).name === name);
  return {
    ...w,
    asked,
    /** The text of a member's latest request. */
    heard: (name: string) => (asked(name).at(-1)?.body.messages ?? []).map(({ content }) => textOf(content)).join('\n'),
    sessionOf: (lead: string, name: string) =>
      w.of(lead, 'team.joined').findLast((member) => member.name === name)?.session_id ?? '',
  };
}
