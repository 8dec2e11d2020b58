import { fleetCharts } from '@orca/fleet/charts';
import { sessionChart } from '@orca/runtime/machine';
import type { AnyStateNode } from 'xstate';
import { type MachineName, type Route, type State, type Statechart } from './statechart.ts';

export const MACHINES: Record<MachineName, { root: AnyStateNode }> = { session: sessionChart, ...fleetCharts };

/** Reads a chart out of the very machine that Orca runs. */
export function describeMachine(name: MachineName = 'session'): Statechart {
  const { root } = MACHINES[name];
  return { id: root.id, initial: initialOf(root) ?? '', states: statesUnder(root) };
}

function statesUnder(parent: AnyStateNode): State[] {
  return Object.values<AnyStateNode>(parent.states).flatMap((node) => [
    {
      id: idOf(node),
      parent: idOf(parent) || null,
      initial: initialOf(node),
      effect: node.invoke[0]?.id ?? null,
      routes: routesOf(node),
    },
    ...statesUnder(node),
  ]);
}

function routesOf(node: AnyStateNode): Route[] {
  const transitions = [...(node.always ?? []), ...[...node.transitions.values()].flat()];
  // An effect's own outcomes are listed first, and then commands such as CANCEL.
  const rank = ({ eventType }: { eventType: string }): number => Number(!eventType.startsWith('xstate.'));
  // An event with no target, such as STEER, changes no state and is left out.
  return transitions
    .filter(({ target }) => target)
    .toSorted((a, b) => rank(a) - rank(b))
    .map(({ eventType, guard, target }) => ({
      event: journalName(eventType),
      guard: typeof guard === 'string' ? guard : null,
      to: idOf(target?.[0] ?? node),
    }));
}

function journalName(event: string): string {
  if (event.startsWith('xstate.after.')) return 'after';
  return event.replace(/^xstate\.(done|error)\.actor\.(.*)/, '$2.$1') || 'always';
}

function initialOf(node: AnyStateNode): string | null {
  const [child] = node.type === 'compound' ? node.initial.target : [];
  return child ? idOf(child) : null;
}

function idOf(node: AnyStateNode): string {
  return node.path.join('.');
}
