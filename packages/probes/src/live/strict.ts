import { isObject, parseJson } from '@orca/base';
import { toStrictSchema } from '@orca/provider';
import { updatePlan } from '@orca/tools';
import { type ProbeReply, accepted, type Said } from './lab.ts';
import type { Probe } from './probe.ts';
import { ASK_FOR_LITTLE, ASK_FOR_PLAN, recordNumber, user } from './prompts.ts';

const PLAN_TOKENS = 1024;
const BRIEF_TOKENS = 16;

/** Does strict mode keep update_plan calls to their schema, and how often do plain calls stray? */
export const strictConformance: Probe = {
  name: 'strict-conformance',
  assumes: 'Strict calls on /beta always fit the schema. Plain calls may not, and are repaired.',
  spends: (runs) => ({ requests: 2 * runs, promptTokens: 700, maxTokens: PLAN_TOKENS }),
  async run(lab) {
    const { name, description, parameters } = updatePlan;
    const request = (schema: object): object => ({
      tools: [{ type: 'function', function: { name, description, ...schema } }],
      messages: [user(ASK_FOR_PLAN)],
      max_tokens: PLAN_TOKENS,
    });
    const plainReplies: Said[] = [];
    const strictReplies: Said[] = [];
    for (let run = 0; run < lab.runs; run++) {
      plainReplies.push(accepted(await lab.chat(request({ parameters }))));
      const answer = await lab.chat(request({ parameters: toStrictSchema(parameters), strict: true }), 'beta');
      if ('refusal' in answer) {
        return {
          seen: `Strict mode was refused (${answer.refusal}).`,
          agrees: false,
          advice: 'Set strict_tools = "off".',
        };
      }
      strictReplies.push(answer);
    }

    const plain = tally(plainReplies);
    const strict = tally(strictReplies);
    const seen = `${strict.valid} of ${strict.calls} strict calls and ${plain.valid} of ${plain.calls} plain calls fit the schema.`;
    if (strict.calls === 0) return { seen, agrees: null };
    if (strict.valid < strict.calls) return { seen, agrees: false, advice: 'Set strict_tools = "off".' };
    const advice = 'For fewer repairs, end base_url in /beta, which turns strict mode on.';
    return { seen, agrees: true, advice: plain.valid < plain.calls ? advice : undefined };
  },
};

/** Judges calls as written, before any repair. One cut off by the output cap says nothing of the schema. */
function tally(replies: Said[]): { calls: number; valid: number } {
  const calls = replies.flatMap(({ finish, calls }) => (finish === 'length' ? [] : calls));
  return { calls: calls.length, valid: calls.filter((call) => fitsPlan(call.function.arguments)).length };
}

function fitsPlan(text: string): boolean {
  const args = parseJson(text);
  return isObject(args) && updatePlan.validate(args).length === 0;
}

/** Can strict and plain tools share a request? */
export const strictMixed: Probe = {
  name: 'strict-mixed',
  assumes: 'No: either every tool is strict or none is.',
  spends: () => ({ requests: 2, promptTokens: 500, maxTokens: BRIEF_TOKENS }),
  async run(lab) {
    const send = (second: object): Promise<ProbeReply> =>
      lab.chat(
        { tools: [recordNumber('first', true), second], messages: [user(ASK_FOR_LITTLE)], max_tokens: BRIEF_TOKENS },
        'beta',
      );
    accepted(await send(recordNumber('second', true)));
    const mixed = await send(recordNumber('second'));
    if ('refusal' in mixed) return { seen: `The mix was refused (${mixed.refusal}).`, agrees: true };
    return { seen: 'The mix was accepted.', agrees: false, advice: 'You can set strict_tools = "allowlist".' };
  },
};
