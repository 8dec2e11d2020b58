// Reviews a batch task by task, each with its evidence beside its diff.
import { messageOf, plural } from '@orca/base';
import type { BatchSummary, Command, TaskSummary } from '@orca/protocol';
import type { App, Screen } from '../app/app.ts';
import type { Frame, Scene } from '../app/chrome.ts';
import { PageScreen } from '../app/page.ts';
import type { Key } from '../input/keys.ts';
import { type Line, span } from '../text/line.ts';
import type { Comment } from './comments.ts';
import { offerBatchMerge } from './merge.ts';
import { DiffScreen } from './screen.ts';
import type { Subject } from './subject.ts';
import { evidenceLines, reviewOrder, taskListLines } from './task-lines.ts';

/** A task's diff as it was read. `version` changes when its work may have. */
interface Reading {
  version: string;
  screen: DiffScreen;
  /** Set until the diff has arrived, and if it could not be read. */
  problem?: string;
}

export class TaskReviewScreen implements Screen {
  /** The tasks' names. They keep their places as they are dealt with. */
  private order: string[];
  private name: string;
  private readonly accepted = new Set<string>();
  private reading?: Reading;
  private page?: PageScreen;

  /** `commentsOn` gives a task's unsent comments, which outlive the screen. */
  constructor(
    private readonly app: App,
    private batch: BatchSummary,
    first: string | undefined,
    private readonly commentsOn: (id: string) => Comment[],
  ) {
    this.order = reviewOrder(batch.tasks);
    this.name = first ?? this.order[0] ?? '';
  }

  frame(scene: Scene): Frame {
    this.update();
    return (this.page ?? this.read()).frame(scene);
  }

  press(key: Key): void {
    (this.page ?? this.read()).press(key);
  }

  private get tasks(): TaskSummary[] {
    const byName = new Map(this.batch.tasks.map((task) => [task.name, task]));
    return this.order.flatMap((name) => byName.get(name) ?? []);
  }

  private get task(): TaskSummary {
    return (this.batch.tasks.find(({ name }) => name === this.name) ?? this.batch.tasks[0]) as TaskSummary;
  }

  private update(): void {
    const latest = this.app.batches.find(({ id }) => id === this.batch.id);
    if (!latest || latest === this.batch) return;
    this.batch = latest;
    this.order = [...new Set([...this.order, ...latest.tasks.map(({ name }) => name)])];
  }

  /** The current task's screen. Its diff is read again when the task moves, but not under a comment being typed. */
  private read(): DiffScreen {
    const { app, batch, task } = this;
    const version = [task.name, task.state, task.commit, task.session_id, task.send_backs].join();
    if (this.reading && (this.reading.version === version || this.reading.screen.isTyping)) return this.reading.screen;
    const open = (diff: string): DiffScreen =>
      new DiffScreen(app, () => this.subject(), diff, this.commentsOn(`${batch.id}/${task.name}`));
    const reading: Reading = (this.reading = { version, screen: open(''), problem: 'Reading the changes…' });
    app.attempt(() =>
      app.client.batches.taskDiff(batch.id, task.name).then(
        ({ bytes }) => Object.assign(reading, { screen: open(bytes.toString()), problem: undefined }),
        (error: unknown) => (reading.problem = messageOf(error)),
      ),
    );
    return reading.screen;
  }

  private subject(): Subject {
    const { app, batch, task, tasks } = this;
    const isReady = !this.reading?.problem;
    const canApprove = isReady && (task.state === 'held' || task.state === 'landed');
    const canMerge = !batch.merged && tasks.some(({ commit }) => commit);
    const actions: Record<string, [hint: string | false, run: () => unknown] | false> = {
      a: canApprove && ['approve', () => this.approve(task)],
      x: task.state !== 'dropped' && ['drop', () => this.drop(task)],
      n: [tasks.length > 1 && 'next', () => this.move(1)],
      p: [tasks.length > 1 && 'previous', () => this.move(-1)],
      e: ['evidence', () => this.showEvidence()],
      o: task.session_id !== null && ['session', () => app.showSession(task.session_id ?? undefined)],
      m: canMerge && ['merge', () => offerBatchMerge(app, batch)],
    };
    const comments: Subject['comments'] = {
      hint: 'send back',
      question: (count) => `Send "${task.name}" back with ${plural(count, 'comment')}?`,
      send: (text) =>
        this.tell({ type: 'send', task: task.name, text }).then(() => this.goOn(task, `Sent "${task.name}" back.`)),
    };
    return {
      id: `${batch.id}/${task.name}`,
      heading: [span(`Task ${tasks.indexOf(task) + 1}/${tasks.length}  `), span(task.name, 'bold')],
      title: batch.title,
      cwd: batch.cwd,
      comments: isReady ? comments : undefined,
      hints: Object.fromEntries(Object.entries(actions).map(([key, action]) => [key, action && action[0]])),
      press: (name) => {
        const action = Object.hasOwn(actions, name) && actions[name];
        if (action) app.attempt(action[1]);
      },
      evidence: (width, height, beside) => this.evidence(width, height, beside),
      empty: this.reading?.problem ?? (task.session_id ? 'It has changed nothing.' : 'It has not started.'),
    };
  }

  private evidence(width: number, height: number, beside: boolean): Line[] {
    const { tasks, task, accepted } = this;
    const list = beside ? [...taskListLines(tasks, task, accepted, { width, height: height >> 2 }), []] : [];
    const lines = [...list, ...evidenceLines(task, width)];
    return lines.length > height ? [...lines.slice(0, height - 1), [span('… e shows all', 'muted')]] : lines;
  }

  private showEvidence(): void {
    const lines = (width: number): Line[] => evidenceLines(this.task, width);
    this.page = new PageScreen({
      title: `Evidence for ${this.name}`,
      key: 'e',
      lines,
      close: () => (this.page = undefined),
    });
  }

  private move(by: number): void {
    const { order } = this;
    this.name = order.at((order.indexOf(this.name) + by) % order.length) ?? this.name;
  }

  /** A landed task is on the branch already, so approving it only marks it as read. */
  private approve(task: TaskSummary): void {
    const accept = (said: string): void => {
      this.accepted.add(task.name);
      this.goOn(task, said);
    };
    if (task.state === 'landed') return accept(`"${task.name}" stays.`);
    this.app.confirm(`${task.activity} Let "${task.name}" land?`, () =>
      this.tell({ type: 'approve', tasks: [task.name] }).then(() => accept(`Approved "${task.name}".`)),
    );
  }

  private drop(task: TaskSummary): void {
    const { name, state, commit } = task;
    const question =
      state === 'landed' ? `Take "${name}" off the branch?` : `Drop ${commit ? 'the follow-up to ' : ''}"${name}"?`;
    this.app.confirm(question, () =>
      this.tell({ type: state === 'landed' ? 'undo' : 'drop', task: name }).then(() =>
        this.goOn(task, `Dropping "${name}".`),
      ),
    );
  }

  private tell(command: Command): Promise<unknown> {
    return this.app.client.tell(this.batch.id, command);
  }

  /** Moves on from a task that has been dealt with, unless the user already has. */
  private goOn({ name }: TaskSummary, said: string): void {
    const isLast = name === this.order.at(-1);
    if (name === this.name && !isLast && !this.reading?.screen.isTyping) this.move(1);
    this.app.say(isLast ? `${said} That was the last task.` : said, 'good');
  }
}
