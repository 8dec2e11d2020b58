// Binds a batch's charts to their facts and effects, and says whom each action tells.
import type { Port, System } from '@orca/actors/chart';
import { messageOf } from '@orca/base';
import type { BatchTask } from '@orca/protocol';
import type { batchChart } from './batch-machine.ts';
import { addressOf, BATCH, QUEUE } from './events.ts';
import { batchFacts, ordersDue, taskFacts } from './facts.ts';
import { journal } from './journal.ts';
import { checkBase } from './queue-effects.ts';
import { spawnQueue } from './queue-ports.ts';
import type { BatchScope, SessionStatus } from './scope.ts';
import {
  abandon,
  collect,
  deliverMail,
  free,
  listen,
  mend,
  recordFault,
  recordProgress,
  recordRest,
  start,
  stop,
} from './task-effects.ts';
import { taskChart } from './task-machine.ts';

function spawnTask(scope: BatchScope, task: BatchTask, system: System): void {
  const { batch } = scope;
  const port: Port<typeof taskChart> = {
    facts: () => taskFacts(batch, task),
    effects: {
      start: () => start(scope, task),
      mend: () => mend(scope, task),
      listen: (signal, _, { send }) => listen(scope, task, signal, send),
      tell: () => deliverMail(scope, task),
      stop: () => stop(scope, task),
      async abandon() {
        const turn = await abandon(scope, task);
        if (turn) recordRest(scope, task, turn);
      },
      collect: (_, { turn }) => collect(scope, task, turn as SessionStatus),
      free: () => free(scope, task),
    },
    actions: {
      report: (_, { send }) => send(BATCH, { type: 'TASK_MOVED' }),
      enqueue: (_, { send }) => send(QUEUE, { type: 'ENQUEUE' }),
      noteProgress(event, { send }) {
        const { asking } = task;
        if (event.type === 'PROGRESS') recordProgress(scope, task, event.facts.turn);
        send(BATCH, { type: task.asking === asking ? 'TASK_SPENT' : 'TASK_MOVED' });
      },
    },
    journal: (transition) => journal(scope, { machine: 'task', task: task.name, from: task.step }, transition),
    onFault: (error) => recordFault(scope, task, error),
  };
  system.spawn(taskChart, addressOf(task), port, task.step);
}

/** A dead task has failed, unless it had landed. A dead queue stops the batch. Each is spawned again, at rest. */
function supervise(scope: BatchScope, address: string, error: unknown, system: System): void {
  const { batch, record } = scope;
  const death = { event: 'CRASH', guard: null, message: messageOf(error) };
  const task = [...batch.tasks.values()].find((each) => addressOf(each) === address);
  if (task) {
    const to = task.commit ? 'landed.freed' : 'failed';
    if (task.state === 'running') void abandon(scope, task);
    record('state.changed', { machine: 'task', task: task.name, from: task.step, to, ...death });
    spawnTask(scope, task, system);
  } else {
    record('state.changed', { machine: 'queue', from: batch.queue.state, to: 'idle', ...death });
    for (const trial of batch.queue.judging)
      record('state.changed', { machine: 'trial', trial, from: 'judging', to: 'stopped', ...death });
    spawnQueue(scope, system);
    scope.fail(error);
  }
  system.send(BATCH, { type: 'TASK_MOVED' });
}

export function batchPort(scope: BatchScope): Port<typeof batchChart> {
  const { batch } = scope;
  return {
    facts: () => batchFacts(batch),
    effects: { checkBase: (signal) => checkBase(scope, signal) },
    actions: {
      spawnChildren(_, system) {
        for (const task of batch.tasks.values()) spawnTask(scope, task, system);
        spawnQueue(scope, system);
      },
      haltTasks(_, { send }) {
        for (const task of batch.inState('running')) send(addressOf(task), { type: 'HALT' });
      },
      stopQueue: (_, { send }) => send(QUEUE, { type: 'STOP' }),
      catchUp: (_, { send }) => send(QUEUE, { type: 'ANNOUNCE' }),
      dispatch(_, { send }) {
        for (const [task, type] of ordersDue(batch)) send(addressOf(task), { type });
        send(QUEUE, { type: 'GO' });
      },
      passOn(event, system) {
        const tell = (names: Iterable<string>, type: 'RESUME' | 'APPROVE' | 'STEER'): void => {
          for (const name of names) system.send(addressOf({ name }), { type });
        };
        if (event.type === 'RESUME') tell(batch.tasks.keys(), 'RESUME');
        if (event.type === 'STEER')
          for (const name of event.added) spawnTask(scope, batch.tasks.get(name) as BatchTask, system);
        if ('tasks' in event) tell(event.tasks, event.type === 'APPROVE' ? 'APPROVE' : 'STEER');
      },
    },
    journal: (transition) => journal(scope, { machine: 'batch', from: batch.state }, transition),
    onFault: scope.fail,
    onChildDeath: (address, error, system) => supervise(scope, address, error, system),
  };
}
