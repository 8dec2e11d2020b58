// Eight teammates pass one message round a ring, each waking the next.
import type { ScriptedReply, SeenRequest } from '@orca/probes/simulator';
import type { Agent, Team } from './agents.ts';
import { type Figures, median, withPeakMemory } from './measures.ts';
import { type Exchange, withRig } from './rig.ts';

const MEMBERS = 8;
const MESSAGES = 500;
const PROMPT = 'Lead the relay';

export function team(agent: Agent): Promise<Figures> {
  const { command, sendTool } = agent.team as Team;
  let exchanges: Exchange[] = [];
  /** The request that sent the first message, and then each one that carried a message to its receiver. */
  const hops: Exchange[] = [];
  let finish = (): void => {};
  const finished = new Promise<void>((resolve) => (finish = resolve));

  function passOn({ raw }: SeenRequest): ScriptedReply {
    const bytes = Buffer.byteLength(raw);
    const number = hops.push(exchanges.findLast((each) => each.bytes === bytes && each.receivedAt) as Exchange);
    if (number <= MESSAGES)
      return {
        calls: [{ name: sendTool, arguments: { target: `m${number % MEMBERS}`, message: `Baton ${number}.` } }],
      };
    finish();
    return { text: 'The last one.' };
  }

  function play(request: SeenRequest): ScriptedReply {
    const { messages, tools } = request.body;
    const hears = (text: string): boolean =>
      messages.some(({ role, content }) => role === 'user' && JSON.stringify(content).includes(text));
    if (!tools) return { text: 'A title' };
    if (!hears(PROMPT)) return hears(`Baton ${hops.length}.`) ? passOn(request) : { text: 'Ready.' };
    if (hops.length > 0) return { text: 'All passed.', hold: finished };
    if (messages.some(({ role }) => role === 'tool')) return passOn(request);
    return {
      calls: Array.from({ length: MEMBERS }, (_, at) => ({
        name: 'spawn_teammate',
        arguments: { name: `m${at}`, description: 'A runner', prompt: 'Stand by.' },
      })),
    };
  }

  return withRig(agent, { reads: 0, play }, async (rig) => {
    ({ exchanges } = rig);
    const { seconds, megabytes } = await withPeakMemory(rig, () => rig.run(command(PROMPT)));
    if (hops.length !== MESSAGES + 1) throw new Error(`${hops.length - 1} of ${MESSAGES} messages were passed.`);
    const gaps = hops.slice(1).map(({ receivedAt }, at) => receivedAt - (hops[at]?.answeredAt ?? 0));
    return {
      "From a send to the receiver's request, ms": median(gaps),
      'The same, 95th percentile, ms': gaps.toSorted((a, b) => a - b)[Math.floor(MESSAGES * 0.95)] ?? Number.NaN,
      '500 messages, s': seconds,
      '500 messages, MB': megabytes,
    };
  });
}
