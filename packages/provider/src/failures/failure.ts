import { isObject, parseJson } from '@orca/base';
import type { Failure, FailureKind } from '../protocol.ts';

const RETRYABLE = new Set<FailureKind>([
  'rate_limit',
  'capacity',
  'server',
  'connection',
  'timeout',
  'interrupted',
  'repetition',
]);

const MAX_READ_CHARS = 16_000;
const MAX_QUOTE_CHARS = 800;

export function failure(kind: FailureKind, message: string, extra?: Partial<Failure>): Failure {
  return { kind, message, retryable: RETRYABLE.has(kind), ...extra };
}

/** Carries a failure out of a stream or through the SDK. It never leaves this package. */
export class FailureError extends Error {
  readonly failure: Failure;

  constructor(...parts: Parameters<typeof failure>) {
    super(parts[1]);
    this.failure = failure(...parts);
  }
}

/** What the server said, as one line without the key or control characters. Takes text or parsed JSON. */
export function serverWords(body: unknown, apiKey: string): string {
  const parsed = typeof body === 'string' ? (parseJson(body) ?? body) : body;
  const text = redact(describe(parsed, 0) || (parsed ? JSON.stringify(parsed) : ''), apiKey).slice(0, MAX_READ_CHARS);
  const prose = isHtml(text) ? text.replace(/<(script|style)\b.*?(<\/\1>|$)|<[^<>]*>/gis, ' ') : text;
  return prose.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();
}

/** A sentence that quotes the server, with a space before it; nothing when the server said nothing. */
export function quote(words: string): string {
  if (!words) return '';
  const shown = words.length > MAX_QUOTE_CHARS ? `${words.slice(0, MAX_QUOTE_CHARS)}…` : words;
  return ` The server said: "${shown.toWellFormed()}"${/[.!?。]$/.test(shown) ? '' : '.'}`;
}

export function isHtml(body: unknown): boolean {
  return typeof body === 'string' && /^\s*<(!doctype|html|head|body|h1)/i.test(body);
}

/** Hosts put the reason under `error`, `message` or `detail`; gateways nest the upstream's under `metadata.raw`. */
function describe(value: unknown, depth: number): string {
  if (typeof value === 'string') return value;
  if (depth > 5) return '';
  if (Array.isArray(value)) return value.map((item) => describe(item, depth + 1)).join('; ');
  if (!isObject(value)) return '';
  const location = Array.isArray(value.loc) ? value.loc.join('.') : undefined;
  const parts = [location, value.error, value.message, value.msg, value.detail, value.metadata, value.raw];
  return [...new Set(parts.map((part) => describe(part, depth + 1)))].filter(Boolean).join(': ');
}

function redact(text: string, apiKey: string): string {
  const key = apiKey.trim();
  if (key.length >= 8) return text.replaceAll(key, '[key]');
  // Local hosts take any key, and one such as "x" must not be cut out of every word.
  return key ? text.replace(new RegExp(`(?<![\\w-])${key.replace(/\W/g, '\\$&')}(?![\\w-])`, 'g'), '[key]') : text;
}
