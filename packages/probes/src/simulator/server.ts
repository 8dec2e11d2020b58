import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { answerAccount, type Web } from './account.ts';
import { type Behaviour, DEEPSEEK } from './behaviour.ts';
import { parseBody } from './body.ts';
import { admit, complete, type Host, refuse } from './chat.ts';
import { errorBody, type Refusal, usualMessage } from './errors.ts';
import { createRecorder } from './recorder.ts';
import type { Script, SeenRequest } from './script.ts';
import { sendCompletion, sendJson } from './wire.ts';

export interface SimulatorOptions extends Web {
  /** A list gives one entry to each accepted chat request, in order. */
  script: Script;
  /** By default, any key that is not empty. */
  apiKey?: string;
  contextWindow?: number;
  behaviour?: Partial<Behaviour>;
  /** False keeps `requests` empty, for long runs. */
  keepRequests?: boolean;
  /** A folder in which to record chat requests for the conformance check. */
  recordTo?: string;
  /** False tells that check not to expect each prompt to extend the one before. */
  appendOnly?: boolean;
}

export interface Simulator {
  url: string;
  /** Every chat request, in order of arrival, refused ones included. */
  requests: SeenRequest[];
  /** Those that validation refused. Scripted faults are not among them. */
  rejections: SeenRequest[];
  close(): Promise<void>;
}

const MAX_BODY_BYTES = 48 * 1024 * 1024;
/** Room for thousands of sessions that connect at once. */
const BACKLOG = 8192;

export async function startSimulator(options: SimulatorOptions): Promise<Simulator> {
  const { script, apiKey, contextWindow = 1_048_576, keepRequests = true, recordTo, appendOnly = true } = options;
  const behaviour = { ...DEEPSEEK, ...options.behaviour };
  const host: Host = { behaviour, contextWindow, units: new Set(), warm: new Map() };
  const record = recordTo ? createRecorder(recordTo, behaviour, appendOnly) : undefined;
  const requests: SeenRequest[] = [];
  const rejections: SeenRequest[] = [];
  let accepted = 0;
  function keyRefusal(incoming: IncomingMessage): Refusal | undefined {
    const key = keyOf(incoming);
    if (!behaviour.needsKey || (key && key === (apiKey ?? key))) return undefined;
    return { status: 401, message: usualMessage(401, key) };
  }

  async function chat(incoming: IncomingMessage, response: ServerResponse, raw: string): Promise<void> {
    const { body, refusal } = parseBody(raw);
    const admission = keyRefusal(incoming) ?? refusal ?? admit(host, body);
    const index = 'status' in admission ? -1 : accepted++;
    const request: SeenRequest = { index, path: incoming.url ?? '', headers: incoming.headers, raw, body, status: 200 };
    if (keepRequests) requests.push(request);
    record?.(request);
    if ('status' in admission) {
      rejections.push(request);
      return refuse(response, request, admission, behaviour.bareErrors);
    }

    const reply = Array.isArray(script) ? script[index] : await script(request);
    if (!reply) {
      return refuse(response, request, {
        status: 400,
        message: `The simulator's script has run out at reply ${index + 1}.`,
      });
    }
    if (reply.fault?.type === 'http') {
      const { status, message = usualMessage(status, keyOf(incoming)), headers } = reply.fault;
      Object.assign(request, { status, error: message });
      return sendJson(response, status, reply.fault.body ?? errorBody({ status, message }), headers);
    }
    const completion = complete(host, body, admission, reply);
    request.usage = completion.usage;
    await sendCompletion(response, completion, reply);
  }

  async function route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const raw = await readBody(incoming);
    if (raw === undefined) return sendRefusal(response, { status: 413, message: 'The body is over 48 MiB.' });
    const target = `${incoming.method} ${incoming.url?.split('?')[0]}`;
    if (/^POST (\/v1|\/beta)?\/chat\/completions$/.test(target)) return chat(incoming, response, raw);
    const open = behaviour.openModelList && target.endsWith('/models');
    const refusal = open ? undefined : keyRefusal(incoming);
    if (refusal) return sendRefusal(response, refusal);
    sendJson(response, ...(await answerAccount(target, raw, host, options)));
  }

  // Idle connections stay open: closing one races with a client that is about to reuse it.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    route(incoming, response).catch((error: unknown) => {
      // A 400, so that a script that throws fails its test at once and is not retried.
      if (response.headersSent) response.destroy();
      else sendRefusal(response, { status: 400, message: `The simulator could not answer: ${String(error)}` });
    });
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: BACKLOG }), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    rejections,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function sendRefusal(response: ServerResponse, refusal: Refusal): void {
  sendJson(response, refusal.status, errorBody(refusal));
}

function keyOf(incoming: IncomingMessage): string {
  return /^Bearer (.+)$/i.exec(incoming.headers.authorization ?? '')?.[1] ?? '';
}

async function readBody(incoming: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return size > MAX_BODY_BYTES ? undefined : Buffer.concat(chunks).toString();
}
