import {
  type BatchEvent,
  type BatchSnapshot,
  type BatchSummary,
  describeQueue,
  isDoubt,
  remarksOn,
  summarizeBatch,
  type TaskSummary,
} from '@orca/protocol';
import { BatchTimeline } from './batch-timeline.ts';
import type { BatchUpdate, Check, TaskDetail, TaskRow } from './protocol.ts';
import { RevisedList } from './revised-list.ts';
import { taskStatus } from './rows.ts';

/** A batch's tasks and checks as they now stand, in a form that can be sent a change at a time. */
export class BatchIndex {
  revision = 0;
  private readonly timeline = new BatchTimeline();
  private readonly tasks = new RevisedList<TaskRow>();
  private readonly checks = new RevisedList<Check>();
  private latest?: { snapshot: BatchSnapshot; summary: BatchSummary };

  add(event: BatchEvent, transition: number): void {
    this.timeline.add(event, transition);
  }

  /** Takes the fold of all the records that have been added. */
  refresh(snapshot: BatchSnapshot): void {
    const summary = summarizeBatch(snapshot);
    this.latest = { snapshot, summary };
    this.revision++;
    this.tasks.update(
      summary.tasks.map((task) => this.rowOf(task, snapshot)),
      this.revision,
    );
    this.checks.update(this.timeline.checks, this.revision);
  }

  since(revision: number): BatchUpdate | undefined {
    if (!this.latest) return undefined;
    const { summary } = this.latest;
    const { status, reason, branch, verifier, verifier_output, remarks, merged, max_cost_usd, updated_ms } = summary;
    const facts = { status, reason, branch, verifier, verifier_output, remarks, merged, max_cost_usd, updated_ms };
    return {
      overview: { ...facts, queue: describeQueue(summary), elapsed_ms: this.timeline.elapsedMs },
      tasks: this.tasks.since(revision),
      checks: this.checks.since(revision),
    };
  }

  detail(position: number): TaskDetail | undefined {
    const task = this.latest?.summary.tasks[position];
    const own = task && this.latest?.snapshot.tasks.get(task.name);
    if (!own) return undefined;
    const amendments = own.amendments.map(({ name, state, prompt }) => ({ name, state, prompt }));
    return { ...task, prompt: own.prompt, amendments };
  }

  private rowOf(task: TaskSummary, { tasks }: BatchSnapshot): TaskRow {
    const { name, title, after, session_id, cost_usd, needs_user, activity, size, proof } = task;
    const facts = { name, title, after, session_id, cost_usd, needs_user, activity, size, proof };
    const amendments = tasks.get(name)?.amendments ?? [];
    const parts = [name, ...amendments.map((part) => part.name)];
    return {
      ...facts,
      parts,
      reverts: amendments.filter(({ reverts }) => reverts).map((part) => part.name),
      status: taskStatus(task),
      doubts: remarksOn(task).filter((remark) => isDoubt(remark) && remark.label !== proof).length,
      spans: parts.flatMap((part) => this.timeline.spansOf(part)),
    };
  }
}
