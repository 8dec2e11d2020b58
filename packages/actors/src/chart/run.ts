// Runs a chart, and the charts that it spawns, as one system of XState actors.
import { createQueue } from '@orca/base';
import { type AnyActorRef, createActor, type EventObject } from 'xstate';
import type { Address, Binding, Chart, Enqueue, Names, NamesOf, Port, System } from './kit.ts';

export interface RunningChart<Event extends EventObject> {
  send(event: Event): void;
  /** Stops every actor of the system, and resolves once their effects have wound down. */
  stop(): Promise<void>;
}

interface StartOptions<Event extends EventObject> {
  address: Address<Event>;
  /** Where the journal left it, if not at the start. That state's effect is not run again. */
  at?: string;
  /** The root has died, and its children have been stopped. */
  onDeath: (error: unknown) => void;
}

export function startChart<Of extends Pick<Chart<Names>, 'id'>>(
  chart: Of,
  port: Port<Of>,
  { address, at, onDeath }: StartOptions<NamesOf<Of>['event']>,
): RunningChart<NamesOf<Of>['event']> {
  const underWay = new Set<Promise<unknown>>();
  /** Each actor, with the one that its latest effect was invoked in. */
  const actors = new Map<string, AnyActorRef | undefined>();
  const children = new Map<string, Set<string>>();
  let stopped = false;
  const find = (to: string): AnyActorRef | undefined => (stopped ? undefined : root.system.get(to));

  function abortEffects(of: string): void {
    for (const child of children.get(of) ?? []) abortEffects(child);
    const invoked = actors.get(of);
    if (invoked?.getSnapshot().status === 'active') invoked.send({ type: 'xstate.stop' });
  }

  function bind(own: string, given: Binding['port']): Binding {
    // One actor's effects run one after another, so none starts before the one that it replaced has wound down.
    const inOrder = createQueue();
    // An event waits until its sender's transition is complete, which may be the very one that spawns the receiver.
    const send: System['send'] = (to, event) => queueMicrotask(() => find(to)?.send({ sender: own, ...event }));
    actors.set(own, undefined);
    children.set(own, new Set());
    return {
      port: given,
      abortEffects,
      perform(effect, signal, facts, invoked) {
        actors.set(own, invoked);
        const performing = inOrder(async () => {
          try {
            return signal.aborted ? undefined : await given.effects[effect]?.(signal, facts, { send });
          } catch (error) {
            if (!signal.aborted) given.onFault(error);
            throw error;
          }
        });
        underWay.add(performing);
        return performing.finally(() => underWay.delete(performing));
      },
      system: (enqueue: Enqueue): System => ({
        send,
        spawn(child, id, childPort, start) {
          children.get(own)?.add(id);
          const input = { binding: bind(id, childPort as never), at: start };
          enqueue.spawnChild((child as unknown as Chart<Names>).logic as never, { id, systemId: id, input } as never);
        },
        stop: (id) => enqueue.stopChild(id),
      }),
    };
  }

  const input = { binding: bind(address, port as never), at };
  const root = createActor((chart as unknown as Chart<Names>).logic, { id: address, systemId: address, input });

  async function stop(): Promise<void> {
    // XState leaves a dead actor's children running, so each is stopped by name.
    for (const each of [...actors.keys()].reverse()) find(each)?.send({ type: 'xstate.stop' });
    abortEffects(address);
    stopped = true;
    await Promise.allSettled(underWay);
  }

  root.subscribe({
    error(error) {
      void stop();
      onDeath(error);
    },
  });
  root.start();
  return { send: (event) => find(address)?.send({ ...event }), stop };
}
