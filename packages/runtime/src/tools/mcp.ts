// The way to the MCP client, which is loaded only when there is a server.
import { join, relative } from 'node:path';
import { type Environment, listed, messageOf, OrcaError } from '@orca/base';
import type { Tool } from '@orca/tools';
import type { ServerContext, ServerConfig } from '@orca/tools/mcp';
import * as z from 'zod';
import { orcaHome } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';
import { type McpServerInput, mcpServerSchema, type Settings } from '../config/settings.ts';
import { redactKeys, withoutKeys } from '../config/secrets.ts';

interface McpCheck {
  name: string;
  tools: number;
  /** Why it gives no tools at all. */
  problem?: string;
  warnings: string[];
}

const loginsFolder = (env: Environment): string => join(orcaHome(env), 'mcp-logins');

function lastOfEachName(servers: ServerConfig[], { keys }: Settings): ServerConfig[] {
  return redactKeys([...new Map(servers.map((server) => [server.name, server])).values()], keys);
}

export async function openMcp(
  settings: Settings,
  added: readonly McpServerInput[],
  place: ServerContext,
): Promise<{ tools: Tool[]; warnings: string[]; close(): Promise<void> } | undefined> {
  if (settings.mcp_servers.length + added.length === 0) return undefined;
  const servers = [...settings.mcp_servers];
  const warnings: string[] = [];
  for (const server of added) {
    const { data, error } = mcpServerSchema.safeParse(server);
    if (data) {
      servers.push(data);
    } else {
      const problem = z.prettifyError(error).replace(/[✖\s]+/g, ' ');
      warnings.push(`MCP server ${server.name} is left out: ${problem.trim()}.`);
    }
  }
  const { openServers } = await import('@orca/tools/mcp');
  const { tools, reports, close } = await openServers(lastOfEachName(servers, settings), {
    ...place,
    toRoot: relative(place.source, projectRoot(place.source, place.env)),
    logins: loginsFolder(place.env),
  });
  for (const { name, problem, warnings: lesser } of reports) {
    if (problem) warnings.push(`MCP server ${name} is left out: ${problem}`);
    warnings.push(...lesser.map((warning) => `MCP server ${name}: ${warning}`));
  }
  return { tools, warnings, close };
}

/** Starts each configured server afresh, lists its tools, and stops it. */
export async function checkMcpServers(settings: Settings, cwd: string, env: Environment): Promise<McpCheck[]> {
  if (settings.mcp_servers.length === 0) return [];
  const { openServers, Pool } = await import('@orca/tools/mcp');
  const pool = new Pool();
  const toRoot = relative(cwd, projectRoot(cwd, env));
  const place = { cwd, source: cwd, toRoot, env: withoutKeys(env, settings), taken: [], logins: loginsFolder(env) };
  const { reports } = await openServers(lastOfEachName(settings.mcp_servers, settings), place, pool);
  await pool.close();
  return reports;
}

function remoteServer(settings: Settings, name: string): ServerConfig {
  const servers = lastOfEachName(settings.mcp_servers, settings);
  const server = servers.find((each) => each.name === name);
  if (server?.url) return server;
  if (server) throw new OrcaError(`The MCP server ${name} is a program, and has no login. Give it a token in its env.`);
  const names = listed(servers.map((each) => each.name));
  throw new OrcaError(
    `There is no MCP server ${name}. ${names ? `There are: ${names}.` : 'Add it as [[mcp_servers]].'}`,
  );
}

/** Resolves to how many tools the server lists. */
export async function logInToMcp(
  settings: Settings,
  name: string,
  env: Environment,
  visit: (url: string) => void,
): Promise<number> {
  const server = remoteServer(settings, name);
  const { logInTo } = await import('@orca/tools/mcp');
  return logInTo(server, withoutKeys(env, settings), loginsFolder(env), visit).catch((error: unknown) => {
    throw new OrcaError(`Cannot log in to ${name}: ${messageOf(error)}`);
  });
}

export async function logOutOfMcp(settings: Settings, name: string, env: Environment): Promise<void> {
  const { logOutOf } = await import('@orca/tools/mcp');
  await logOutOf(remoteServer(settings, name), withoutKeys(env, settings), loginsFolder(env));
}
