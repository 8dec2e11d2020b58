/** Why a wait ended. `stalled`: everyone who is at work was waiting. */
export type WaitEnd = 'mail' | 'change' | 'timeout' | 'stalled' | 'cancelled';

/** The members that are waiting for the others, in the order in which they began. */
export class Waits {
  readonly #waiting = new Map<string, { end: (why: WaitEnd) => void; byCall: boolean }>();

  has(name: string): boolean {
    return this.#waiting.has(name);
  }

  /** With `ms`, it is a call of `wait_agent`. Without, it is a lead that has answered while its team is at work. */
  begin(name: string, signal: AbortSignal, ms?: number): Promise<WaitEnd> {
    if (signal.aborted) return Promise.resolve('cancelled');
    return new Promise((resolve) => {
      const end = (why: WaitEnd): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', cancel);
        this.#waiting.delete(name);
        resolve(why);
      };
      const cancel = (): void => end('cancelled');
      const timer = ms === undefined ? undefined : setTimeout(end, ms, 'timeout');
      signal.addEventListener('abort', cancel);
      this.#waiting.set(name, { end, byCall: ms !== undefined });
    });
  }

  end(name: string, why: WaitEnd): void {
    this.#waiting.get(name)?.end(why);
  }

  /** A status or the board has changed. */
  announceChange(): void {
    for (const { end, byCall } of this.#waiting.values()) if (byCall) end('change');
  }

  /** Ends the latest call's wait or, with none, the lead's. The rest may yet hear from that member. */
  breakStall(): void {
    const all = [...this.#waiting.values()];
    (all.findLast(({ byCall }) => byCall) ?? all[0])?.end('stalled');
  }
}
