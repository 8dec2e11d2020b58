// The dashboard's keys, and the commands that they send.
import type { App, Options, Screen } from '../app/app.ts';
import type { Frame, Scene } from '../app/chrome.ts';
import { shortcutOf, stepOf } from '../app/navigation.ts';
import { Choice, type Decision } from '../input/choice.ts';
import { Composer } from '../input/composer.ts';
import type { Key } from '../input/keys.ts';
import { actionsFor } from './actions.ts';
import { dashboardFrame } from './layout.ts';
import { nextNeeding, type Row, rowsOf } from './rows.ts';

const PAGE = 10;

export class DashboardScreen implements Screen {
  private readonly choice = new Choice();
  private readonly editors: { task: Composer; search: Composer };
  private typing?: 'task' | 'search';
  private allProjects: boolean;
  /** The batch that is open. */
  private batch?: string;
  private newestFirst: boolean;
  /** By id, since rows change places as sessions work. Until a key is pressed, the most urgent is selected. */
  private selectedId?: string;
  /** What the last frame showed. Keys act on that, and not on what has changed since. */
  private shown: { current?: Row; offered: Decision[] } = { offered: [] };
  private listed?: { inputs: unknown[]; rows: Row[]; elsewhere: number };

  constructor(
    private readonly app: App,
    { start, allProjects = false }: Partial<Options> = {},
  ) {
    this.editors = {
      task: app.composer([], () => app.options.cwd),
      search: new Composer([], { commands: [], files: () => [] }),
    };
    this.allProjects = allProjects;
    this.newestFirst = start === 'picker';
    if (start === 'picker') this.typing = 'search';
    if (typeof start === 'object' && 'batch' in start) this.batch = start.batch;
  }

  /** `id` is a row's, or a session's. */
  select(id: string | undefined): void {
    const session = this.app.sessions?.find((each) => each.id === id);
    if (session && !session.parent_id && !this.app.inProject(session)) this.allProjects = true;
    this.selectedId = id;
    this.shown = { current: this.current, offered: [] };
  }

  frame(scene: Scene): Frame {
    const { rows, current, typing: kind, editors } = this;
    const selected = this.choice.selected(requestOf(current));
    const scope = this.batch ? 'batch' : this.allProjects ? 'all' : 'project';
    const typing = kind && { kind, composer: editors[kind] };
    const elsewhere = this.listed?.elsewhere ?? 0;
    const frame = dashboardFrame(
      { rows, current, selected, typing, scope, elsewhere, query: editors.search.text },
      scene,
    );
    this.shown = { current, offered: frame.offered };
    return frame;
  }

  press(key: Key): void {
    if (this.typing === 'task') return this.compose(key);
    if (this.typing === 'search') return this.search(key);
    const { app } = this;
    const { current, offered } = this.shown;
    const name = shortcutOf(key);
    this.selectedId = current?.id;
    const decision = this.choice.press(key, requestOf(current), offered);
    if (current?.session && typeof decision === 'string' && offered.includes(decision)) {
      const { id, approval } = current.session;
      app.attempt(() => app.client.tell(id, { type: 'answer', answer: { id: approval?.id, decision } }));
      this.select(nextNeeding(this.rows ?? [], current.id)?.id);
    }
    if (decision || this.move(key)) return;

    if (name === 'q' || name === 'ctrl+c' || name === 'ctrl+d') app.quit();
    else if (name === 'escape' && this.editors.search.text) this.editors.search.set('');
    else if (name === 'escape' && this.batch) this.batch = undefined;
    else if (name === 'escape' || name === 'ctrl+s') app.back();
    else if (name === '?') app.showHelp();
    else if (name === 'n') app.showSession();
    else if (name === 's') this.typing = 'task';
    else if (name === '/') this.typing = 'search';
    else if (name === 'a') [this.allProjects, this.batch] = [!this.allProjects, undefined];
    else if (current) this.act(name, current);
  }

  private get rows(): Row[] | undefined {
    const { app, allProjects, batch, newestFirst } = this;
    const { sessions, batches } = app;
    const query = this.editors.search.text;
    const inputs = [sessions, batches, allProjects, batch, newestFirst, query];
    if (sessions && !this.listed?.inputs.every((input, at) => input === inputs[at])) {
      const rows = rowsOf(sessions, batches, {
        inScope: (work) => allProjects || app.inProject(work),
        query,
        batch,
        newestFirst,
      });
      this.listed = {
        inputs,
        rows,
        elsewhere: sessions.filter((each) => !each.parent_id && !app.inProject(each)).length,
      };
    }
    return this.listed?.rows;
  }

  private get current(): Row | undefined {
    const { rows, selectedId } = this;
    return (
      (selectedId && rows?.find(({ id, session }) => selectedId === id || selectedId === session?.id)) || rows?.[0]
    );
  }

  private move(key: Key): boolean {
    const { rows = [] } = this;
    const step = stepOf(key, PAGE, 1);
    const at = rows.findIndex(({ id }) => id === this.shown.current?.id);
    if (step) this.select(rows[Math.max(0, Math.min(rows.length - 1, at + step))]?.id);
    return step !== 0;
  }

  private act(name: string, row: Row): void {
    const { app } = this;
    // Pick the next row now: once the action has finished, the rows are sorted differently.
    const next = nextNeeding(this.rows ?? [], row.id);
    const done = (): void => {
      if (this.selectedId === row.id) this.select(next?.id);
      app.refresh();
    };
    if (name === 'enter' && row.session) app.showSession(row.session.id);
    else if (name === 'enter') this.batch = row.batch?.id;
    else
      app.attempt(() =>
        actionsFor(row)
          .find(({ key }) => key === name)
          ?.run(app, done),
      );
  }

  private search(key: Key): void {
    const { name } = key;
    const { search } = this.editors;
    if (/^(page|wheel)?(up|down)$/.test(name)) return void this.move(key);
    if (!['enter', 'escape', 'ctrl+c', 'tab'].includes(name)) {
      search.press(key);
      return this.select(undefined);
    }
    const { current } = this.shown;
    if (name === 'enter' && !current) return;
    if (name === 'ctrl+c' && this.newestFirst) return this.app.quit();
    [this.typing, this.newestFirst, this.selectedId] = [undefined, false, current?.id];
    if (name !== 'tab') search.set('');
    if (name === 'enter' && current) this.act(name, current);
  }

  private compose(key: Key): void {
    const { app } = this;
    const composer = this.editors.task;
    const used = composer.press(key);
    if (used === 'submit') app.attempt(() => this.spawn(composer.text));
    else if (key.name === 'ctrl+g') app.editOutside(composer);
    else if (!used && (key.name === 'escape' || key.name === 'ctrl+c')) this.typing = undefined;
  }

  private async spawn(task: string): Promise<void> {
    this.typing = this.batch = undefined;
    this.editors.task.set('');
    this.app.remember(task);
    try {
      this.select(await this.app.spawn(task));
    } catch (error) {
      this.editors.task.set(task);
      this.typing = 'task';
      throw error;
    }
  }
}

function requestOf(row: Row | undefined): string {
  return `${row?.id} ${row?.session?.approval?.id}`;
}
