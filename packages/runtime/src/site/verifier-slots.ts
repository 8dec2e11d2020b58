// Limits how many verifiers run at once on this machine, whichever processes host them. A slot is a locked file.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { KeyedQueue } from '@orca/base';
import { takeLock } from '@orca/base/lock';
import type { Confinement } from '@orca/tools';
import { statePath } from '../config/home.ts';
import type { Settings } from '../config/settings.ts';

export interface VerifierSlot {
  release(): Promise<void>;
}

export interface SlotRequest {
  home: string;
  settings: Settings;
  confinement: Confinement;
}

const POLL_MS = 25;
/** Only the first in line looks for a slot, so slots go out in order. */
const lines = new KeyedQueue();

/** Verifiers that share the machine's ports and databases have slots of their own, and by default only one. */
function poolOf({ home, settings, confinement }: SlotRequest): { folder: string; size: number } {
  const size = settings.max_parallel_verifiers;
  const exposed = size === undefined && (confinement === 'network' || confinement === 'none');
  const folder = statePath(home, 'verifiers', exposed ? 'exposed' : '');
  return { folder, size: size ?? (exposed ? 1 : availableParallelism()) };
}

export function countVerifierSlots(request: SlotRequest): number {
  return poolOf(request).size;
}

async function takeFree(request: SlotRequest): Promise<VerifierSlot | undefined> {
  const { folder, size } = poolOf(request);
  for (let slot = 0; slot < size; slot++) {
    const lock = await takeLock(join(folder, String(slot)));
    if (lock) return { release: () => lock.close() };
  }
  return undefined;
}

/** Undefined if every slot is taken, or others are waiting for one. */
export async function tryVerifierSlot(request: SlotRequest): Promise<VerifierSlot | undefined> {
  return lines.keys.includes(poolOf(request).folder) ? undefined : takeFree(request);
}

export function awaitVerifierSlot(request: SlotRequest, signal?: AbortSignal): Promise<VerifierSlot> {
  return new Promise((resolve, reject) => {
    // A waiter that is cancelled must not wait for those ahead of it.
    signal?.addEventListener('abort', () => reject(signal.reason), { once: true });
    const taken = lines.run(poolOf(request).folder, async () => {
      for (;;) {
        signal?.throwIfAborted();
        const slot = await takeFree(request);
        if (slot) return signal?.aborted ? slot.release() : resolve(slot);
        await sleep(POLL_MS);
      }
    });
    taken.catch(reject);
  });
}
