import { OrcaError } from '@orca/base';
import { checkPrompt } from '@orca/runtime';
import type { Command, OrcaEvent, Outcome } from '@orca/protocol';
import { checkOptions, checkString } from '../options.ts';
import { parseResult } from '../result.ts';
import type { OutputSchema, Session } from '../types.ts';
import { type WithWork, workOf } from '../work.ts';

/** A session as this process or the daemon runs it. */
export interface Driver {
  events(after: number, signal?: AbortSignal): AsyncIterable<OrcaEvent>;
  /** Undefined if the session has had no turn. */
  outcome(signal?: AbortSignal): Promise<Outcome | undefined>;
  tell(command: Command): Promise<unknown>;
  withWork: WithWork;
}

export function checkText(text: string): void {
  checkString('The prompt', text);
  checkPrompt(text);
}

/** The session as a program sees it. It hands out copies, since the runtime still reads the originals. */
export function handleOf<Result>(id: string, driver: Driver, schema?: OutputSchema<Result>): Session<Result> {
  let yielded = 0;
  return {
    id,
    ...workOf(id, driver.withWork),
    async *events(options = {}) {
      checkOptions('events', options);
      const { after = yielded, signal } = options;
      try {
        for await (const event of driver.events(after, signal)) {
          signal?.throwIfAborted();
          yielded = Math.max(yielded, event.seq);
          yield structuredClone(event);
        }
      } catch (error) {
        signal?.throwIfAborted();
        throw error;
      }
    },
    async outcome(options = {}) {
      checkOptions('outcome', options);
      options.signal?.throwIfAborted();
      const outcome = structuredClone(await driver.outcome(options.signal));
      if (!outcome) throw new OrcaError(`Session ${id} has had no turn yet. Send it a prompt.`);
      return (await parseResult(outcome, schema)) as Outcome & { result?: Result };
    },
    async send(text, options = {}) {
      checkText(text);
      checkOptions('send', options);
      await driver.tell({ type: 'send', text, goal: options.goal });
    },
    resume: () => driver.tell({ type: 'resume' }).then(() => undefined),
    cancel: () => driver.tell({ type: 'cancel' }).then(() => undefined),
  };
}
