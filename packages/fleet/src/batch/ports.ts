// Binds a batch's charts to their facts and effects, and says whom each action tells.
import type { Port, System, Transition } from '@orca/actors/chart';
import { messageOf } from '@orca/base';
import type { BatchPayload, BatchTask } from '@orca/protocol';
import type { batchChart } from './batch-machine.ts';
import { addressOf, BATCH, QUEUE, TRIAL } from './events.ts';
import { batchFacts, ordersDue, queueFacts, taskFacts, verdictsDue } from './facts.ts';
import { checkBase, combine, land, reject } from './queue-effects.ts';
import { queueChart } from './queue-machine.ts';
import type { BatchDecision, BatchScope } from './scope.ts';
import { collect, free, mend, recordFault, start, work } from './task-effects.ts';
import { taskChart } from './task-machine.ts';
import { bisect, checkTip, takeOff } from './tip-effects.ts';
import { verify } from './trial.ts';
import { trialChart } from './trial-machine.ts';

type Moved = Pick<BatchPayload<'state.changed'>, 'machine' | 'task' | 'from'>;

function journal({ record }: BatchScope, moved: Moved, { decision, ...transition }: Transition<BatchDecision>): void {
  const { numbers = {}, ...words } = decision ?? {};
  record('state.changed', { ...moved, ...transition, ...(Object.keys(numbers).length > 0 && { numbers }), ...words });
}

function spawnTask(scope: BatchScope, task: BatchTask, system: System): void {
  const { batch } = scope;
  const port: Port<typeof taskChart> = {
    facts: () => taskFacts(batch, task),
    effects: {
      start: () => start(scope, task),
      mend: () => mend(scope, task),
      work: (_, __, { send }) => work(scope, task, () => send(BATCH, { type: 'TASK_PROGRESSED' })),
      collect: (_, { turn }) => collect(scope, task, turn),
      free: () => free(scope, task),
    },
    actions: {
      report: (_, { send }) => send(BATCH, { type: 'TASK_MOVED' }),
      enqueue: (_, { send }) => send(QUEUE, { type: 'ENQUEUE' }),
    },
    journal: (transition) => journal(scope, { machine: 'task', task: task.name, from: task.step }, transition),
    onFault: (error) => recordFault(scope, task, error),
  };
  system.spawn(taskChart, addressOf(task), port, task.step);
}

function spawnTrial(scope: BatchScope, system: System): void {
  system.spawn(trialChart, TRIAL, {
    facts: () => ({ passed: scope.batch.queue.trial?.passed === true }),
    effects: { verify: (signal) => verify(scope, signal) },
    actions: {
      reportPass: (_, { send }) => send(QUEUE, { type: 'TRIAL_PASSED' }),
      reportFailure: (_, { send }) => send(QUEUE, { type: 'TRIAL_FAILED' }),
      reportFault: (_, { send }) => send(QUEUE, { type: 'TRIAL_BROKE' }),
    },
    journal: (transition) => journal(scope, { machine: 'trial', from: 'judging' }, transition),
    onFault: scope.fail,
  });
}

function spawnQueue(scope: BatchScope, system: System): void {
  const { batch } = scope;
  const port: Port<typeof queueChart> = {
    facts: () => queueFacts(batch),
    effects: {
      combine: (signal) => combine(scope, signal),
      land: () => land(scope),
      reject: () => reject(scope),
      checkTip: (signal) => checkTip(scope, signal),
      bisect: (signal) => bisect(scope, signal),
      takeOff: () => takeOff(scope),
    },
    actions: {
      spawnTrial: (_, own) => spawnTrial(scope, own),
      stopTrial: (_, { stop }) => stop(TRIAL),
      announce(_, { send }) {
        for (const [task, type] of verdictsDue(batch)) send(addressOf(task), { type });
      },
      report: (_, { send }) => send(BATCH, { type: 'QUEUE_IDLE' }),
      withdraw(event) {
        if (event.type === 'WITHDRAW') scope.record('task.withdrawn', { task: event.task });
      },
    },
    journal: (transition) => journal(scope, { machine: 'queue', from: batch.queue.state }, transition),
    onFault: scope.fail,
    onChildDeath(_, error, { send }) {
      scope.fail(error);
      send(QUEUE, { type: 'TRIAL_BROKE' });
    },
  };
  system.spawn(queueChart, QUEUE, port, batch.queue.state);
  system.send(QUEUE, { type: 'ANNOUNCE' });
}

/** A dead task has failed, unless it had landed. A dead queue stops the batch. Each is spawned again, at rest. */
function supervise(scope: BatchScope, address: string, error: unknown, system: System): void {
  const { batch, record } = scope;
  const death = { event: 'CRASH', guard: null, message: messageOf(error) };
  const task = [...batch.tasks.values()].find((each) => addressOf(each) === address);
  if (task) {
    const to = task.commit ? 'landed.freed' : 'failed';
    record('state.changed', { machine: 'task', task: task.name, from: task.step, to, ...death });
    spawnTask(scope, task, system);
  } else {
    record('state.changed', { machine: 'queue', from: batch.queue.state, to: 'idle', ...death });
    spawnQueue(scope, system);
    scope.fail(error);
  }
  system.send(BATCH, { type: 'TASK_MOVED' });
}

export function batchPort(scope: BatchScope, haltSessions: () => void): Port<typeof batchChart> {
  const { batch } = scope;
  return {
    facts: () => batchFacts(batch),
    effects: {
      checkBase: (signal) => checkBase(scope, signal),
      stopSessions(_, __, { send }) {
        haltSessions();
        if (batch.state === 'stopping') send(QUEUE, { type: 'STOP' });
      },
    },
    actions: {
      spawnChildren(_, system) {
        for (const task of batch.tasks.values()) spawnTask(scope, task, system);
        spawnQueue(scope, system);
      },
      catchUp: (_, { send }) => send(QUEUE, { type: 'ANNOUNCE' }),
      dispatch(_, { send }) {
        for (const [task, type] of ordersDue(batch)) send(addressOf(task), { type });
        const { eligible, tipDue } = queueFacts(batch);
        if (eligible > 0 || tipDue) send(QUEUE, { type: 'GO' });
      },
      passOn(event, { send }) {
        for (const task of batch.tasks.values()) {
          if (event.type === 'RESUME') send(addressOf(task), { type: 'RESUME' });
          if (event.type === 'APPROVE' && event.tasks.includes(task.name)) send(addressOf(task), { type: 'APPROVE' });
        }
      },
    },
    journal: (transition) => journal(scope, { machine: 'batch', from: batch.state }, transition),
    onFault: scope.fail,
    onChildDeath: (address, error, system) => supervise(scope, address, error, system),
  };
}
