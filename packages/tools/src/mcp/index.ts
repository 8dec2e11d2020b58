// MCP servers' tools, as tools like any other.
import { resolve } from 'node:path';
import type { Environment } from '@orca/base';
import { failure } from '../envelope.ts';
import { Refusal } from '../refusal.ts';
import type { Tool } from '../tool.ts';
import type { CatalogTool } from './catalog.ts';
import { ServerError } from './connection.ts';
import { nameTools, plainName } from './names.ts';
import { type ServerUse, type Pool, processPool } from './pool.ts';
import { toEnvelope } from './result.ts';
import type { Server } from './server.ts';
import { resolveTarget, type ServerConfig, targetIn } from './target.ts';

export { Pool } from './pool.ts';
export type { ServerConfig };

const MAX_SUMMARY_CHARS = 100;

export interface ServerContext {
  cwd: string;
  /** The folder that `cwd` is a worktree of, or else `cwd`. Tools are listed there, once for all its worktrees. */
  source: string;
  /** From either of those to the project's root. */
  toRoot?: string;
  /** Without the API key. */
  env: Environment;
  /** The names of the session's other tools. */
  taken: readonly string[];
  /** The names of a reopened session's tools. They are fixed, so a server with none among them is not started. */
  known?: readonly string[];
  /** The folder of stored logins. */
  logins?: string;
}

interface Report {
  name: string;
  tools: number;
  problem?: string;
  warnings: string[];
}

interface Offer extends CatalogTool {
  server: string;
  host: Server;
}

/** A server that fails gives a report and no tools. The servers' names are distinct. */
export async function openServers(
  configs: readonly ServerConfig[],
  { cwd, source, toRoot = '.', env, taken, known, logins }: ServerContext,
  pool: Pool = processPool(),
): Promise<{ tools: Tool[]; reports: Report[]; close: () => Promise<void> }> {
  const leases: ServerUse[] = [];

  async function open(config: ServerConfig): Promise<{ offers: Offer[]; problem?: string; warnings: string[] }> {
    const prefix = plainName({ server: config.name, tool: '' });
    const wanted = known?.some((name) => name.startsWith(prefix)) ?? true;
    if (!wanted || config.tools?.length === 0) return { offers: [], warnings: [] };
    try {
      const lease = (folder: string, exclusive = false): ServerUse =>
        pool.lease(targetIn(resolve(folder, toRoot), config, env, logins), folder, exclusive);
      const lister = lease(source);
      const caller = lease(config.share === 'project' ? source : cwd, config.share === 'session');
      leases.push(lister, caller);
      const { entries, warnings } = await lister.server.catalog();
      return { offers: entries.map((entry) => ({ ...entry, server: config.name, host: caller.server })), warnings };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { offers: [], problem: error.message, warnings: [] };
    }
  }

  const opened = await Promise.all(configs.map(async (config) => ({ name: config.name, ...(await open(config)) })));
  return {
    tools: nameTools(
      opened.flatMap(({ offers }) => offers),
      taken,
    ).map(([name, offer]) => toTool(name, offer)),
    reports: opened.map(({ offers, ...report }) => ({ ...report, tools: offers.length })),
    async close() {
      await Promise.all(leases.map((lease) => lease.release()));
    },
  };
}

/** `visit` gets the page where the user agrees. Resolves to how many tools the server lists. */
export async function logInTo(
  config: ServerConfig,
  env: Environment,
  logins: string,
  visit: (url: string) => void,
): Promise<number> {
  return (await import('./login.ts')).logIn(resolveTarget(config, env, logins), logins, visit);
}

export async function logOutOf(config: ServerConfig, env: Environment, logins: string): Promise<void> {
  const { CredentialFile } = await import('./credentials.ts');
  await new CredentialFile(logins, resolveTarget(config, env).url ?? '').remove();
}

function toTool(name: string, { server, host, tool, description, readOnly, parameters, validate }: Offer): Tool {
  const [sentence = ''] = description.split(/\n|(?<=\.)\s/, 1);
  return {
    name,
    summary: sentence.slice(0, MAX_SUMMARY_CHARS).trim().toWellFormed() || `A tool of ${server}.`,
    description,
    parameters,
    validate,
    access: (args) => ({ kind: 'foreign', subject: JSON.stringify(args), readOnly, trusted: readOnly }),
    async run(args, context) {
      try {
        return await toEnvelope(await host.call(tool, args, context.signal, parameters), context);
      } catch (error) {
        if (!(error instanceof ServerError)) throw error;
        const caution = readOnly ? '' : ' Check what the call did before you repeat it.';
        return failure(`The MCP server ${server} gave no result: ${error.message}${caution}`);
      }
    },
  };
}
