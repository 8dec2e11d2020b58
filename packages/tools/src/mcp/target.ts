// From a server's settings and a session's environment to what is really run or reached.
import { resolve } from 'node:path';
import type { Environment } from '@orca/base';
import { Refusal } from '../refusal.ts';

export interface ServerConfig {
  name: string;
  command?: string;
  args: string[];
  cwd?: string;
  env: Record<string, string>;
  url?: string;
  headers: Record<string, string>;
  headers_command?: string;
  oauth?: {
    client_id?: string;
    client_secret?: string;
    scope?: string;
    scopes?: string;
    callback_port?: number;
    callback_host?: string;
    metadata_url?: string;
  };
  tools?: string[];
  share: 'session' | 'folder' | 'project';
  start_timeout_seconds: number;
  call_timeout_seconds: number;
  keep_alive_seconds: number;
}

export interface Target extends ServerConfig {
  /** Longest first. No message of ours shows them. */
  secrets: string[];
  warnings: string[];
  /** The folder of stored logins. */
  logins?: string;
}

export function hasOwnToken({ headers }: Target): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
}

export function loginHint({ name }: Target): string {
  return `The user can run \`orca mcp login ${/^\w[\w.-]*$/.test(name) ? name : 'NAME'}\``;
}

export class LoginNeeded extends Error {
  constructor(target: Target, reason: string) {
    super(`${reason}. ${loginHint(target)}`);
  }
}

/** Room for a screenshot or a large file, in base64. */
export const MAX_MESSAGE_BYTES = 64 << 20;

/** What a program needs to run and to download itself. Tokens stay behind, as does whatever differs by terminal. */
const INHERITED =
  /^(HOME|USER|LOGNAME|PATH|SHELL|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+_(HOME|DIR|DIRS)|(WAYLAND_)?DISPLAY|XAUTHORITY|DOCKER_HOST|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|NPM_CONFIG_REGISTRY|CLAUDE_PROJECT_DIR)$/i;
/** `${NAME}`, `${NAME:-default}`, or `$NAME` as a word of its own: in mid-word, a `$` may be part of a password. */
const VARIABLE = /\$\{(\w+)(?::-([^}]*))?\}|(?<![^\s:=/])\$([A-Z_][A-Z\d_]*)(?![^\s:/&])/gi;
/** Hiding a shorter value, such as `1` or `true`, would garble a message and keep no secret. */
const MIN_SECRET_CHARS = 6;

/** A server that quotes a token leaves out the "Bearer" before it. */
export function secretsIn(values: string[]): string[] {
  const forms = values.flatMap((value) => [value.trim(), value.trim().split(' ').at(-1) ?? '']);
  return forms.filter(({ length }) => length >= MIN_SECRET_CHARS);
}

export function resolveTarget(config: ServerConfig, session: Environment, logins?: string): Target {
  const secrets: string[] = [];
  const warnings: string[] = [];
  const expand = (text: string, where: string): string =>
    text.replace(VARIABLE, (written, braced?: string, fallback?: string, bare?: string) => {
      const name = braced ?? bare ?? '';
      const own = Object.hasOwn(session, name) ? session[name] : undefined;
      const value = own || (fallback ?? own);
      if (value === undefined && bare) {
        warnings.push(`${where} looks like a variable, but none of that name is set. It is passed on as written.`);
        return written;
      }
      if (value === undefined) throw new Refusal(`${name} is not set, or holds the API key, which no server is given.`);
      secrets.push(value.trim());
      return value;
    });
  const expandAll = (table: Record<string, string>): [string, string][] =>
    Object.entries(table).map(([name, value]) => [name, expand(value, `a word in ${name}`)]);

  const inherited = Object.entries(session).filter(([name, value]) => value !== undefined && INHERITED.test(name));
  const [env, headers] = [expandAll(config.env), expandAll(config.headers)];
  const url = config.url === undefined ? undefined : checkUrl(expand(config.url, 'a word in url'));
  const secret = config.oauth?.client_secret && expand(config.oauth.client_secret, 'a word in client_secret');
  if (secret) secrets.push(secret);
  const clientId = config.oauth?.client_id && expand(config.oauth.client_id, 'a word in client_id');
  const inHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => session.HOME ?? '~');
  const cwd = config.cwd && resolve(session.CLAUDE_PROJECT_DIR ?? '', inHome(expand(config.cwd, 'a word in cwd')));
  secrets.push(...secretsIn([...env, ...headers, ...(url?.searchParams ?? [])].map(([, value]) => value)));
  return {
    ...config,
    command: config.command && inHome(config.command),
    cwd,
    env: Object.fromEntries([...inherited.sort(([a], [b]) => (a < b ? -1 : 1)), ...env]) as Target['env'],
    headers: Object.fromEntries(headers),
    url: url?.href,
    oauth: config.oauth && { ...config.oauth, client_id: clientId, client_secret: secret },
    warnings,
    logins,
    secrets: secrets.filter(({ length }) => length >= MIN_SECRET_CHARS).sort((a, b) => b.length - a.length),
  };
}

/** The target for a server that is to work on the files at `projectDir`, which it knows as `CLAUDE_PROJECT_DIR`. */
export function targetIn(projectDir: string, config: ServerConfig, session: Environment, logins?: string): Target {
  const args = config.args.map((arg) => arg.replace(/\$\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\}/g, () => projectDir));
  return resolveTarget({ ...config, args }, { ...session, CLAUDE_PROJECT_DIR: projectDir }, logins);
}

function checkUrl(text: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new Refusal('its url is not an http:// or https:// URL without a user name or password.');
}

export function hideSecrets(text: string, { secrets }: Target): string {
  return secrets.reduce((shown, secret) => shown.replaceAll(secret, '[hidden]'), text);
}
