import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { RequestSettings } from '../protocol.ts';
import { KEY, SETTINGS } from '../testing/host.ts';
import { parseRetryAfter, retryDelayMs } from './backoff.ts';
import { classify, classifyNetworkError } from './classify.ts';
import { failure } from './failure.ts';

const endpoint = { baseUrl: 'http://me:password@127.0.0.1/v1?token=password', apiKey: KEY, env: {} };
const refused = (status: number, message: string, settings = SETTINGS) =>
  classify({ status, body: { error: { message, code: 'invalid_request_error' } } }, endpoint, settings);
const STRICT: RequestSettings = { ...SETTINGS, dialect: { ...SETTINGS.dialect, strict: 'all' } };

it.each([
  [401, 'Authentication Fails, Your api key: ****cdef is invalid', 'auth', false],
  [403, 'This key may not use the model', 'auth', false],
  [402, 'Insufficient Balance', 'balance', false],
  [429, 'Too many requests. Please top up your balance to restore your concurrency.', 'rate_limit', true],
  [503, 'Service is too busy.', 'capacity', true],
  [500, 'Internal error', 'server', true],
  [400, 'Content Exists Risk', 'content_filter', false],
  [400, 'The supported API model names are deepseek-flash, deepseek-v4-pro, but you passed x.', 'unknown_model', false],
  [400, 'k2-thinking is not a valid model ID', 'unknown_model', false],
  [404, 'Not Found', 'wrong_url', false],
  [400, 'Input token exceed the limit', 'overflow', false],
  [413, 'Payload Too Large', 'overflow', false],
  [400, 'The `reasoning_content` in the thinking mode must be passed back to the API.', 'bad_request', false],
  [400, 'Thinking mode does not support this tool_choice', 'bad_request', false],
  [400, 'Invalid assistant message: content or tool_calls must be set', 'bad_request', false],
])('reads %i "%s" as %s, and quotes it', (status, message, kind, retryable) => {
  expect(refused(status, message)).toMatchObject({ kind, retryable, message: expect.stringContaining(message) });
});

it.each([
  "This model's maximum context length is 32768 tokens. However, you requested 129000 tokens (1000 in the messages, 128000 in the completion).",
  "'max_tokens' is too large: 128000. This model's maximum context length is 32768 tokens and your request has 1000 input tokens",
  'request (1,000 tokens) exceeds the available context size (32,768 tokens)',
])('takes the sizes from "%s"', (message) => {
  expect(refused(400, message)).toMatchObject({ kind: 'overflow', context_window: 32768, prompt_tokens: 1000 });
});

it.each([
  ['ENOTFOUND', 'wrong_url', false],
  ['EAI_AGAIN', 'connection', true],
  ['ECONNREFUSED', 'connection', true],
  ['SELF_SIGNED_CERT_IN_CHAIN', 'connection', false],
])('reads the network error %s as %s', (code, kind, retryable) => {
  expect(classifyNetworkError(Object.assign(new Error(), { code }), endpoint, false)).toMatchObject({
    kind,
    retryable,
  });
});

describe('a message', () => {
  it('holds no secret or control character, and is short', () => {
    const { message } = refused(401, `\u001b[2J\u009b ${'x'.repeat(785)} ${KEY} ${'y'.repeat(1e6)}`);
    expect(message).not.toMatch(/sk-0|password|\p{Cc}/u);
    expect(message.length).toBeLessThan(1100);
  });

  it.each([
    ['<html><style>p{}</style><h1>502 Bad Gateway</h1></html>', '"502 Bad Gateway"'],
    [{ error: { message: 'Failed', detail: 'no route' } }, '"Failed: no route"'],
    [{ reason: 'odd' }, '{"reason":"odd"}'],
  ])('shows the body %j', (body, shown) => {
    expect(classify({ status: 502, body }, endpoint).message).toContain(shown);
  });
});

