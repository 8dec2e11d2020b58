import type { ProbeReply, Lab, Route, Said } from './lab.ts';
import type { Observation, Probe } from './probe.ts';
import { ASK_FOR_CALL, recordNumber, user } from './prompts.ts';

const MAX_TOKENS = 1024;
/** The model often calls a tool without reasoning, which leaves nothing to replay. */
const ATTEMPTS = 3;
const ROUTES: Route[] = ['default', 'beta'];

const opening = { tools: [recordNumber()], messages: [user(ASK_FOR_CALL)], max_tokens: MAX_TOKENS };

/** Must reasoning be sent back with the calls that it led to? */
export const reasoningReplay: Probe = {
  name: 'reasoning-replay',
  assumes:
    'Replayed or empty reasoning is accepted. Missing reasoning is refused once the server has forgotten the call.',
  spends: () => ({ requests: ROUTES.length * (ATTEMPTS + 5), promptTokens: 400 + MAX_TOKENS, maxTokens: MAX_TOKENS }),
  async run(lab) {
    const results: Observation[] = [];
    for (const route of ROUTES) results.push(await tryRoute(lab, route));
    const told = results.filter(({ agrees }) => agrees !== null);
    return {
      seen: results.map(({ seen }, index) => `On the ${ROUTES[index]} endpoint: ${seen}`).join('\n'),
      agrees: told.length > 0 ? told.every(({ agrees }) => agrees) : null,
      advice: results.find(({ advice }) => advice)?.advice,
    };
  },
};

async function tryRoute(lab: Lab, route: Route): Promise<Observation> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const first = await lab.chat(opening, route);
    if ('refusal' in first) return { seen: `the first request was refused (${first.refusal}).`, agrees: null };
    if (first.reasoning && first.calls.length > 0) return replay(lab, route, first);
  }
  return { seen: `the model did not both reason and call the tool in ${ATTEMPTS} tries.`, agrees: null };
}

async function replay(lab: Lab, route: Route, first: Said): Promise<Observation> {
  // An id that the server never issued stands in for one that it has forgotten.
  const send = (ids: 'warm' | 'cold', reasoning: string | undefined): Promise<ProbeReply> => {
    const calls = first.calls.map((call, index) => (ids === 'warm' ? call : { ...call, id: `call_cold_${index}` }));
    const messages = [
      ...opening.messages,
      { role: 'assistant', content: first.text, [first.reasoningField]: reasoning, tool_calls: calls },
      ...calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: 'Recorded.' })),
    ];
    return lab.chat({ ...opening, messages }, route);
  };
  const answers = {
    'warm, replayed': await send('warm', first.reasoning),
    'warm, missing': await send('warm', undefined),
    'cold, replayed': await send('cold', first.reasoning),
    'cold, empty': await send('cold', ''),
    'cold, missing': await send('cold', undefined),
  };
  const lines = Object.entries(answers).map(
    ([label, answer]) =>
      `  ${label}: ${'refusal' in answer ? `refused (${answer.refusal})` : `accepted, ${answer.usage.prompt_tokens} prompt tokens`}`,
  );
  const seen = [`the model reasoned for ${first.usage.reasoning_tokens} tokens.`, ...lines].join('\n');
  const accepts = (label: keyof typeof answers): boolean => !('refusal' in answers[label]);

  if (!accepts('warm, replayed') || !accepts('cold, replayed') || !accepts('cold, empty')) {
    return {
      seen,
      agrees: false,
      advice: 'This endpoint refuses histories that Orca sends. Try another base_url or model.',
    };
  }
  return { seen, agrees: !accepts('cold, missing') };
}
