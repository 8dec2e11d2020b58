// The calls that a batch has made on its sessions and its branch, so that a stop can give up on any that hang.
import { OrcaError } from '@orca/base';

const STOP_PATIENCE_MS = 15_000;

export class PendingCalls {
  readonly #rejects = new Set<(error: Error) => void>();
  #timer?: NodeJS.Timeout;

  /** The same port, with each call that returns a promise tracked. */
  track<Port extends object>(port: Port): Port {
    const methods = Object.entries(port) as [string, (...args: unknown[]) => unknown][];
    const tracked = methods.map(([name, method]) => [name, (...args: unknown[]) => this.#watch(method(...args))]);
    return Object.fromEntries(tracked) as Port;
  }

  /** From now on no call may take long. One that is given up on is as one cut short by a crash, which a resume mends. */
  hurry(): void {
    this.#timer ??= setInterval(() => {
      const error = new OrcaError(`It did not stop within ${STOP_PATIENCE_MS / 1000} seconds, and was left behind.`);
      for (const reject of this.#rejects) reject(error);
      this.#rejects.clear();
    }, STOP_PATIENCE_MS).unref();
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #watch(result: unknown): unknown {
    if (!(result instanceof Promise)) return result;
    return new Promise((resolve, reject) => {
      this.#rejects.add(reject);
      void result.then(resolve, reject).finally(() => this.#rejects.delete(reject));
    });
  }
}
