import { type ProbeReply, accepted } from './lab.ts';
import type { Probe } from './probe.ts';
import { ASK_FOR_LITTLE, ASK_FOR_MUCH, recordNumber, user } from './prompts.ts';

const MAX_TOKENS = 16;
const TOOL_CAP = 128;
const CONTEXT_WINDOW = 1_048_576;
const OUTPUT_CAP = 128_000;

/** Are more than `TOOL_CAP` tools accepted? */
export const toolCount: Probe = {
  name: 'tool-count',
  assumes: `No, so Orca sends at most ${TOOL_CAP}.`,
  spends: () => ({ requests: 2, promptTokens: 9000, maxTokens: MAX_TOKENS }),
  async run(lab) {
    const send = (length: number): Promise<ProbeReply> =>
      lab.chat({
        tools: Array.from({ length }, (_, index) => recordNumber(`record_${index}`)),
        messages: [user(ASK_FOR_LITTLE)],
        max_tokens: MAX_TOKENS,
      });
    accepted(await send(TOOL_CAP));
    const over = await send(TOOL_CAP + 1);
    if ('refusal' in over) return { seen: `${TOOL_CAP + 1} tools were refused (${over.refusal}).`, agrees: true };
    return { seen: `${TOOL_CAP + 1} tools were accepted.`, agrees: false };
  },
};

/** How does a reply end when it reaches max_tokens? */
export const length: Probe = {
  name: 'length',
  assumes: 'With the finish reason "length", and with reasoning counted against the cap.',
  spends: () => ({ requests: 1, promptTokens: 200, maxTokens: MAX_TOKENS }),
  async run(lab) {
    const { finish, usage } = accepted(await lab.chat({ messages: [user(ASK_FOR_MUCH)], max_tokens: MAX_TOKENS }));
    const seen = `A cap of ${MAX_TOKENS} gave ${usage.completion_tokens} tokens, ${usage.reasoning_tokens} of them reasoning, and the finish reason ${JSON.stringify(finish)}.`;
    if (finish === 'length') return { seen, agrees: usage.completion_tokens <= MAX_TOKENS };
    return {
      seen,
      agrees: false,
      advice: 'Keep max_tokens high: Orca may not notice a reply that this endpoint cuts off.',
    };
  },
};

/** Which models are served, and with what limits? */
export const models: Probe = {
  name: 'models',
  assumes: `The chosen model is listed, with a window of ${CONTEXT_WINDOW} tokens and room for ${OUTPUT_CAP} of output.`,
  spends: () => ({ requests: 0, promptTokens: 0, maxTokens: 0 }),
  async run(lab) {
    const listed = await lab.listModels();
    const lines = listed.map(
      (model) =>
        `${model.id}: window ${model.context_window ?? 'not given'}, output ${model.max_output_tokens ?? 'not given'}`,
    );
    const seen = lines.join('\n') || 'No models are listed.';
    const chosen = listed.find(({ id }) => id === lab.model);
    if (!chosen) return { seen, agrees: false, advice: `Set model to a listed name: ${lab.model} is not one.` };

    if (chosen.context_window === undefined) {
      return {
        seen,
        agrees: null,
        advice: "The window is not listed. Set context_window from the host's documentation.",
      };
    }
    const settings = [];
    if (chosen.context_window !== CONTEXT_WINDOW) settings.push(`context_window = ${chosen.context_window}`);
    if ((chosen.max_output_tokens ?? OUTPUT_CAP) < OUTPUT_CAP)
      settings.push(`max_tokens = ${chosen.max_output_tokens}`);
    return settings.length > 0
      ? { seen, agrees: false, advice: `Set ${settings.join(' and ')}.` }
      : { seen, agrees: true };
  },
};
