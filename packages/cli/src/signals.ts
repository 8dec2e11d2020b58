import { EXIT_CODES } from '@orca/protocol';

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Aborts at the first signal, so that the work can end in order. A second exits at once, which counts as a crash. */
export function interruption(): AbortSignal {
  const stop = new AbortController();
  const interrupt = (): void => (stop.signal.aborted ? process.exit(EXIT_CODES.cancelled) : stop.abort());
  for (const signal of STOP_SIGNALS) process.on(signal, interrupt);
  return stop.signal;
}
