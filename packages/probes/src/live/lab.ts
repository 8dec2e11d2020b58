// A probe's way to the endpoint. Bodies are written by hand, since many are ones that Orca itself would never send.

import {
  type Endpoint,
  type ListedModel,
  readModelList,
  requestJson,
  type Usage,
  usageOf,
  usageSchema,
} from '@orca/provider';
import * as z from 'zod';

export interface ProbeOptions {
  endpoint: Endpoint;
  model: string;
  /** How many times a probe that samples the model asks it. */
  runs: number;
  signal: AbortSignal;
}

export type Route = 'default' | 'beta';

export interface Said {
  text: string;
  reasoning: string;
  reasoningField: 'reasoning_content' | 'reasoning';
  calls: z.infer<typeof call>[];
  finish: string | null;
  usage: Usage;
}

export type ProbeReply = Said | { refusal: string };

export interface Lab extends ProbeOptions {
  /** The usage of every reply so far. */
  spent: Usage;
  chat(body: object, route?: Route): Promise<ProbeReply>;
  listModels(): Promise<ListedModel[]>;
}

/** Ends a probe when something other than its question went wrong. It never leaves `runProbes`. */
export class Inconclusive extends Error {}

const TIMEOUT_MS = 180_000;
const NO_USAGE: Usage = { prompt_tokens: 0, cache_hit_tokens: 0, completion_tokens: 0, reasoning_tokens: 0 };

const call = z.object({
  id: z.string(),
  type: z.literal('function').default('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
});
const choice = z.object({
  finish_reason: z.string().nullish(),
  message: z.object({
    content: z.string().nullish(),
    reasoning_content: z.string().nullish(),
    reasoning: z.string().nullish(),
    tool_calls: z.array(call).nullish(),
  }),
});
const completion = z.object({ choices: z.tuple([choice], choice), usage: usageSchema.nullish() });

/** For a request that must pass before the probe's real question means anything. */
export function accepted(answer: ProbeReply): Said {
  if ('refusal' in answer) throw new Inconclusive(`An ordinary request was refused (${answer.refusal}).`);
  return answer;
}

export function createLab(options: ProbeOptions): Lab {
  const { endpoint, model, signal } = options;
  const spent = { ...NO_USAGE };
  const request = (route: Route, path: string, body?: object): ReturnType<typeof requestJson> =>
    requestJson({ ...endpoint, baseUrl: baseUrlOf(route, endpoint.baseUrl) }, path, {
      body,
      signal,
      timeoutMs: TIMEOUT_MS,
    });

  return {
    ...options,
    spent,
    async chat(body, route = 'default') {
      const settings = { model, thinking: { type: 'enabled' }, reasoning_effort: 'low' };
      const { json, failure } = await request(route, '/chat/completions', { ...settings, ...body });
      if (failure?.kind === 'wrong_url' && route === 'beta') return { refusal: 'this host has no /beta' };
      // The server's own words, without the advice that a session would need.
      if (failure?.kind === 'bad_request') return { refusal: /".*"/.exec(failure.message)?.[0] ?? 'no reason given' };
      if (failure) throw new Inconclusive(failure.message);
      const said = readCompletion(json);
      for (const key of Object.keys(spent) as (keyof Usage)[]) spent[key] += said.usage[key];
      return said;
    },
    async listModels() {
      const { json, failure } = await request('default', '/models');
      const list = readModelList(json);
      if (!list) throw new Inconclusive(failure?.message ?? 'The answer to /models is not a list of models.');
      return list;
    },
  };
}

function baseUrlOf(route: Route, configured: string): string {
  const base = configured.trim().replace(/(\/chat\/completions)?\/*$/, '');
  return route === 'default' ? base.replace(/\/beta$/, '') : `${base.replace(/\/(beta|v1)$/, '')}/beta`;
}

function readCompletion(json: unknown): Said {
  const parsed = completion.safeParse(json).data;
  if (!parsed) throw new Inconclusive('The server answered 200 without a reply. It may be busy: try again later.');
  const [{ message, finish_reason }] = parsed.choices;
  return {
    text: message.content ?? '',
    reasoning: message.reasoning_content ?? message.reasoning ?? '',
    reasoningField: message.reasoning_content == null && message.reasoning != null ? 'reasoning' : 'reasoning_content',
    calls: message.tool_calls ?? [],
    finish: finish_reason ?? null,
    usage: usageOf(parsed) ?? NO_USAGE,
  };
}
