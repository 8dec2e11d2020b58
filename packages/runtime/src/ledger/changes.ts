import { type OrcaEvent, Work } from '@orca/protocol';
import type { Step } from '@orca/workspace/snapshots';

/** What one prompt, with its resumes, did to the workspace. */
export interface Task {
  steps: Step[];
  /** Marks of the user's git history. */
  history: Step[];
  /** Some of its changes have no snapshot. */
  blind: boolean;
  /** Its last step found no room for a snapshot, which the next command may yet take. */
  unmeasured?: boolean;
}

const noTask = (): Task => ({ steps: [], history: [], blind: false });

/** What a session has done to its workspace, and what of it can be put back. */
export class Changes extends Work {
  /** Every step that has snapshots, undos included. */
  readonly steps: Step[] = [];
  firstSnapshot?: string;
  lastSnapshot?: string;
  current = noTask();
  /** The last task that changed anything, or may have. */
  latest = this.current;
  /** Grows with each change and each prompt, and so tells whether the journal has overtaken an intent. */
  epoch = 0;
  worktreeReady = false;
  /** A merge has been handed to it since then, which may have brought other dependencies. */
  mergedIn = false;
  private historyDamaged = false;
  /** How many `steps` there were at the last change that had no snapshot. */
  private blindAt = -1;

  /** All that was done from `steps[from]` on, as one task. Git's history is included only if it was damaged. */
  since(from: number): Task {
    const history = this.historyDamaged ? this.latest.history : [];
    return { steps: this.steps.slice(from), history, blind: this.blindAt >= from };
  }

  override apply(event: OrcaEvent): void {
    super.apply(event);
    const { type, payload } = event;
    if (type === 'worktree.ready') [this.worktreeReady, this.mergedIn] = [true, false];
    if (type === 'merge.started') this.mergedIn = true;
    if (type === 'worktree.pruned') {
      this.steps.length = 0;
      this.firstSnapshot = this.lastSnapshot = undefined;
      this.latest = this.current = noTask();
    }
    if (type === 'turn.started' && this.current.unmeasured) this.current.blind = true;
    if (type === 'turn.started' && payload.prompt !== null) {
      // Keep a turn that damaged git history undoable, however many turns follow.
      this.current = { ...noTask(), history: this.historyDamaged ? [...this.current.history] : [] };
      this.epoch++;
    }
    if (type === 'warning' && payload.code === 'no_snapshots') {
      this.latest = this.current;
      this.latest.blind = true;
      this.blindAt = this.steps.length;
    }
    if (type === 'warning' && (payload.code === 'unmeasured' || payload.code === 'measured_late')) {
      this.latest = this.current;
      this.latest.unmeasured = payload.code === 'unmeasured';
    }
    if (type === 'history.changed') {
      const { before, after, lost } = payload;
      this.current.history.push({ before, after });
      if (lost.length > 0) this.latest = this.current;
      this.historyDamaged ||= lost.includes('objects') || lost.includes('HEAD');
    }
    if (type === 'backup.changed') {
      this.epoch++;
      this.latest = this.current;
      for (const list of [this.steps, this.latest.steps])
        list.push({ before: payload.before, after: payload.after, backup: true });
    }
    if (type !== 'workspace.changed' && type !== 'workspace.undone') return;

    const { before, after } = payload;
    this.epoch++;
    if (type === 'workspace.changed') {
      this.latest = this.current;
    } else {
      [this.latest, this.current] = [noTask(), noTask()];
      this.historyDamaged = false;
    }
    if (before && after) for (const list of [this.steps, this.latest.steps]) list.push({ before, after });
    else [this.latest.blind, this.blindAt] = [true, this.steps.length];
    this.firstSnapshot ??= before;
    this.lastSnapshot = after ?? this.lastSnapshot;
  }
}
