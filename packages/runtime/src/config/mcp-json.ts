// A project's `.mcp.json`, as other agents read it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, isObject, listed, messageOf } from '@orca/base';
import type * as z from 'zod';
import { describeIssues, readJsonObject } from './json-file.ts';
import { mcpServerSchema } from './settings.ts';
import { digestOf, trustedDigests } from './trust.ts';

type Server = z.output<typeof mcpServerSchema>;

const MAX_SERVERS = 100;
const TRANSPORTS: unknown[] = ['stdio', 'http', 'streamable-http'];
/** `alwaysLoad` asks for what Orca always does. */
const KNOWN =
  /^(type|command|args|cwd|env|url|headers|headersHelper|oauth|timeout|tools|includeTools|disabled|enabled|description|alwaysLoad)$/;
/** Other agents' ways to take tools away. */
const RESTRICTS = /^(dis|en|allow|exclude|include|den).*tools$/i;
const PROJECT_DIR = '${CLAUDE_PROJECT_DIR}';
const PROGRAM = /\.([cm]?[jt]s|py|sh|rb|php|jar)$|\/(node_modules|\.?venv)\//;

interface ListedServer {
  /** As written, with no variable filled in. */
  server: Server;
  digest: string;
  /** The digest that earlier releases stored, which leaves out its login and its tools. */
  plainDigest: string;
}

export function readMcpJson(root: string): { servers: ListedServer[]; warnings: string[]; disabled: string[] } {
  const file = join(root, '.mcp.json');
  const servers: ListedServer[] = [];
  const warnings: string[] = [];
  const disabled: string[] = [];
  try {
    const json = readJsonObject(file);
    const { mcpServers = Object.keys(json).length > 0 ? null : {} } = json;
    if (!isObject(mcpServers)) throw new Error(`${file} must list its servers in an object named mcpServers.`);
    if (Object.keys(mcpServers).length > MAX_SERVERS) throw new Error(`${file} has over ${MAX_SERVERS} servers.`);
    for (const [name, entry] of Object.entries(mcpServers)) {
      const written = isObject(entry) ? entry : {};
      const {
        type = 'stdio',
        command,
        args,
        cwd,
        env,
        url,
        headers,
        headersHelper,
        tools = written.includeTools,
      } = written;
      if (written.disabled === true || written.enabled === false) {
        disabled.push(name);
        continue;
      }
      const oauth = oauthOf(written.oauth);
      const call_timeout_seconds = Number(written.timeout) >= 1000 ? Number(written.timeout) / 1000 : undefined;
      const fields = { name, command, args, env, url, headers };
      // A helper runs in the user's checkout, so that its code is not the model's.
      const helper = url && headersHelper ? { headers_command: headersHelper, cwd: root } : { cwd };
      const { data, error } = mcpServerSchema.safeParse({ ...fields, ...helper, oauth, tools, call_timeout_seconds });
      const unknown = Object.keys(written).filter((key) => !KNOWN.test(key));
      const limit = unknown.find((key) => RESTRICTS.test(key) && JSON.stringify(written[key]) !== '[]');
      const problem = !TRANSPORTS.includes(type)
        ? `its type is ${JSON.stringify(type)}, and Orca speaks "stdio" and "http"`
        : limit
          ? `Orca cannot obey its ${limit}. List the tools that it may offer in "tools"`
          : error && describeIssues(error);
      if (problem || !data) {
        warnings.push(`${file}: the server ${name} is left out: ${problem}.`);
        continue;
      }
      const ignored = unknown.filter((key) => JSON.stringify(written[key]) !== '[]');
      if (written.timeout !== undefined && !call_timeout_seconds) ignored.push('a timeout that is not 1000 ms or more');
      if (isObject(written.oauth) && written.oauth.enabled === false) ignored.push('oauth.enabled');
      if (ignored.length > 0) warnings.push(`${file}: the server ${name}: Orca ignores ${listed(ignored)}.`);
      // These decide which code runs, and where the user logs in.
      const more = [cwd, headersHelper, data.oauth?.metadata_url];
      const plainDigest = digestOf([...Object.values(fields), ...(more.some(Boolean) ? more : [])]);
      servers.push({
        server: data,
        plainDigest,
        digest: (oauth ?? tools) ? digestOf([plainDigest, oauth, tools]) : plainDigest,
      });
    }
  } catch (error) {
    warnings.push(`${messageOf(error)} Its servers are left out.`);
  }
  return { servers, warnings, disabled };
}

/** In Orca's names. An unknown key stays, and the schema refuses it: it may be a misspelt `scopes`. */
function oauthOf(oauth: unknown): unknown {
  if (!isObject(oauth)) return oauth ?? undefined;
  const { clientId, clientSecret, callbackPort, scopes, authServerMetadataUrl, enabled: _, ...rest } = oauth;
  const pinned = Array.isArray(scopes) ? scopes.join(' ') : (scopes ?? rest.scope);
  // A client that was registered for Claude Code returns to `localhost`.
  const callback = callbackPort === undefined ? {} : { callback_port: callbackPort, callback_host: 'localhost' };
  return {
    client_id: clientId,
    client_secret: clientSecret,
    metadata_url: authServerMetadataUrl,
    ...callback,
    ...rest,
    scopes: pinned,
  };
}

/** The servers that the user has trusted as they now stand. */
export async function trustedServers(
  home: string,
  root: string,
  env: Environment,
  disabled: string[],
  warnings: string[],
): Promise<Server[]> {
  const found = readMcpJson(root);
  const digests = await trustedDigests(home, root);
  const wanted = found.servers.filter(({ server }) => !disabled.includes(server.name));
  const trusted = wanted.filter(({ digest, plainDigest }) => digests.has(digest) || digests.has(plainDigest));
  const waiting = wanted.filter((each) => !trusted.includes(each)).map(({ server }) => server.name);
  warnings.push(...found.warnings);
  if (waiting.length > 0) {
    warnings.push(`New or changed in .mcp.json, and off until you run \`orca trust\` in ${root}: ${listed(waiting)}.`);
  }
  // The MCP client fills in `env`, `url` and `headers`. This format has variables in the command line too.
  const variables: Environment = { ...env, CLAUDE_PROJECT_DIR: PROJECT_DIR };
  // The client fills that one in with each session's own copy. The server's code stays the user's, not the model's.
  const inCheckout = (text: string): string => text.replaceAll(PROJECT_DIR, () => root);
  const pin = (arg: string): string => (PROGRAM.test(arg) && existsSync(inCheckout(arg)) ? inCheckout(arg) : arg);
  return trusted.flatMap(({ server }) => {
    const unset: string[] = [];
    const fill = (text: string): string =>
      text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
        const value = variables[name] || (fallback ?? variables[name]);
        if (typeof value !== 'string') unset.push(name);
        return String(value);
      });
    const command = server.command && inCheckout(fill(server.command));
    const filled = { ...server, command, args: server.args.map(fill).map(pin) };
    if (unset.length > 0) warnings.push(`MCP server ${server.name} is left out: ${listed(unset)} is not set.`);
    return unset.length > 0 ? [] : [filled];
  });
}
