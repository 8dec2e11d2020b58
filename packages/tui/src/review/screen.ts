// The review screen's keys.
import { plural } from '@orca/base';
import type { App, Screen } from '../app/app.ts';
import type { Frame, Scene } from '../app/chrome.ts';
import { shortcutOf, stepOf } from '../app/navigation.ts';
import type { ListedSession } from '../app/roster.ts';
import type { Composer } from '../input/composer.ts';
import type { Key } from '../input/keys.ts';
import { type DiffRow, diffRows } from '../text/diff.ts';
import { type Comment, commentsMessage, isOn } from './comments.ts';
import { type FileDiff, splitByFile } from './files.ts';
import { reviewFrame } from './layout.ts';
import { offerMerge } from './merge.ts';

export class DiffScreen implements Screen {
  private readonly files: FileDiff[];
  private readonly composer: Composer;
  private selected = 0;
  private cursor = 0;
  private within = 0;
  private page = 1;
  private mode: 'diff' | 'statistics' | 'comment' = 'diff';
  private laidOut?: { file: FileDiff; width: number; rows: DiffRow[] };

  /** `comments` outlives the screen, and is changed in place. */
  constructor(
    private readonly app: App,
    private readonly id: string,
    diff: string,
    private readonly comments: Comment[],
  ) {
    this.files = splitByFile(diff);
    this.composer = app.composer([], () => this.session?.cwd ?? app.options.cwd);
  }

  frame(scene: Scene): Frame {
    const { id, files, file, cursor, within, comments, session, mode } = this;
    this.page = Math.max(1, scene.height - 6);
    const title = (session ?? this.app.batches.find((batch) => batch.id === id))?.title ?? '';
    const composer = mode === 'comment' ? this.composer : undefined;
    const offers = { canComment: session !== undefined, canMerge: Boolean(session?.branch && !session.batch) };
    const position = { file, cursor, within, rowsAt: (width: number) => this.rowsAt(width) };
    return reviewFrame(
      { id, title, files, comments, composer, statistics: mode === 'statistics', ...position, ...offers },
      scene,
    );
  }

  press(key: Key): void {
    if (this.mode === 'comment') return this.compose(key);
    const { app, files, session, selected } = this;
    const name = shortcutOf(key);
    const inList = this.mode === 'statistics';
    const step = stepOf(key, this.page);
    const fileStep = { right: 1, tab: 1, l: 1, left: -1, 'shift+tab': -1, h: -1 }[name];
    if (fileStep) this.open((selected + fileStep + files.length) % files.length);
    else if (step && inList) this.open(Math.max(0, Math.min(files.length - 1, selected + step)));
    else if (step) this.move(step);
    else if (name === 's' || (inList && (name === 'enter' || name === 'escape')))
      this.mode = inList ? 'diff' : 'statistics';
    else if (['escape', 'q', 'ctrl+c', 'ctrl+r'].includes(name)) app.back();
    else if (name === 'm' && session?.branch && !session.batch) offerMerge(app, session);
    else if (name === 'c' && session && !inList) this.startComment();
    else if (name === 'enter' && this.comments.length > 0)
      app.confirm(`Send ${plural(this.comments.length, 'comment')} to the session?`, () => this.send());
  }

  private get session(): ListedSession | undefined {
    return this.app.sessions?.find(({ id }) => id === this.id);
  }

  private get file(): FileDiff {
    return this.files[this.selected] as FileDiff;
  }

  private rowsAt(width = this.laidOut?.width ?? 80): DiffRow[] {
    const { file } = this;
    if (this.laidOut?.file !== file || this.laidOut.width !== width)
      this.laidOut = { file, width, rows: diffRows(file.diff, width) };
    return this.laidOut.rows;
  }

  private open(file: number): void {
    [this.selected, this.cursor, this.within] = [file, 0, 0];
  }

  /** Moves by screen lines, so that all of a long wrapped row can be read. */
  private move(by: number): void {
    const rows = this.rowsAt();
    const height = (at: number): number => rows[at]?.lines.length ?? 1;
    this.within += by;
    while (this.within < 0 && this.cursor > 0) this.within += height(--this.cursor);
    while (this.within >= height(this.cursor) && this.cursor < rows.length - 1) this.within -= height(this.cursor++);
    this.within = Math.max(0, Math.min(this.within, height(this.cursor) - 1));
  }

  private startComment(): void {
    const row = this.rowsAt()[this.cursor];
    this.composer.set(this.comments.find((each) => row && isOn(each, this.file.path, row))?.text ?? '');
    this.mode = 'comment';
  }

  /** Enter saves the comment, or deletes it if its text is empty. */
  private compose(key: Key): void {
    const { composer, comments } = this;
    const used = composer.press(key);
    const row = this.rowsAt()[this.cursor];
    if (key.name === 'ctrl+g') this.app.editOutside(composer);
    if (!used && (key.name === 'escape' || key.name === 'ctrl+c')) this.mode = 'diff';
    const text = composer.text.trim();
    if (!row || key.name !== 'enter' || (used !== 'submit' && text)) return;
    const earlier = comments.findIndex((each) => isOn(each, this.file.path, row));
    if (earlier >= 0) comments.splice(earlier, 1);
    if (text) comments.push({ path: this.file.path, number: row.number, code: row.text, text });
    this.mode = 'diff';
  }

  private async send(): Promise<void> {
    const { app, id, comments } = this;
    const count = comments.length;
    await app.client.tell(id, { type: 'send', text: commentsMessage(comments) });
    comments.splice(0, count);
    app.showSession(id);
  }
}
