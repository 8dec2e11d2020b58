import { isObject } from '@orca/base';
import type { Endpoint, Failure, RequestSettings } from '../protocol.ts';
import { adaptation } from './adapt.ts';
import { parseRetryAfter } from './backoff.ts';
import { failure, isHtml, quote, serverWords } from './failure.ts';
import {
  ABOUT_SIZE,
  AFFORDABLE,
  BUSY,
  CONTENT_RISK,
  NO_BALANCE,
  NO_IMAGES,
  OVERFLOWS,
  SIZES,
  UNKNOWN_MODEL,
} from './wordings.ts';

export interface Refusal {
  status: number;
  /** Parsed JSON, or else the text. */
  body: unknown;
  headers?: Headers;
}

/** With less room than this, a reply would be cut off before it did anything. */
const MIN_AFFORDABLE_TOKENS = 1024;

/** By status and then by wording, since DeepSeek's `code` is the same for nearly every error. */
export function classify(refusal: Refusal, endpoint: Endpoint, settings?: RequestSettings): Failure {
  const { status, body, headers } = refusal;
  const words = serverWords(body, endpoint.apiKey);
  const said = quote(words);
  const retryAfter = parseRetryAfter(headers?.get('retry-after') ?? null);
  const later = retryAfter === undefined ? {} : { retry_after_ms: retryAfter };

  if (status === 401) {
    return failure(
      'auth',
      `The API key was refused (HTTP 401).${said} Set ${endpoint.keyName ?? 'DEEPSEEK_API_KEY'} to a key for ${shownUrl(endpoint)}.`,
    );
  }
  if (status === 402) {
    if (retryAfter !== undefined && !NO_BALANCE.test(words)) {
      return failure('rate_limit', `The account's credit is held by other requests (HTTP 402).${said}`, later);
    }
    // Each step leaves less, so asking for all that is left would have every request refused once.
    const max_tokens = Math.floor(0.9 * Number(AFFORDABLE.exec(words)?.[1]));
    if (settings && max_tokens >= MIN_AFFORDABLE_TOKENS && max_tokens < settings.max_tokens) {
      const message = `The balance is low, so replies are now limited to ${max_tokens} tokens.${said}`;
      return failure('unsupported', message, { adapt: { max_tokens } });
    }
    return failure(
      'balance',
      `The account's balance is used up (HTTP 402).${said} Top it up, then resume the session.`,
    );
  }
  if (status === 429) {
    const advice = 'Wait, run fewer sessions at once, or top up: a low balance lowers the limit.';
    return failure('rate_limit', `The rate limit was reached (HTTP 429).${said} ${advice}`, later);
  }
  if (CONTENT_RISK.test(words)) {
    const advice = 'The same text will be refused again: fork the session from before it, or start a new one.';
    return failure('content_filter', `The content filter refused the request.${said} ${advice}`);
  }
  if (status === 413 || OVERFLOWS.some((pattern) => pattern.test(words))) {
    const message = `The request is too large for the model.${said} Compact the session or lower max_tokens.`;
    return failure('overflow', message, overflowSizes(words, body));
  }
  if (settings && !settings.dialect.text_only && NO_IMAGES.test(words)) {
    const adapt = { dialect: { ...settings.dialect, text_only: true } };
    return failure('unsupported', `The server does not accept images, so they are left out.${said}`, { adapt });
  }
  if (status === 503 || status === 529 || ((status === 200 || status >= 500) && BUSY.test(words))) {
    return failure(
      'capacity',
      `The server is at capacity (HTTP ${status}).${said} Try later, or set fallback_model.`,
      later,
    );
  }
  if (status === 200) return failure('server', `The server failed after accepting the request.${said} Try again.`);
  if (status === 408 || status === 409 || (status >= 500 && status !== 501)) {
    return failure('server', `The server failed (HTTP ${status}).${said} Try again later.`, later);
  }
  if (settings && !isHtml(body)) {
    if (UNKNOWN_MODEL.test(words)) {
      return failure(
        'unknown_model',
        `The server has no model named "${settings.model}".${said} Choose another with --model.`,
      );
    }
    const plainer = adaptation(words, settings);
    if (plainer) {
      return failure('unsupported', `The server does not accept ${plainer.rejected}.${said}`, { adapt: plainer.adapt });
    }
  }
  if (status === 407) {
    return failure('connection', `The proxy wants credentials (HTTP 407).${said} Put them in its URL.`, {
      retryable: false,
    });
  }
  if (status === 403 && !isHtml(body)) {
    return failure('auth', `Access was denied (HTTP 403).${said} Check what this API key may use.`);
  }
  if (status < 400) {
    const target = serverWords(headers?.get('location') ?? 'another address', endpoint.apiKey).slice(0, 200);
    return wrongUrl(endpoint, `redirects to ${target} (HTTP ${status}), and the key is not sent after redirects.`);
  }
  if ([404, 405, 410, 501].includes(status) || isHtml(body)) {
    return wrongUrl(endpoint, `does not serve this API (HTTP ${status}).${said}`);
  }
  const advice = 'Sending it again will not help; `orca export` prints the request.';
  return failure('bad_request', `The server rejected the request (HTTP ${status}).${said} ${advice}`, {
    about_size: ABOUT_SIZE.test(words),
  });
}

