// The review screen: one file's diff with a cursor and comments, or the statistics of all.
import { plural } from '@orca/base';
import { alertLines, type Frame, framed, type Hints, hintLine, type Scene } from '../app/chrome.ts';
import type { Composer } from '../input/composer.ts';
import { composerBox, menuLines } from '../input/composer-view.ts';
import { changeSize, type DiffRow } from '../text/diff.ts';
import { beside, fill, fit, indent, joined, type Line, span, spread, windowOf } from '../text/line.ts';
import { paragraph } from '../text/wrap.ts';
import { type Comment, isAt, type Place, placeOf, WHOLE } from './comments.ts';
import type { FileDiff } from './files.ts';
import type { Subject } from './subject.ts';

interface ReviewView {
  subject: Subject;
  files: FileDiff[];
  file?: FileDiff;
  rowsAt(width: number): DiffRow[];
  /** An index into the file's rows. */
  cursor: number;
  /** How far into the cursor's row the view is, for a row that wraps. */
  within: number;
  comments: readonly Comment[];
  statistics: boolean;
  /** Set while a comment is being typed. */
  typing?: { composer: Composer; onWhole: boolean };
}

const LIST = { from: 100, width: 32, rule: 4 };
const EVIDENCE = { share: 0.4, most: 64 };
const BAR_WIDTH = 20;
const COMMENT_HINTS = { enter: 'keep', esc: 'back', 'ctrl+j': 'new line' };

export function reviewFrame(view: ReviewView, scene: Scene): Frame {
  const { subject, typing, comments } = view;
  const composer = typing?.composer;
  const unsent = comments.length > 0 && [span(`${plural(comments.length, 'comment')} to send`, 'warn')];
  const title = joined([subject.heading, unsent, [span(subject.title, 'muted')]]);
  return framed(scene, title, [span(subject.id, 'muted')], (width, height) => {
    const options = {
      width,
      maxRows: Math.max(1, height >> 2),
      placeholder: `A comment on ${typing?.onWhole ? 'the whole' : 'this line'}`,
      tone: 'accent' as const,
    };
    const box = composer && composerBox(composer, { ...options, hints: hintLine(COMMENT_HINTS, width - 6) });
    const above = [...alertLines(scene, width), ...(composer ? menuLines(composer, width, height >> 2) : [])];
    const footer = box?.lines ?? (scene.buttons ? [] : [hintLine(hints(view), width)]);
    const rows = height - above.length - footer.length;
    const body = (view.statistics ? statisticsLines : panes)(view, width, rows);
    return {
      lines: [...fill(body, rows), ...above, ...footer],
      caret: box && { row: rows + above.length + box.caret.row, column: box.caret.column },
    };
  });
}

/** The diff, with the evidence or else the list of files beside it. A narrow screen has the evidence above. */
function panes(view: ReviewView, width: number, height: number): Line[] {
  const { files, file, subject } = view;
  if (width < LIST.from) {
    const evidence = subject.evidence?.(width, Math.max(2, Math.floor(height / 3)), false);
    const above = evidence ? [...evidence, [span('┄'.repeat(width), 'muted')]] : [];
    return [...above, ...fileLines(view, width, height - above.length)];
  }
  const side = subject.evidence ? Math.min(EVIDENCE.most, Math.floor(width * EVIDENCE.share)) : LIST.width;
  const left =
    subject.evidence?.(side, height, true) ??
    windowOf(files, files.indexOf(file as FileDiff), height).map((each) => fileRow(each, each === file, side));
  return beside(fill(left, height), side, fileLines(view, width - side - LIST.rule, height));
}

function fileLines(view: ReviewView, width: number, height: number): Line[] {
  const { files, file, cursor, comments } = view;
  const notesAt = (place: Place, bar: string): Line[] =>
    comments
      .filter((comment) => isAt(comment, place))
      .flatMap(({ text }) => indent(paragraph(text, width - bar.length, 'warn'), span(bar, 'warn')));
  const top = notesAt(WHOLE, '┃ ').slice(0, height >> 2);
  if (!file) return [...top, ...paragraph(view.subject.empty ?? '', width, 'muted')];
  const all = view.rowsAt(width - 2);
  // Only rows this near the cursor can be in view.
  const first = Math.max(0, cursor - height);
  const near = all
    .slice(first, cursor + height)
    .map((row, at) => [
      ...indent(row.lines, span(first + at === cursor ? '▌ ' : '  ', 'accent')),
      ...notesAt(placeOf(file.path, row), '    ┃ '),
    ]);
  const line =
    near.slice(0, cursor - first).flat().length + Math.min(view.within, (near[cursor - first]?.length ?? 1) - 1);
  const position = joined([changeSize(file), [span(`file ${files.indexOf(file) + 1}/${files.length}`, 'muted')]]);
  const rows = windowOf(near.flat(), line, height - top.length - 1);
  return [...top, spread([span(file.path, 'bold')], position, width), ...rows];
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
  const rows = windowOf(files, files.indexOf(file as FileDiff), height - 2).map(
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

function hints({ statistics, comments, subject, files }: ReviewView): Hints {
  if (statistics) return { esc: 'back', enter: 'open', '↑↓': 'file', ...subject.hints };
  const taker = subject.comments;
  const enter = comments.length > 0 && taker?.hint;
  const moves = { '←→': files.length > 1 && 'file' };
  return { esc: 'back', enter, c: taker && 'comment', ...moves, ...subject.hints, s: 'statistics', '↑↓': 'line' };
}
