import { parseJson } from '@orca/base';
import { classify, wrongUrl } from '../failures/classify.ts';
import { FailureError, quote, serverWords } from '../failures/failure.ts';
import type { Endpoint, Failure } from '../protocol.ts';
import { tooLarge } from './fetch.ts';
import { send, textOf } from './send.ts';
import { Watchdog } from './watchdog.ts';

export const MAX_JSON_CHARS = 32_000_000;

interface JsonOptions {
  /** Makes the request a POST. */
  body?: object;
  signal: AbortSignal;
  timeoutMs: number;
}

type JsonResult = { json: unknown; failure?: undefined } | { json?: undefined; failure: Failure };

/** One attempt at a plain JSON endpoint under the base URL, such as `/models` or `/user/balance`. */
export async function requestJson(endpoint: Endpoint, path: string, options: JsonOptions): Promise<JsonResult> {
  const watchdog = new Watchdog(options.signal);
  watchdog.allow(options.timeoutMs, `${path} did not answer within ${options.timeoutMs / 1000} s. Try again.`);
  try {
    const body = options.body && Buffer.from(JSON.stringify(options.body));
    const { response, refusal } = await send(endpoint, path, body, watchdog.signal);
    if (refusal) return { failure: watchdog.verdict ?? classify(refusal, endpoint) };
    let text = '';
    for await (const piece of textOf(response)) {
      text += piece;
      if (text.length > MAX_JSON_CHARS) throw tooLarge(`${MAX_JSON_CHARS} characters`);
    }
    const json = parseJson(text);
    if (json !== undefined) return { json };
    return {
      failure: wrongUrl(endpoint, `did not answer ${path} with JSON.${quote(serverWords(text, endpoint.apiKey))}`),
    };
  } catch (error) {
    if (!(error instanceof FailureError)) throw error;
    return { failure: watchdog.verdict ?? error.failure };
  } finally {
    watchdog.close();
  }
}
