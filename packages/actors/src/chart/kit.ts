// The shape of every chart. A chart holds names only: a guard is a pure function of the facts, effects and actions come
// from the port of the actor that runs it, and every transition is journalled.
import { mapValues } from '@orca/base';
import {
  type ActorLogic,
  type AnyActorRef,
  assign,
  enqueueActions,
  type EventObject,
  fromPromise,
  pathToStateValue,
  setup,
  type Snapshot,
  type StateNode,
} from 'xstate';

/** Why a guard holds. A chart's own decisions may say more, such as a message for the user. */
export interface Decision {
  numbers: Record<string, number>;
}

export type Guards<Facts, Why extends Decision> = Record<string, (facts: Facts) => Why | false>;

/** What a chart is made of, by name. */
export interface Names {
  facts: object;
  event: EventObject;
  decision: Decision;
  effect: string;
  action: string;
}

/** Names one actor among those that a root has spawned. `Event` is what it understands. */
export type Address<Event extends EventObject> = string & { readonly accepts?: (event: Event) => void };

/** What an action may ask of the other actors. It happens once the transition is complete. */
export interface System {
  /** The sender is the actor that asks, unless the event names another that it is passed on for. */
  send<Event extends EventObject>(this: void, to: Address<Event>, event: NoInfer<Event>): void;
  /** `at` is where its journal left it, if not at the start. That state's effect is not run again. */
  spawn<Of extends Pick<Chart<Names>, 'id'>>(
    chart: Of,
    address: Address<NamesOf<Of>['event']>,
    port: Port<Of>,
    at?: string,
  ): void;
  stop(this: void, address: string): void;
}

export interface Transition<Why> {
  to: string;
  event: string;
  /** For an `always` route, the event after which its guard held. */
  trigger?: string;
  /** The actor that sent the event, if another did. */
  sender?: string;
  guard: string | null;
  decision?: Why;
}

export type NamesOf<Of> = Of extends { names?: infer Named extends Names } ? Named : never;
type Result<Facts> = Partial<Facts> | undefined | void;

/** What one running actor brings to its chart. */
export interface Port<Of, Named extends Names = NamesOf<Of>> {
  /** Read afresh for every event. Facts that it leaves out stay as an effect last gave them. */
  facts(): Partial<Named['facts']>;
  /** Each journals what happened, and returns any facts that the journal lacks. Leaving its state aborts `signal`. */
  effects: Record<
    Named['effect'],
    (
      signal: AbortSignal,
      facts: Named['facts'],
      system: Pick<System, 'send'>,
    ) => Promise<Result<Named['facts']>> | Result<Named['facts']>
  >;
  actions: Record<Named['action'], (event: Named['event'], system: System) => void>;
  journal(transition: Transition<Named['decision']>, facts: Named['facts']): void;
  /** An effect threw. Called before the state's error route is taken. */
  onFault(error: unknown): void;
  /** An actor that this one spawned has died, and may be spawned again. */
  onChildDeath?(address: string, error: unknown, system: System): void;
}

/** How the kit reaches one running actor. It travels in the context, under a key that no inspector serializes. */
export const BINDING = Symbol('binding');
export interface Binding {
  port: Port<never, Names>;
  /** `invoked` is the actor that XState runs the effect in. */
  perform(effect: string, signal: AbortSignal, facts: object, invoked: AnyActorRef): Promise<unknown>;
  /** Aborts the effects of an actor that has died and of those that it spawned, which XState would leave running. */
  abortEffects(address: string): void;
  system(enqueue: Enqueue): System;
}
export type Enqueue = Parameters<Parameters<typeof enqueueActions>[0]>[0]['enqueue'];
export type Context = { [BINDING]: Binding };

export interface Chart<Named extends Names> {
  id: string;
  /** The states and routes, for whoever draws or walks them. */
  root: StateNode<Context, EventObject>;
  guards: Guards<Named['facts'], Named['decision']>;
  /** Starts at `at`, or else at the chart's initial state. */
  logic: ActorLogic<Snapshot<unknown>, Named['event'], { binding: Binding; at?: string }>;
  readonly names?: Named;
}

