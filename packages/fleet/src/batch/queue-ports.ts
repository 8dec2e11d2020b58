// Binds the charts of the queue and its trials to their facts and effects.
import type { Port, System } from '@orca/actors/chart';
import { messageOf } from '@orca/base';
import type { Trial } from '@orca/protocol';
import { addressOf, BATCH, QUEUE, trialAddress } from './events.ts';
import { queueFacts, verdictsDue } from './facts.ts';
import { journal } from './journal.ts';
import { combine, discard, land, recheck, reject, split } from './queue-effects.ts';
import { queueChart } from './queue-machine.ts';
import type { BatchScope } from './scope.ts';
import { bisect, checkTip, takeOff } from './tip-effects.ts';
import { verify } from './trial.ts';
import { trialChart } from './trial-machine.ts';

function spawnTrial(scope: BatchScope, trial: Trial, system: System): void {
  const isFirst = trial.recheck || trial.onto === scope.batch.tip;
  let message: string | undefined;
  system.spawn(trialChart, trialAddress(trial.id), {
    facts: () => ({ passed: trial.verdict?.passed === true }),
    effects: { verify: (signal) => verify(scope, trial, signal) },
    actions: { report: (_, { send }) => send(QUEUE, { type: 'TRIAL_ENDED', trial: trial.id }) },
    journal: (transition) =>
      journal(scope, { machine: 'trial', trial: trial.id, from: 'judging', message }, transition),
    onFault(error) {
      message = messageOf(error);
      // Above another trial, the fault may be that one's: it may name a package that cannot be installed.
      if (isFirst) scope.fail(error);
    },
  });
}

export function spawnQueue(scope: BatchScope, system: System): void {
  const { batch, record } = scope;
  const { queue } = batch;
  let spawned = queue.lastTrial;
  const port: Port<typeof queueChart> = {
    facts: () => queueFacts(batch),
    effects: {
      combine: (signal, _, { send }) => combine(scope, signal, send),
      land: (_, __, { send }) => land(scope, send),
      split: () => split(scope),
      recheck: () => recheck(scope),
      reject: (_, __, { send }) => reject(scope, send),
      discard: (_, __, { send }) => discard(scope, send),
      checkTip: (signal) => checkTip(scope, signal),
      bisect: (signal) => bisect(scope, signal),
      takeOff: (_, __, { send }) => takeOff(scope, send),
    },
    actions: {
      spawnTrial(_, own) {
        const trial = queue.trials.get(queue.lastTrial);
        if (trial && trial.id > spawned) spawnTrial(scope, trial, own);
        spawned = queue.lastTrial;
      },
      forgetTrial(event, { stop }) {
        if (event.type === 'TRIAL_ENDED') stop(trialAddress(event.trial));
      },
      announce(_, { send }) {
        for (const [task, type] of verdictsDue(batch)) send(addressOf(task), { type });
      },
      report: (_, { send }) => send(BATCH, { type: 'QUEUE_IDLE' }),
    },
    journal: (transition) => journal(scope, { machine: 'queue', from: queue.state }, transition),
    onFault: scope.fail,
    onChildDeath(address, error) {
      const trial = [...queue.judging].find((id) => trialAddress(id) === address);
      const death = { event: 'CRASH', guard: null, message: messageOf(error) };
      if (trial) record('state.changed', { machine: 'trial', trial, from: 'judging', to: 'broken', ...death });
      scope.fail(error);
    },
  };
  system.spawn(queueChart, QUEUE, port, queue.state);
  system.send(QUEUE, { type: 'ANNOUNCE' });
}
