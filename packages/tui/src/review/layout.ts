// The review screen: one file's diff with a cursor and comments, or the statistics of all.
import { plural } from '@orca/base';
import { alertLines, type Frame, framed, type Hints, hintLine, type Scene } from '../app/chrome.ts';
import type { Composer } from '../input/composer.ts';
import { composerBox, menuLines } from '../input/composer-view.ts';
import { changeSize, type DiffRow } from '../text/diff.ts';
import { beside, fill, fit, hang, indent, joined, type Line, span, spread, windowOf } from '../text/line.ts';
import { paragraph } from '../text/wrap.ts';
import { type Comment, isOn } from './comments.ts';
import type { FileDiff } from './files.ts';

interface ReviewView {
  id: string;
  title: string;
  files: FileDiff[];
  file: FileDiff;
  rowsAt(width: number): DiffRow[];
  /** An index into the file's rows. */
  cursor: number;
  /** How far into the cursor's row the view is, for a row that wraps. */
  within: number;
  comments: readonly Comment[];
  statistics: boolean;
  /** Set while a comment is being typed. */
  composer?: Composer;
  canComment: boolean;
  canMerge: boolean;
}

const LIST = { from: 100, width: 32, rule: 4 };
const BAR_WIDTH = 20;
const COMMENT_HINTS = { enter: 'keep', esc: 'back', 'ctrl+j': 'new line' };

export function reviewFrame(view: ReviewView, scene: Scene): Frame {
  const { composer, comments } = view;
  const unsent = comments.length > 0 && [span(`${plural(comments.length, 'comment')} to send`, 'warn')];
  const title = joined([[span('Changes')], unsent, [span(view.title, 'muted')]]);
  return framed(scene, title, [span(view.id, 'muted')], (width, height) => {
    const options = {
      width,
      maxRows: Math.max(1, height >> 2),
      placeholder: 'A comment on this line',
      tone: 'accent' as const,
    };
    const box = composer && composerBox(composer, { ...options, hints: hintLine(COMMENT_HINTS, width - 6) });
    const above = [...alertLines(scene, width), ...(composer ? menuLines(composer, width, height >> 2) : [])];
    const footer = box?.lines ?? (scene.buttons ? [] : [hintLine(hints(view), width)]);
    const rows = height - above.length - footer.length;
    const body = (view.statistics ? statisticsLines : fileLines)(view, width, rows);
    return {
      lines: [...fill(body, rows), ...above, ...footer],
      caret: box && { row: rows + above.length + box.caret.row, column: box.caret.column },
    };
  });
}

function fileLines(view: ReviewView, width: number, height: number): Line[] {
  const { files, file, cursor, comments } = view;
  const listed = width >= LIST.from;
  const columns = listed ? width - LIST.width - LIST.rule : width;
  const selected = files.indexOf(file);
  const all = view.rowsAt(columns - 2);
  // Only rows this near the cursor can be in view.
  const first = Math.max(0, cursor - height);
  const near = all.slice(first, cursor + height).map((row, at) => {
    const said = comments.filter((comment) => isOn(comment, file.path, row));
    const notes = said.flatMap(({ text }) =>
      hang(paragraph(text, columns - 6, 'warn'), span('    ┃ ', 'warn'), span('    ┃ ', 'warn')),
    );
    return [...indent(row.lines, span(first + at === cursor ? '▌ ' : '  ', 'accent')), ...notes];
  });
  const line =
    near.slice(0, cursor - first).flat().length + Math.min(view.within, (near[cursor - first]?.length ?? 1) - 1);
  const position = joined([changeSize(file), [span(`file ${selected + 1}/${files.length}`, 'muted')]]);
  const pane = [spread([span(file.path, 'bold')], position, columns), ...windowOf(near.flat(), line, height - 1)];
  const list = windowOf(files, selected, height).map((each) => fileRow(each, each === file, LIST.width));
  return listed ? beside(fill(list, height), LIST.width, pane) : pane;
}

function statisticsLines({ files, file }: ReviewView, width: number, height: number): Line[] {
  const total = { added: 0, removed: 0 };
  let [most, longest] = [BAR_WIDTH, 0];
  for (const { added, removed, path } of files) {
    total.added += added;
    total.removed += removed;
    most = Math.max(most, added + removed);
    longest = Math.max(longest, path.length);
  }
  const bar = (count: number, sign: string): string => sign.repeat(Math.ceil((count * (BAR_WIDTH - 1)) / most));
  const rowWidth = Math.min(longest + 16, width >= 60 ? width - BAR_WIDTH - 2 : width);
  const rows = windowOf(files, files.indexOf(file), height - 2).map(
    (each): Line => [
      ...fit(fileRow(each, each === file, rowWidth), rowWidth),
      ...(width >= 60 ? [span(`  ${bar(each.added, '+')}`, 'good'), span(bar(each.removed, '-'), 'bad')] : []),
    ],
  );
  return [joined([[span(`${plural(files.length, 'file')} changed`, 'bold')], changeSize(total)]), [], ...rows];
}

function fileRow(file: FileDiff, selected: boolean, width: number): Line {
  // Shorten a long path from the left, so that the file's name stays.
  const room = width - `  +${file.added} -${file.removed}  `.length;
  const path = file.path.length > room ? `…${file.path.slice(1 - room)}` : file.path;
  const name = selected ? [span('▌ ', 'accent'), span(path, 'bold')] : [span(`  ${path}`)];
  return spread(name, changeSize(file), width);
}

function hints({ statistics, comments, canComment, canMerge }: ReviewView): Hints {
  const m = canMerge && 'merge';
  if (statistics) return { esc: 'back', enter: 'open', '↑↓': 'file', m };
  const enter = comments.length > 0 && 'send comments';
  return { esc: 'back', enter, c: canComment && 'comment', '←→': 'file', m, s: 'statistics', '↑↓': 'line' };
}