type Step<Action> = Action | 'learn' | { type: 'journal'; params: { to: string; guard?: string } };

export interface Route<Guard extends string, Action extends string> {
  guard?: Guard;
  target: string;
  reenter: boolean;
  actions: Step<Action>[];
}

/** With no target, an event is handled and the state stays. */
type Handler<Guard extends string, Action extends string> =
  Route<Guard, Action> | Route<Guard, Action>[] | { guard?: Guard; actions: Action[] };

/** An error that takes no route would kill the actor, so the last has no guard. */
type ErrorRoutes<Guard extends string, Action extends string> = [...Route<Guard, Action>[], Route<never, Action>];

interface StateSpec<Event extends EventObject, Guard extends string, Effect extends string, Action extends string> {
  initial?: string;
  type?: 'final';
  states?: Record<string, StateSpec<Event, Guard, Effect, Action>>;
  entry?: Action[];
  exit?: Action[];
  invoke?: { id: Effect; src: Effect; onDone: Route<Guard, Action>[]; onError: ErrorRoutes<Guard, Action> };
  on?: Partial<Record<Event['type'], Handler<Guard, Action>>>;
  /** A bare target is taken unrecorded, for a state that the journal already shows. */
  always?: (Route<Guard, Action> | { guard: Guard; target: string })[];
  after?: Record<string, Route<Guard, Action>>;
}

interface Around<Action> {
  before?: Action[];
  after?: Action[];
}

interface Args {
  context: Context;
  event: EventObject;
}

/**
 * One event's guards and the transition that they choose all see the same facts. An effect's output adds to those of
 * the port, and so do the `facts` of an event.
 */
const seen = new WeakMap<EventObject, { context: Context; facts: Context }>();

function factsOf({ context, event }: Args): Context {
  const last = seen.get(event);
  if (last?.context === context) return last.facts;
  const { output, facts: reported } = event as { output?: object; facts?: object };
  const facts = { ...context, ...context[BINDING].port.facts(), ...output, ...reported };
  seen.set(event, { context, facts });
  return facts;
}

function nameOf({ type }: EventObject): string {
  return type.replace(/^xstate\.(done|error)\.actor\.(.*)/, '$2.$1').replace(/^xstate\.after\..*/, 'after');
}

