// A server's headers may come from a command, for a token that expires.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import * as z from 'zod';
import { secretsIn, type Target } from './target.ts';

const SECONDS = 10;
const MAX_BYTES = 64 << 10;
const printed = z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/));

/** The target with what its command now prints. No error quotes that, since it may be a token. */
export async function withFreshHeaders(target: Target, folder: string): Promise<Target> {
  const { headers_command: command, name, url, cwd = folder } = target;
  if (!command) return target;
  const env = { ...target.env, CLAUDE_CODE_MCP_SERVER_NAME: name, CLAUDE_CODE_MCP_SERVER_URL: url };
  const options = { cwd, env, timeout: SECONDS * 1000, killSignal: 'SIGKILL', maxBuffer: MAX_BYTES } as const;
  const running = promisify(execFile)('/bin/sh', ['-c', command], options);
  running.child.stdin?.end();
  const { stdout } = await running.catch(({ killed, code }: { killed?: boolean; code?: unknown }) => {
    throw new Error(`its headers command ${killed ? `took over ${SECONDS} s` : `failed (${String(code)})`}`);
  });
  let fresh: Record<string, string>;
  try {
    fresh = printed.parse(JSON.parse(stdout));
  } catch {
    throw new Error('its headers command must print a JSON object of names and values');
  }
  target.secrets.unshift(...secretsIn(Object.values(fresh)).filter((each) => !target.secrets.includes(each)));
  const headers = new Headers(target.headers);
  for (const [key, value] of Object.entries(fresh)) headers.set(key, value);
  return { ...target, headers: Object.fromEntries(headers) };
}
