// What a batch's state allows just now.
import { type BatchSnapshot, type BatchTask, openCautions } from '@orca/protocol';

/** Whether the queue runs. */
export function isOpen({ state }: BatchSnapshot): boolean {
  return state === 'running' || state === 'draining';
}

/** Whether its sessions are being stopped. */
export function isHalting({ state }: BatchSnapshot): boolean {
  return state === 'draining' || state === 'stopping';
}

export function isSpending({ state, costUsd, terms }: BatchSnapshot): boolean {
  return state === 'running' && costUsd < terms.max_cost_usd;
}

/** Whether a queued task has work to try, and nothing against it. */
export function isReady(task: BatchTask): boolean {
  return task.result?.work !== undefined && !task.commit && !task.rejection && openCautions(task).length === 0;
}