/** Called twice, so that the facts and events are named and all else is inferred. */
export function chartKit<Facts extends object, Event extends EventObject, Why extends Decision>() {
  return <
    Guard extends string,
    const Effect extends string,
    const Action extends string = never,
    Set extends string = never,
  >(spec: {
    id: string;
    guards: Record<Guard, (facts: Facts) => Why | false>;
    effects: readonly Effect[];
    actions?: readonly Action[];
    /** Actions that only set facts which the machine alone keeps. */
    sets?: Record<Set, Partial<Facts>>;
    delays?: Record<string, (facts: Facts) => number>;
  }) => {
    type Do = Action | Set;
    const { id, effects, actions = [], sets = {}, delays = {} } = spec;
    const guards: Guards<Facts, Why> = spec.guards;

    function route<Holds extends Guard>(
      guard: Holds | undefined,
      to: string,
      { before = [], after = [] }: Around<Do> = {},
    ): Route<Holds, Do> {
      return {
        guard,
        target: `#${id}.${to}`,
        reenter: false,
        actions: ['learn', ...before, { type: 'journal', params: { to, guard } }, ...after],
      };
    }

    const builder = setup({
      types: { context: {} as Context, input: {} as { binding: Binding } },
      actors: Object.fromEntries(
        effects.map((name) => [
          name,
          fromPromise<unknown, Context>(({ input, signal, self }) => input[BINDING].perform(name, signal, input, self)),
        ]),
      ),
      guards: mapValues(guards, (_, name) => (args: Args) => guards[name]?.(factsOf(args) as Facts) !== false),
      delays: mapValues(
        delays,
        (delay) =>
          ({ context }: Args) =>
            delay(context as Facts),
      ),
      actions: {
        ...mapValues(sets as Record<string, object>, (facts) => assign(facts)),
        ...Object.fromEntries(
          actions.map((name) => [
            name,
            enqueueActions(({ context, event, enqueue }) => {
              const binding = (context as Context)[BINDING];
              binding.port.actions[name]?.(event, binding.system(enqueue as never));
            }),
          ]),
        ),
        learn: assign(factsOf),
        journal({ context, event }, { to, guard, always }: { to: string; guard?: string; always?: boolean }) {
          const sender = 'sender' in event ? (event.sender as string) : undefined;
          const cause = always ? { event: 'always', trigger: nameOf(event) } : { event: nameOf(event) };
          const decision = (guard && guards[guard]?.(context as Facts)) || undefined;
          context[BINDING].port.journal({ to, ...cause, sender, guard: guard ?? null, decision }, context);
        },
        superviseChild: enqueueActions(({ context, event, enqueue }) => {
          const binding = (context as Context)[BINDING];
          const { actorId, error } = event as EventObject & { actorId: string; error: unknown };
          enqueue.stopChild(actorId);
          binding.abortEffects(actorId);
          binding.port.onChildDeath?.(actorId, error, binding.system(enqueue as never));
        }),
      },
    });

    /** Fills in what XState needs and a reader of the chart does not. */
    function complete(state: StateSpec<Event, Guard, Effect, Do>, path: string): object {
      const { states, invoke, always } = state;
      if (invoke && invoke.onError.at(-1)?.guard !== undefined)
        throw new Error(`${path} has no route for every error.`);
      // A route to the state that it leaves starts that state's effect again.
      const again = <Each>(each: Each): Each =>
        (each as Route<Guard, Do>).target === `#${path}` ? { ...each, reenter: true } : each;
      const eventless = (each: NonNullable<typeof always>[number]): object =>
        'actions' in each
          ? {
              ...each,
              actions: each.actions.map((step) =>
                typeof step === 'object' ? { ...step, params: { ...step.params, always: true } } : step,
              ),
            }
          : each;
      return {
        ...state,
        ...(states && { states: mapValues(states, (inner, name) => complete(inner, `${path}.${name}`)) }),
        ...(invoke && {
          invoke: { ...invoke, onDone: invoke.onDone.map(again), input: ({ context }: Args) => context },
        }),
        ...(always && { always: always.map(eventless) }),
      };
    }

    return {
      /** The first route whose guard holds is taken. */
      when: route as <Holds extends Guard>(guard: Holds, to: string, around?: Around<Do>) => Route<Holds, Do>,
      goTo: (to: string, around?: Around<Do>): Route<never, Do> => route<never>(undefined, to, around),
      /** Handles an event, and stays in the state. */
      doing: (...steps: Do[]) => ({ actions: steps }),
      /** A state that runs an effect. */
      running: (effect: Effect, onDone: Route<Guard, Do>[], ...onError: ErrorRoutes<Guard, Do>) => ({
        invoke: { id: effect, src: effect, onDone, onError },
      }),
      define(
        this: void,
        root: StateSpec<Event, Guard, Effect, Do>,
      ): Chart<{ facts: Facts; event: Event; decision: Why; effect: Effect; action: Action }> {
        const contextOf = ({ binding }: { binding: Binding }): Context => ({
          ...binding.port.facts(),
          [BINDING]: binding,
        });
        const on = { ...root.on, 'xstate.error.actor.*': { actions: 'superviseChild' } };
        const machine = builder.createMachine({
          ...complete(root, id),
          id,
          on,
          context: ({ input }: { input: { binding: Binding } }) => contextOf(input),
        } as never);
        const getInitialSnapshot = (scope: never, input: { binding: Binding; at?: string }): Snapshot<unknown> =>
          input.at
            ? machine.resolveState({ value: pathToStateValue(input.at.split('.')), context: contextOf(input) } as never)
            : machine.getInitialSnapshot(scope, input as never);
        const logic = Object.assign(Object.create(machine), { getInitialSnapshot });
        return { id, root: machine.root, guards, logic } as never;
      },
    };
  };
}
