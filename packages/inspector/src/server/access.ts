import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

/** Any port will do, so that the page also works through an SSH tunnel. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

interface Refusal {
  status: number;
  message: string;
}

/** Why a request may not be answered. The token is the first part of every path. */
export function refusalOf(
  request: Pick<IncomingMessage, 'method' | 'url' | 'headers'>,
  token: string,
): Refusal | undefined {
  const { host = '', origin } = request.headers;
  // A site can point a name of its own at 127.0.0.1, but the browser then sends that name.
  if (!LOOPBACK.test(host)) return { status: 403, message: 'The inspector answers only to a loopback address.' };
  if (origin !== undefined && origin !== `http://${host}`)
    return { status: 403, message: 'The inspector answers only its own page.' };

  const given = Buffer.from(/^\/([^/?]*)/.exec(request.url ?? '')?.[1] ?? '');
  const expected = Buffer.from(token);
  if (given.length !== expected.length || !timingSafeEqual(given, expected))
    return { status: 403, message: 'Open the whole URL that `orca inspect` printed. Each run has its own token.' };
  return request.method === 'GET' ? undefined : { status: 405, message: 'The inspector is read-only.' };
}

/** Sent with every answer. `framed` is the one origin that the page may put in a frame. */
export function safetyHeaders(framed?: string): Record<string, string> {
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    "worker-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    `frame-src ${framed ?? "'none'"}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ];
  return {
    'content-security-policy': policy.join('; '),
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    // The token is in the URL.
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  };
}
