import { inspect } from 'node:util';
import type { Approval, Command, OrcaEvent } from '@orca/protocol';
import { OrcaError } from '@orca/base';
import type { TurnOptions } from '../types.ts';

type Decision = Command<'answer'>['answer'];

interface Answerer {
  /** Resolves too if someone else has just answered, or cancelled the turn. */
  answer(decision: Decision): Promise<void>;
  /** The callback threw, or made no sense. Nothing was allowed. */
  fail(error: unknown): void;
}

/** Puts a turn's requests to the user's callback, one at a time. */
export class Approvals {
  private open?: Approval;
  private asking?: AbortController;

  constructor(
    private readonly callback: TurnOptions['onApproval'],
    private readonly session: Answerer,
  ) {}

  note({ type, payload }: OrcaEvent): void {
    if (type === 'approval.resolved' || type === 'session.completed') this.withdraw();
    if (type === 'approval.requested') this.open = payload;
  }

  /** This is separate from `note`, so that replaying a journal asks nothing that was settled long ago. */
  ask(): void {
    if (!this.open || this.asking || !this.callback) return;
    this.asking = new AbortController();
    void this.put(this.open, this.asking.signal);
  }

  withdraw(): void {
    this.asking?.abort();
    this.open = this.asking = undefined;
  }

  private async put(request: Approval, signal: AbortSignal): Promise<void> {
    try {
      const decision = decide(request, await this.callback?.(structuredClone(request), { signal }));
      if (!signal.aborted) await this.session.answer({ id: request.id, ...decision });
    } catch (error) {
      if (!signal.aborted) this.session.fail(error);
    }
  }
}

function decide({ kind }: Approval, answer: unknown): Decision {
  const { deny, answer: text } = (answer ?? {}) as { deny?: unknown; answer?: unknown };
  const allows = answer === true || answer === 'always';
  if (typeof deny === 'string') return { decision: 'deny', text: deny };
  if (kind === 'question') {
    if (typeof text === 'string' && text.trim()) return { decision: 'answer', text };
    // A callback that says yes or no to everything has not answered.
    if (allows || answer === false)
      return { decision: 'deny', text: 'Nobody can answer questions. Use your judgement.' };
  } else if (allows || answer === false) {
    return { decision: answer === 'always' ? 'always' : answer ? 'once' : 'deny' };
  }
  const legal = kind === 'question' ? '{ answer: text }' : "true, false, 'always'";
  throw new OrcaError(`onApproval returned ${inspect(answer)} for this ${kind}. Return ${legal} or { deny: reason }.`);
}
