import { createQueue } from '@orca/base';
import { createActor } from 'xstate';
import { bindings, type Chart, EffectFailed, type Transition } from './chart.ts';

interface ActorOptions<Facts, Effect extends string> {
  /** Where the journal left it, if not at the start. That state's effect is not run again. */
  at?: string;
  facts(): Facts;
  /** Each writes what happened to the journal. Leaving its state signals it to stop. */
  effects: Record<Effect, (signal: AbortSignal) => Promise<void> | void>;
  journal(transition: Transition): void;
  /** An effect threw. Called before the state's `onError` is taken. */
  onFault(error: unknown): void;
}

export interface ChartActor {
  send(type: string): void;
  /** Resolves once its effects have wound down. */
  stop(): Promise<void>;
}

export function startChart<Facts, Effect extends string>(
  { machine }: Chart<Facts, Effect>,
  options: ActorOptions<Facts, Effect>,
): ChartActor {
  const input = options.facts();
  const snapshot = options.at ? machine.resolveState({ value: options.at, context: input }) : undefined;
  const actor = createActor(machine, { input, snapshot });
  let state = options.at ?? (machine.config.initial as string);
  // Effects run one after another, so none starts before the one that it replaced has wound down.
  const queue = createQueue();

  bindings.set(actor.system, {
    perform(effect, signal) {
      return queue(async () => {
        try {
          if (!signal.aborted) await options.effects[effect as Effect](signal);
          return options.facts();
        } catch (error) {
          if (!signal.aborted) options.onFault(error);
          throw new EffectFailed(options.facts());
        }
      });
    },
    journal(transition) {
      const from = state;
      state = transition.to;
      options.journal({ from, ...transition });
    },
  });
  actor.start();
  return {
    send: (type) => actor.send({ type, output: options.facts() }),
    async stop() {
      actor.stop();
      await queue(() => undefined);
    },
  };
}
