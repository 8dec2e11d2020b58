// The protocol's methods, on a pair of byte streams.
import { Readable, Writable } from 'node:stream';
import {
  agent,
  type AgentRequestHandlersByMethod as Handlers,
  type InitializeResponse,
  type LoadSessionResponse,
  MessageTooLargeError,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk';
import { messageOf, OrcaError } from '@orca/base';
import { orcaHome } from '@orca/runtime';
import { modeState } from './config-options.ts';
import type { Thread } from './thread.ts';
import { type ThreadDefaults, Threads } from './threads.ts';

interface EditorOptions extends ThreadDefaults {
  version: string;
  input: Readable;
  output: Writable;
  /** Ends the service, as closing `input` does. */
  signal: AbortSignal;
}

const KEY_METHOD = 'api-key';

function introduce(version: string): InitializeResponse {
  return {
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: 'orca', title: 'Orca', version },
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { embeddedContext: true, image: false, audio: false },
      mcpCapabilities: { http: true, sse: false },
      sessionCapabilities: { list: {}, resume: {}, close: {} },
    },
    authMethods: [
      {
        id: KEY_METHOD,
        name: 'Check for a DeepSeek API key',
        description: "First put api_key in Orca's config.toml, or set DEEPSEEK_API_KEY and restart the agent.",
      },
    ],
  };
}

function opened(thread: Thread): LoadSessionResponse {
  // An editor drops updates for a session until it has had this answer.
  setImmediate(() => void thread.announceCommands());
  return { modes: modeState(thread.choices.mode), configOptions: thread.options };
}

/** Resolves once the editor has gone, and every turn, command and server has ended. */
export async function serveEditor({ version, input, output, signal, ...host }: EditorOptions): Promise<void> {
  const threads = new Threads(host);
  const app = agent({ name: 'orca' });

  /** For an error of Orca's, the SDK would answer "Internal error", with the reason in a field that an editor need not show. */
  function on<Method extends keyof Handlers>(method: Method, handle: Handlers[Method]): void {
    const explained = async (context: never): Promise<unknown> => {
      try {
        return await handle(context);
      } catch (error) {
        throw error instanceof RequestError ? error : new RequestError(-32603, messageOf(error));
      }
    };
    app.onRequest(method, explained as never);
  }

  on('initialize', ({ params }) => {
    threads.forms = Boolean(params.clientCapabilities?.elicitation?.form);
    return introduce(version);
  });
  on('authenticate', async ({ params }) => {
    if (params.methodId !== KEY_METHOD) throw RequestError.invalidParams(undefined, `Use "${KEY_METHOD}".`);
    await threads.checkSettings(orcaHome(host.env));
    return {};
  });
  on('session/new', async ({ client, params }) => {
    const sessionId = await threads.create(client, params);
    return { sessionId, ...opened(threads.get(sessionId)) };
  });
  on('session/load', async ({ client, params }) => opened(await threads.load(client, params, true)));
  on('session/resume', async ({ client, params }) => opened(await threads.load(client, params, false)));
  on('session/list', ({ params }) => threads.list(params));
  on('session/close', ({ params }) => threads.close(params.sessionId));
  on('session/set_mode', ({ params }) => threads.get(params.sessionId).setOption('mode', params.modeId));
  on('session/set_config_option', async ({ params }) => {
    const thread = threads.get(params.sessionId);
    await thread.setOption(params.configId, params.value);
    return { configOptions: thread.options };
  });
  on('session/prompt', ({ params, signal: withdrawn }) => {
    const thread = threads.get(params.sessionId);
    withdrawn.addEventListener('abort', () => thread.cancel());
    return thread.prompt(params.prompt);
  });
  const connection = app
    .onNotification('session/cancel', ({ params }) => threads.cancel(params.sessionId))
    .connect(ndJsonStream(Writable.toWeb(output), Readable.toWeb(input) as ReadableStream<Uint8Array>));

  signal.addEventListener('abort', () => connection.close());
  await connection.closed;
  await threads.closeAll();
  const { reason } = connection.signal;
  if (reason instanceof MessageTooLargeError) {
    throw new OrcaError(`The editor sent a message of over ${reason.maxMessageBytes / 2 ** 20} MiB.`);
  }
}