/** An error inside a 200. A gateway puts there the status that it got from the host behind it. */
export function classifyFrame(frame: Record<string, unknown>, endpoint: Endpoint, settings: RequestSettings): Failure {
  const code = Number((isObject(frame.error) ? frame.error : frame).code);
  const status = [400, 401, 402, 403, 413, 422, 429].includes(code) ? code : 200;
  return classify({ status, body: frame }, endpoint, settings);
}

export function wrongUrl(endpoint: Endpoint, problem: string): Failure {
  const advice = 'Check --base-url or DEEPSEEK_BASE_URL; many hosts need it to end in /v1.';
  return failure('wrong_url', `The base URL ${shownUrl(endpoint)} ${problem} ${advice}`);
}

/** For a request that got no answer, or lost it midway. */
export function classifyNetworkError(error: unknown, endpoint: Endpoint, proxied: boolean): Failure {
  const code = isObject(error) && typeof error.code === 'string' ? error.code : '';
  const reason = serverWords((error instanceof Error && error.message) || code, endpoint.apiKey);
  const connection = `The connection to ${shownUrl(endpoint)} failed (${reason}).`;

  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    const advice = 'If your network has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS.';
    return failure('connection', `${connection} ${advice}`, { retryable: false });
  }
  if (proxied) {
    const retryable = !/^ENOTFOUND$|SOCKS5_AUTH/.test(code) && !/\(40[37]\)/.test(reason);
    return failure('connection', `${connection} Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY.`, { retryable });
  }
  if (code === 'ENOTFOUND') return wrongUrl(endpoint, `names a host that was not found (${reason}).`);
  if (code === 'HPE_INVALID_CONSTANT' || /wrong version number/i.test(reason)) {
    return wrongUrl(endpoint, 'does not speak the protocol that it names (http or https).');
  }
  return failure('connection', `${connection} Check the network and the base URL.`);
}

/** Credentials and queries may be secret. */
function shownUrl({ baseUrl, apiKey }: Endpoint): string {
  return serverWords(baseUrl.replace(/(?<=^|\/\/)[^/]*@|[?#].*/g, ''), apiKey.length >= 8 ? apiKey : '') || '""';
}

function overflowSizes(words: string, body: unknown): Pick<Failure, 'context_window' | 'prompt_tokens'> {
  // llama.cpp gives the numbers as fields instead.
  const fields = isObject(body) && isObject(body.error) ? body.error : {};
  const found = [...OVERFLOWS, ...SIZES].map((pattern) => pattern.exec(words)?.groups);
  const read = (name: string, field: unknown): number =>
    Number(found.find((groups) => groups?.[name])?.[name]?.replaceAll(',', '') ?? field);
  const window = read('window', fields.n_ctx);
  const prompt = read('prompt', fields.n_prompt_tokens);
  return { ...(window > 0 && { context_window: window }), ...(prompt > 0 && { prompt_tokens: prompt }) };
}
