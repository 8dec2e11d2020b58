import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect';
import type { StateValue } from 'xstate';
import type { BridgeMessages, Projection } from '../../stately/projection.ts';

/** Returns a function that turns each projection into events of Stately's inspection protocol. */
export function createRelay(
  definitions: BridgeMessages['machines'],
  post: (event: StatelyInspectionEvent) => void,
): (projection: Projection) => void {
  const known = new Map<string, { rootId: string; state: string }>();
  let posted = 0;

  return ({ actor, at_ms, event: sent, isReceipt }) => {
    const { id, machine, parent: parentId, state, status, counters } = actor;
    const definition = definitions[machine];
    const rootId = known.get(parentId ?? '')?.rootId ?? id;
    const from = known.get(id)?.state ?? state;
    known.set(id, { rootId, state });
    const inspector = createInspector({
      // The library fills these in only for an actor of this process, and Orca's live in others.
      send(event) {
        const common = { id: String(++posted), rootId, createdAt: String(at_ms) };
        post({ ...event, ...common, ...(event.type === '@xstate.actor' && { definition, parentId }) });
      },
    });

    const snapshot = { status, value: stateValue(state), context: counters };
    const event = sent
      ? { type: machineEvent(definition, sent.type, from), guard: sent.guard, ...sent.numbers }
      : { type: 'xstate.init' };
    if (sent) inspector.event(id, event, { source: sent.source });
    else inspector.actor(id, snapshot);
    if (!isReceipt) inspector.snapshot(id, snapshot, { event });
  };
}

/** The journal shortens the names of XState's own events. This restores them. */
function machineEvent(definition: string, name: string, from: string): string {
  if (name !== 'after') return name.replace(/^(.*)\.(done|error)$/, 'xstate.$2.actor.$1');
  const machine = JSON.parse(definition) as Config;
  const state = from.split('.').reduce<Config | undefined>((node, key) => node?.states?.[key], machine);
  return `xstate.after.${Object.keys(state?.after ?? {})[0]}.${machine.id}.${from}`;
}

interface Config {
  id?: string;
  after?: object;
  states?: Record<string, Config>;
}

function stateValue(dotted: string): StateValue {
  const [key = '', ...rest] = dotted.split('.');
  return rest.length ? { [key]: stateValue(rest.join('.')) } : key;
}
