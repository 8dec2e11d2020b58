// The review screen's keys.
import type { App, Screen } from '../app/app.ts';
import type { Frame, Scene } from '../app/chrome.ts';
import { shortcutOf, stepOf } from '../app/navigation.ts';
import type { Composer } from '../input/composer.ts';
import type { Key } from '../input/keys.ts';
import { type DiffRow, diffRows } from '../text/diff.ts';
import { type Comment, commentsMessage, isAt, type Place, placeOf, WHOLE } from './comments.ts';
import { type FileDiff, splitByFile } from './files.ts';
import { reviewFrame } from './layout.ts';
import type { Subject } from './subject.ts';

export class DiffScreen implements Screen {
  private readonly files: FileDiff[];
  private readonly composer: Composer;
  private selected = 0;
  private cursor = 0;
  private within = 0;
  private page = 1;
  private statistics = false;
  /** Set while a comment is being typed. */
  private commenting?: Place;
  private laidOut?: { file: FileDiff; width: number; rows: DiffRow[] };

  /** `comments` outlives the screen, and is changed in place. */
  constructor(
    private readonly app: App,
    private readonly subject: () => Subject,
    diff: string,
    private readonly comments: Comment[],
  ) {
    this.files = splitByFile(diff);
    this.composer = app.composer([], () => subject().cwd ?? app.options.cwd);
  }

  get isTyping(): boolean {
    return this.commenting !== undefined;
  }

  frame(scene: Scene): Frame {
    const { files, file, cursor, within, comments, statistics, commenting, composer } = this;
    this.page = Math.max(1, scene.height - 6);
    const position = { file, cursor, within, rowsAt: (width: number) => this.rowsAt(width) };
    const typing = commenting && { composer, onWhole: commenting === WHOLE };
    return reviewFrame({ subject: this.subject(), files, comments, typing, statistics, ...position }, scene);
  }

  press(key: Key): void {
    if (this.commenting) return this.compose(key, this.commenting);
    const { app, files, selected, comments, statistics: inList } = this;
    const subject = this.subject();
    const taker = subject.comments;
    const name = shortcutOf(key);
    const step = stepOf(key, this.page);
    const fileStep = { right: 1, tab: 1, l: 1, left: -1, 'shift+tab': -1, h: -1 }[name];
    if (fileStep) this.open((selected + fileStep + files.length) % (files.length || 1));
    else if (step && inList) this.open(Math.max(0, Math.min(files.length - 1, selected + step)));
    else if (step) this.move(step);
    else if (name === 's' || (inList && (name === 'enter' || name === 'escape'))) this.statistics = !inList;
    else if (['escape', 'q', 'ctrl+c', 'ctrl+r'].includes(name)) app.back();
    else if ((name === 'c' || name === 'C') && taker && !inList) this.startComment(name === 'C');
    else if (name === 'enter' && taker && comments.length > 0)
      app.confirm(taker.question(comments.length), async () => {
        const count = comments.length;
        await taker.send(commentsMessage(comments));
        comments.splice(0, count);
      });
    else subject.press(name);
  }

  private get file(): FileDiff | undefined {
    return this.files[this.selected];
  }

  private rowsAt(width = this.laidOut?.width ?? 80): DiffRow[] {
    const { file } = this;
    if (!file) return [];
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

  private startComment(onWhole: boolean): void {
    const row = this.rowsAt()[this.cursor];
    const place = (this.commenting = this.file && row && !onWhole ? placeOf(this.file.path, row) : WHOLE);
    this.composer.set(this.comments.find((each) => isAt(each, place))?.text ?? '');
  }

  /** Enter saves the comment, or deletes it if its text is empty. */
  private compose(key: Key, place: Place): void {
    const { composer, comments } = this;
    const used = composer.press(key);
    if (key.name === 'ctrl+g') this.app.editOutside(composer);
    if (!used && (key.name === 'escape' || key.name === 'ctrl+c')) this.commenting = undefined;
    const text = composer.text.trim();
    if (key.name !== 'enter' || (used !== 'submit' && text)) return;
    const earlier = comments.findIndex((each) => isAt(each, place));
    if (earlier >= 0) comments.splice(earlier, 1);
    if (text) comments.push({ ...place, text });
    this.commenting = undefined;
  }
}
