import type { Socket } from 'node:net';
import { ErrorCodes, ResponseError } from 'vscode-jsonrpc/node';
import * as z from 'zod';
import { messageOf } from '@orca/base';
import { endsLive, isLive, type OrcaEvent } from '@orca/protocol';
import type { Batches } from './batches.ts';
import { isBatch } from '../batch/store.ts';
import { extend } from './feed.ts';
import { type Method, type Params, type Result, requests, type Update } from '@orca/protocol/rpc';
import { rpcOver, STOPPING } from './rpc.ts';
import type { Supervisor } from './supervisor.ts';

/** A client this far behind is dropped. It loses nothing, since it reconnects and reads on in the journal. */
const MAX_UNSENT_CHARS = 2 << 20;
const FRAME_MS = 16;
const GOODBYE_MS = 5000;

type Handlers = { [Name in Method]: (params: Params<Name>) => Result<Name> | Promise<Result<Name>> };

/**
 * Returns a function that closes the connection after all answers are sent, so the client knows that any unanswered
 * request never began.
 */
export function serveClient(
  socket: Socket,
  supervisor: Supervisor,
  batches: Batches,
  daemon: Pick<Handlers, 'hello' | 'stop'>,
): () => Promise<void> {
  const connection = rpcOver(socket);
  const subscriptions = new Map<string, () => void>();
  let unsent = 0;

  function notify(update: Update): void {
    const size = JSON.stringify(update).length;
    unsent += size;
    if (unsent > MAX_UNSENT_CHARS + size || socket.destroyed) return void socket.destroy();
    void connection.sendNotification('update', update).then(
      () => (unsent -= size),
      () => socket.destroy(),
    );
  }

  function subscribe(id: string): OrcaEvent[] {
    let pending: { update: Update; timer: NodeJS.Timeout } | undefined;
    const send = (): void => {
      clearTimeout(pending?.timer);
      if (pending) notify(pending.update);
      pending = undefined;
    };
    const listener = (event: OrcaEvent): void => {
      pending ??= { update: { id, live: [], written: false }, timer: setTimeout(send, FRAME_MS) };
      if (isLive(event.type)) pending.update.live = extend(pending.update.live, event);
      else pending.update.written = true;
      // The text of two replies, or of two commands, must never be joined into one event.
      if (endsLive(event.type) && pending.update.live.length) send();
    };
    subscriptions.get(id)?.();
    subscriptions.set(id, () => {
      send();
      supervisor.feed.events.off(id, listener);
      subscriptions.delete(id);
      void supervisor.host.sweep(id);
    });
    supervisor.feed.events.on(id, listener);
    return supervisor.feed.partial(id);
  }

  const hostOf = (id: string): Batches | Supervisor => (isBatch(supervisor.home, id) ? batches : supervisor);
  const handlers: Handlers = {
    ...daemon,
    spawn: ({ tasks, ...shared }) =>
      Promise.all(
        tasks.map((task) =>
          supervisor.spawn({ ...shared, ...task }).catch((error: unknown) => ({ error: messageOf(error) })),
        ),
      ),
    deliver: ({ id, env, message }) => hostOf(id).deliver(id, env, message),
    release: ({ id }) => hostOf(id).release(id),
    startBatch: (params) => batches.start(params),
    list: () => supervisor.list(),
    subscribe: ({ id }) => subscribe(id),
    unsubscribe: ({ id }) => subscriptions.get(id)?.(),
  };

  for (const method of Object.keys(requests) as Method[]) {
    connection.onRequest(method, async (params: unknown): Promise<unknown> => {
      const { data, error } = requests[method].safeParse(params);
      if (error) throw new ResponseError(ErrorCodes.InvalidParams, z.prettifyError(error));
      const startsWork =
        'launch' in data || (method === 'deliver' && (data as Params<'deliver'>).message.type !== 'cancel');
      if (supervisor.stopping && startsWork) throw new ResponseError(STOPPING, 'The daemon is stopping.');
      try {
        return (await handlers[method](data as never)) ?? null;
      } catch (failure) {
        throw new ResponseError(ErrorCodes.InternalError, messageOf(failure));
      }
    });
  }
  socket.on('error', () => socket.destroy());
  socket.on('close', () => {
    for (const unsubscribe of subscriptions.values()) unsubscribe();
    connection.dispose();
  });
  connection.listen();

  return async () => {
    if (socket.destroyed) return;
    const timer = setTimeout(() => socket.destroy(), GOODBYE_MS);
    const closed = new Promise((resolve) => socket.once('close', resolve));
    try {
      await connection.sendNotification('goodbye');
    } catch {
      socket.destroy();
    }
    await closed;
    clearTimeout(timer);
  };
}
