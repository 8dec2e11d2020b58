// A machine as plain data, with the queries that drawing it needs.
import type { BatchPayload } from '@orca/protocol';

/** The machines that have a journal of their own. */
export type RootMachine = 'session' | 'batch' | 'race';
export type MachineName = RootMachine | BatchPayload<'state.changed'>['machine'];

/** One way out of a state. `event` is named as the journal names it. */
export interface Route {
  event: string;
  guard: string | null;
  to: string;
}

export interface State {
  /** Dotted, as `thinking.streaming`. */
  id: string;
  parent: string | null;
  /** Only a state with children has one. */
  initial: string | null;
  effect: string | null;
  /** For each event, in the order that their guards are tried. */
  routes: Route[];
}

export interface Statechart {
  id: string;
  initial: string;
  states: State[];
}

/** Every route from one state to another, drawn as one arrow. */
export interface Arrow {
  from: string;
  to: string;
  routes: Route[];
}

export function shortName(id: string): string {
  return id.slice(id.lastIndexOf('.') + 1);
}

export function isWithin(id: string, ancestor: string): boolean {
  return id === ancestor || id.startsWith(`${ancestor}.`);
}

/** Nearly every state can be cancelled, be stopped or hit a fault. So many arrows would hide the main loop. */
export function isEscape({ event }: Route): boolean {
  return event === 'CANCEL' || event === 'STOP' || event.endsWith('.error');
}

export function arrows({ states }: Statechart): Arrow[] {
  return states.flatMap(({ id, routes }) => {
    const drawn = routes.filter((route) => !isEscape(route));
    const targets = [...new Set(drawn.map(({ to }) => to))];
    return targets.map((to) => ({ from: id, to, routes: drawn.filter((route) => route.to === to) }));
  });
}

/** A state's own routes, then those that it inherits. */
export function routesFrom({ states }: Statechart, id: string): Route[] {
  return states
    .filter((state) => isWithin(id, state.id))
    .reverse()
    .flatMap(({ routes }) => routes);
}

/** A route's label: its guard, or else its event. The unguarded route after an effect is `else`. */
export function routeName({ event, guard }: Route): string {
  return guard ?? (event.endsWith('.done') ? 'else' : event);
}
