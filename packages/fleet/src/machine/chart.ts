// The shape that all of the fleet's machines share. A chart holds names only: a guard is a pure function of the facts,
// an effect is handed in by whoever runs the chart, and every transition runs the action `journal`.
import type { Status } from '@orca/protocol';
import { type AnyStateMachine, assign, fromPromise, setup } from 'xstate';

/** Why a guard holds, and what follows from it. */
interface Verdict {
  numbers: Record<string, number>;
  /** For the user. */
  message?: string;
  ends?: Status;
}

export type Guards<Facts> = Record<string, (facts: Facts) => Verdict | false>;

/** What the action `journal` records. */
export interface Transition extends Partial<Verdict> {
  from: string;
  to: string;
  event: string;
  guard: string | null;
}

/** What one running actor brings to its chart. */
interface Binding {
  perform(effect: string, signal: AbortSignal): Promise<unknown>;
  journal(transition: Omit<Transition, 'from'>): void;
}

/** An effect threw. Its guards get the facts as they are now, and not as they were when it began. */
export class EffectFailed extends Error {
  constructor(readonly facts: unknown) {
    super('An effect failed.');
  }
}

/** Providing effects rebuilds a chart, so all actors share theirs, and each one's system finds its own binding. */
export const bindings = new WeakMap<object, Binding>();

interface Route<Guard extends string = string> {
  guard?: Guard;
  target: string;
  reenter: true;
  actions: ['learn', { type: 'journal'; params: { to: string; guard?: Guard } }];
}

/** An effect's last route on an error has no guard, since an error that takes no transition stops the actor. */
interface StateSpec<Guard extends string, Effect extends string> {
  invoke?: { src: Effect; onDone?: Route<Guard>[]; onError: Route<never> | [...Route<Guard>[], Route<never>] };
  on?: Record<string, Route<Guard> | Route<Guard>[]>;
  after?: Record<number, Route<Guard>>;
}

export function when<Guard extends string>(guard: Guard, state: string): Route<Guard> {
  return { guard, target: state, reenter: true, actions: ['learn', { type: 'journal', params: { to: state, guard } }] };
}

export function goTo(state: string): Route<never> {
  return { target: state, reenter: true, actions: ['learn', { type: 'journal', params: { to: state } }] };
}

export interface Chart<Facts, Effect extends string> {
  machine: AnyStateMachine;
  guards: Guards<Facts>;
  effects: readonly Effect[];
}

/** The states are flat. Commands carry fresh facts, and so do the results and errors of effects. */
export function defineChart<Facts extends object, Guard extends string, Effect extends string>(spec: {
  id: string;
  initial: string;
  guards: Record<Guard, (facts: Facts) => Verdict | false>;
  effects: readonly Effect[];
  states: Record<string, StateSpec<NoInfer<Guard>, NoInfer<Effect>>>;
}): Chart<Facts, Effect> {
  const { id, initial, effects } = spec;
  const guards: Guards<Facts> = spec.guards;
  const factsOf = ({ context, event }: { context: object; event: object }): Facts => {
    if ('error' in event && event.error instanceof EffectFailed) return event.error.facts as Facts;
    return ('output' in event ? event.output : context) as Facts;
  };
  const states = Object.entries(spec.states).map(([name, { invoke, ...rest }]) => [
    name,
    { ...rest, ...(invoke && { invoke: { id: invoke.src, ...invoke } }) },
  ]);
  const machine = setup({
    actors: Object.fromEntries(
      effects.map((name) => [
        name,
        fromPromise(async ({ system, signal }) => bindings.get(system)?.perform(name, signal)),
      ]),
    ),
    guards: Object.fromEntries(
      Object.entries(guards).map(([name, guard]) => [
        name,
        (args: Parameters<typeof factsOf>[0]) => guard(factsOf(args)) !== false,
      ]),
    ),
    actions: {
      learn: assign(factsOf),
      journal({ system, context, event }, { to, guard }: { to: string; guard?: string }) {
        const { numbers = {}, ...words } = (guard && guards[guard]?.(context as Facts)) || {};
        bindings.get(system)?.journal({
          to,
          event: event.type
            .replace(/^xstate\.(done|error)\.actor\.(.*)/, '$2.$1')
            .replace(/^xstate\.after\..*/, 'after'),
          guard: guard ?? null,
          ...(Object.keys(numbers).length > 0 && { numbers }),
          ...words,
        });
      },
    },
  }).createMachine({ id, initial, context: ({ input }) => input as Facts, states: Object.fromEntries(states) });
  return { machine, guards, effects };
}