describe('a host that accepts less', () => {
  const cases = [
    [
      'Unrecognized request arguments supplied: thinking, reasoning_effort',
      { dialect: { omit: ['thinking', 'reasoning_effort'] } },
    ],
    ['unknown field `thinking`, expected one of `stream`, `reasoning_effort`', { dialect: { omit: ['thinking'] } }],
    ['stream_options: Extra inputs are not permitted', { dialect: { stream: true, omit: ['stream_options'] } }],
    ['Streaming is not supported with tools', { dialect: { stream: false } }],
    ["property 'reasoning_content' is unsupported", { dialect: { reasoning_field: 'reasoning' } }],
    ["property 'reasoning' is unsupported, as is 'reasoning_content'", { dialect: { omit: ['reasoning_content'] } }],
    ['Cannot use strict tool with non-strict tool in the same request', { dialect: { strict: 'off' } }],
    ['Invalid tool parameters schema : unknown variant `uri`', { dialect: { strict: 'off' } }],
    ['Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', { max_tokens: 8192 }],
    ['max_tokens is too large: 128000. This model supports at most 16,384 completion tokens', { max_tokens: 16384 }],
    ["Unsupported parameter: 'max_tokens'", { dialect: { omit: ['max_tokens'] } }],
  ] as const;

  it.each(cases)('gets a plainer request after "%s"', (message, adapt) => {
    expect(refused(400, message, STRICT)).toMatchObject({ kind: 'unsupported', retryable: false, adapt });
  });

  it.each([
    [400, 'messages[1]: unknown variant `image_url`, expected `text`'],
    [400, 'Model do not support image input'],
    [400, 'deepseek-v4-flash is not a multimodal model'],
    [404, 'No endpoints found that support image input'],
    [500, 'image input is not supported'],
  ])('is sent no more images after a %i that says "%s"', (status, message) => {
    const { adapt } = refused(status, message, SETTINGS);
    expect(adapt).toMatchObject({ dialect: { text_only: true } });
    expect(refused(status, message, { ...SETTINGS, ...adapt }).adapt).toBeUndefined();
  });

  it('is not blamed for fields that it only echoes', () => {
    const detail = [
      { loc: ['body', 'thinking'], msg: 'Extra inputs are not permitted', input: { reasoning_effort: 'high' } },
    ];
    expect(classify({ status: 422, body: { detail } }, endpoint, SETTINGS).adapt?.dialect?.omit).toEqual(['thinking']);
  });

  it('never gets the same request twice, whatever it says', () => {
    const complaints = fc.array(fc.constantFrom(...cases.map(([message]) => message)), {
      minLength: 40,
      maxLength: 40,
    });
    const property = fc.property(complaints, (messages) => {
      let settings = STRICT;
      const tried = [JSON.stringify(settings)];
      for (const message of messages) {
        const { adapt } = refused(400, message, settings);
        settings = { ...settings, ...adapt };
        if (adapt) tried.push(JSON.stringify(settings));
      }
      expect(new Set(tried).size).toBe(tried.length);
      expect(tried.length).toBeLessThanOrEqual(11);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('backing off', () => {
  const busy = failure('capacity', '');

  it('doubles, with jitter, up to a minute', () => {
    expect([1, 2, 3, 9, 5000].map((attempt) => retryDelayMs(attempt, busy, () => 1))).toEqual([
      500, 1000, 2000, 60_000, 60_000,
    ]);
    expect(retryDelayMs(3, busy, () => 0)).toBe(1000);
  });

  it.each([
    ['0', 0],
    ['1.5', 1500],
    ['86400', 60_000],
    ['Wed, 21 Oct 2015 07:28:00 GMT', 0],
    ['soon', 2000],
  ])('follows Retry-After: %s', (header, ms) => {
    expect(retryDelayMs(3, { ...busy, retry_after_ms: parseRetryAfter(header) }, () => 1)).toBe(ms);
  });
});
