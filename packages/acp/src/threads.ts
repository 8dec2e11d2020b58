// The sessions that one editor has open, and those that it could open.
import { summaryOf } from '@orca/actors';
import {
  diskStore,
  type Launch,
  listSessions,
  loadSettings,
  type McpServerInput,
  newSessionId,
  orcaHome,
  requireKey,
  SessionHost,
  type Settings,
} from '@orca/runtime';
import {
  type AgentContext,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type McpServer,
  type NewSessionRequest,
  RequestError,
  type ResumeSessionRequest,
} from '@agentclientprotocol/sdk';
import type { Flags } from '@orca/protocol';
import { type Environment, messageOf, OrcaError } from '@orca/base';
import type { Choices } from './config-options.ts';
import { dropOldDrafts, readDraft } from './drafts.ts';
import { type Folder, openFolder } from './folder.ts';
import { Thread } from './thread.ts';

const PAGE = 100;

export interface ThreadDefaults {
  env: Environment;
  flags: Flags;
  /** Whether each session's first prompt is a goal. */
  goal?: boolean;
}

export class Threads {
  /** Whether the editor can show a form. */
  forms = false;
  private readonly open = new Map<string, Thread>();
  private readonly host: SessionHost;
  private closed = false;

  constructor(private readonly options: ThreadDefaults) {
    this.host = new SessionHost(diskStore(orcaHome(options.env)), () => true);
  }

  get(sessionId: string): Thread {
    const thread = this.open.get(sessionId);
    if (!thread) throw notFound(sessionId, 'is not open. Load it first');
    return thread;
  }

  cancel(sessionId: string): void {
    this.open.get(sessionId)?.cancel();
  }

  /** Reads the settings afresh, so that a key saved since the editor started counts. */
  async checkSettings(cwd: string): Promise<Settings> {
    const { env, flags } = this.options;
    const { settings } = await loadSettings({ cwd, env, flags });
    try {
      requireKey(settings, env);
    } catch (error) {
      throw RequestError.authRequired(undefined, messageOf(error));
    }
    return settings;
  }

  async create(client: AgentContext, { cwd, mcpServers }: NewSessionRequest): Promise<string> {
    const folder = await openFolder(cwd);
    const id = newSessionId();
    const settings = await this.checkSettings(folder.real);
    await this.addThread(client, id, folder, mcpServers, settings, { mode: settings.mode }).choose({});
    await dropOldDrafts(orcaHome(this.options.env));
    return id;
  }

  async load(client: AgentContext, request: ResumeSessionRequest, show: boolean): Promise<Thread> {
    const { sessionId: id, cwd, mcpServers = [] } = request;
    const folder = await openFolder(cwd);
    const settings = await this.checkSettings(folder.real);
    const known = this.open.get(id);
    if (known?.prompting) throw new OrcaError(`Session ${id} is in the middle of a turn. Cancel it, or let it end.`);
    if (known && !known.stored) return known;

    const { store } = this.host;
    // Only a whole id will do, since a prefix or `last` could name another session tomorrow.
    const summary = (await store.list()).includes(id) ? await summaryOf(store, id) : undefined;
    const stored = summary ? { cwd: summary.cwd, mode: summary.mode } : await readDraft(orcaHome(this.options.env), id);
    if (!stored) throw notFound(id, 'does not exist');
    const { cwd: own, ...choices } = stored;
    if (own !== folder.real) throw new OrcaError(`Session ${id} works in ${own}. Open that folder.`);

    await this.close(id);
    const thread = this.addThread(client, id, folder, mcpServers, settings, choices);
    if (!summary) return thread;
    await thread.load(show).catch((error: unknown) => {
      if (this.open.get(id) === thread) this.open.delete(id);
      throw error;
    });
    return thread;
  }

  async list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    if (cursor && !/^\d{1,9}$/.test(cursor)) throw RequestError.invalidParams(undefined, 'That is not a cursor.');
    const folder = cwd ? await openFolder(cwd) : undefined;
    const { sessions } = await listSessions(this.host.store);
    const all = sessions.filter((session) => !session.parent_id && (!folder || session.cwd === folder.real));
    const start = Number(cursor ?? 0);
    return {
      sessions: all.slice(start, start + PAGE).map((session) => ({
        sessionId: session.id,
        cwd: folder?.opened ?? session.cwd,
        title: session.title,
        updatedAt: new Date(session.updated_ms).toISOString(),
      })),
      nextCursor: start + PAGE < all.length ? String(start + PAGE) : undefined,
    };
  }

  async close(sessionId: string): Promise<void> {
    const thread = this.open.get(sessionId);
    this.open.delete(sessionId);
    await thread?.close();
  }

  async closeAll(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.open.keys()].map((id) => this.close(id)));
  }

  private addThread(
    client: AgentContext,
    id: string,
    folder: Folder,
    servers: McpServer[],
    settings: Settings,
    choices: Choices,
  ): Thread {
    if (this.closed) throw new OrcaError('The editor has gone.');
    if (this.open.has(id)) throw new OrcaError(`Session ${id} is already being loaded.`);
    const { env, flags, goal = false } = this.options;
    const launch: Launch = { env, flags, attended: true, mcpServers: servers.map(configured) };
    const thread = new Thread(
      { id, folder, launch, host: this.host, settings, client, forms: this.forms, goal },
      choices,
    );
    this.open.set(id, thread);
    return thread;
  }
}

function notFound(sessionId: string, why: string): RequestError {
  return new RequestError(-32002, `Session ${sessionId} ${why}.`, { sessionId });
}

/** An editor's MCP server, as the config would state it. */
function configured(server: McpServer): McpServerInput {
  const table = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const { name } = server;
  if ('command' in server) return { name, command: server.command, args: server.args, env: table(server.env) };
  if (server.type === 'http') return { name, url: server.url, headers: table(server.headers) };
  throw RequestError.invalidParams(undefined, `The MCP server ${name} uses SSE. Orca speaks stdio and HTTP.`);
}
