import type { Caution, OrcaEvent, Payload, ReviewFinding } from '@orca/protocol';

const UNSETTLED = new Set<Caution['kind']>(['work_dropped', 'not_measured']);

/** What bears on whether a task is really done: the model's answers, its review, and a merge that it was handed. */
export class Completion {
  /** The guards that have had their one challenge. */
  readonly challenged = new Set<string>();
  /** A batch task's every answer. A challenge makes the model answer again, and it may then say less. */
  readonly answers = new Set<string>();
  review?: Payload<'reviewer.completed'>;
  /** `again`: a reviewer is to check its serious findings, if the work has changed since. */
  reviewDue?: 'first' | 'again' = 'first';
  merge?: Payload<'merge.started'>;

  constructor(private readonly inBatch: boolean) {}

  get seriousFindings(): ReviewFinding[] {
    return this.review?.findings.filter(({ severity }) => severity === 'high') ?? [];
  }

  apply({ type, payload }: OrcaEvent): void {
    switch (type) {
      case 'turn.started':
        if (payload.prompt === null) break;
        // A batch prompts its task only to mend it, which is no new work to review.
        if (!this.inBatch) this.reviewDue = 'first';
        else if (this.seriousFindings.length > 0) this.reviewDue = 'again';
        break;
      case 'step.completed':
        if (this.inBatch && payload.purpose === 'work' && payload.kind === 'answer')
          this.answers.add(payload.reply.text.trim());
        break;
      case 'guardrail.tripped':
        this.challenged.add(payload.code);
        break;
      case 'reviewer.completed':
        this.review = payload;
        this.reviewDue = this.reviewDue === 'first' && this.seriousFindings.length > 0 ? 'again' : undefined;
        break;
      case 'merge.started':
        this.merge = payload;
        this.challenged.delete('workDropped');
        break;
      case 'session.completed':
        // Once a merge has been finished whole, a later prompt may rightly change what it brought.
        if (payload.status === 'success' && !payload.cautions?.some(({ kind }) => UNSETTLED.has(kind)))
          this.merge = undefined;
        break;
      case 'worktree.merged':
        this.merge = this.review = undefined;
        this.challenged.clear();
        if (this.inBatch) this.reviewDue = 'first';
        break;
      default:
    }
  }
}
