import { isObject, parseJson } from '@orca/base';
import { createParser } from 'eventsource-parser';
import { wrongUrl } from '../failures/classify.ts';
import { FailureError, isHtml, quote, serverWords } from '../failures/failure.ts';
import type { Endpoint } from '../protocol.ts';
import { type Incoming, tooLarge } from '../transport/fetch.ts';
import { MAX_JSON_CHARS } from '../transport/json.ts';
import { textOf } from '../transport/send.ts';

export const DONE = Symbol('done');

/**
 * The JSON values in a 200, as they arrive: one per event, or just one when the host did not stream. The body
 * decides which, because hosts ignore `stream` and gateways mislabel what they pass on.
 */
export async function* framesOf(response: Incoming, endpoint: Endpoint): AsyncGenerator<unknown[]> {
  let frames: unknown[] = [];
  // The text since the last event; all of it, for a body that is not a stream.
  let unframed = '';
  let streamed: boolean | undefined;
  const parser = createParser({
    onEvent({ event, data }) {
      unframed = '';
      if (event === 'error') frames.push({ error: parseJson(data) ?? data });
      else if (data.trim() === '[DONE]') frames.push(DONE);
      else if (data.trim() && event !== 'ping') frames.push(parseJson(data));
    },
    // A queue timeout can follow the keep-alive comments as bare JSON.
    onError({ line }) {
      if (line?.startsWith('{')) frames.push(parseJson(line));
    },
  });

  for await (const text of textOf(response)) {
    unframed += text;
    if (unframed.length > MAX_JSON_CHARS) throw tooLarge(`${MAX_JSON_CHARS} characters in one piece`);
    if (streamed === undefined && text.trim()) streamed = /^[:deir]/.test(text.trimStart());
    if (!streamed) continue;
    parser.feed(text);
    yield frames;
    frames = [];
  }

  const labelledStream = response.headers.get('content-type')?.includes('event-stream');
  if (streamed && (labelledStream || !unframed || /^(:|data:)/m.test(unframed))) {
    parser.feed('\n\n');
    yield frames;
  } else if (streamed !== undefined) {
    yield [wholeReply(unframed, endpoint)];
  }
}

function wholeReply(text: string, endpoint: Endpoint): unknown {
  const json = parseJson(text);
  const cutShort = json === undefined && text.trimStart().startsWith('{');
  if (cutShort || (isObject(json) && (json.choices || json.error || json.detail))) return json;
  const problem = `answered with ${isHtml(text) ? 'a web page' : 'something else'} instead of a chat completion.`;
  throw new FailureError('wrong_url', wrongUrl(endpoint, problem + quote(serverWords(text, endpoint.apiKey))).message);
}
