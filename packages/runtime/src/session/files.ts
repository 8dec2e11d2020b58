import { relative } from 'node:path';
import { listed } from '@orca/base';
import { isTeammate } from '@orca/protocol';
import { nameOf } from '../ledger/teamwork.ts';
import { noteChanges } from '../team/shared-files.ts';
import type { PossibleChanges } from '../work/change-tracker.ts';
import type { ChildReport } from './machine.ts';
import { tell } from '../ledger/recorder.ts';
import type { Scope } from './scope.ts';
import { FileWatch } from './file-watch.ts';

type Needs = Pick<Scope, 'cwd' | 'ledger' | 'record' | 'site' | 'root' | 'parent'>;

/** The files that a session has seen: what it changed in them, and what someone else did. */
export class SessionFiles {
  private readonly watch = new FileWatch();
  /** Where there are no snapshots, this is all that a session knows of its changes. */
  private readonly written: string[] = [];

  constructor(private readonly scope: Needs) {}

  /** Runs work that may change files. The root's snapshots hold a child's changes too. */
  async trackChanges<Result>(work: () => Promise<Result>, possible?: PossibleChanges): Promise<Result> {
    const { cwd, root, parent } = this.scope;
    const end = await root.tracker.begin(possible);
    try {
      return await work();
    } finally {
      const { all, own } = await end(this.written.splice(0).map((path) => relative(cwd, path)));
      const { header } = this.scope.ledger;
      // What a teammate changed meanwhile is someone else's edit, of which the model must hear.
      const report = { changed: own, allFiles: root.team.snapshot.teammates.length > 0 ? own.files : all.files };
      this.accept(report);
      noteChanges(root.team, nameOf({ header }), own.files);
      if (!isTeammate(header)) parent?.send(report);
    }
  }

  /** Takes these changes for the session's own, whether it or a child made them. The tracker journals the root's. */
  accept({ changed, allFiles }: Extract<ChildReport, { changed: unknown }>): void {
    const { cwd, parent, record } = this.scope;
    if (parent && changed.files.length) record('workspace.changed', changed);
    this.watch.accept(cwd, parent ? changed.files : allFiles);
  }

  /** The model has just seen this file, by reading it or by changing it. */
  noteFile(path: string, changed: boolean): void {
    if (changed && !path.startsWith(`${this.scope.site.scratch}/`)) this.written.push(path);
    this.watch.follow(path);
  }

  /** Tells the model which of the files that it has read someone else has since changed. */
  async reportEdits(): Promise<void> {
    const { cwd, ledger } = this.scope;
    const paths = (await this.watch.takeEdits(ledger.seen)).map((path) => relative(cwd, path));
    if (paths.length === 0) return;
    const text = `Changed by someone else since you read them: ${listed(paths)}. Read them again before you rely on them.`;
    tell(this.scope, 'files_changed', text);
  }

  close(): Promise<void> {
    return this.watch.close();
  }
}
