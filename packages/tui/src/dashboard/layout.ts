// The dashboard: a table of sessions, and under it the selected one.
import { formatCost } from '@orca/protocol';
import { plural } from '@orca/base';
import { alertLines, type Frame, framed, type Hints, hintLine, type Scene } from '../app/chrome.ts';
import type { Decision } from '../input/choice.ts';
import type { Composer } from '../input/composer.ts';
import { composerBox, menuLines } from '../input/composer-view.ts';
import { fill, fit, indent, joined, type Line, span, spread, widthOf, windowOf } from '../text/line.ts';
import { paragraph } from '../text/wrap.ts';
import { actionsFor } from './actions.ts';
import { previewLines } from './preview.ts';
import type { Row } from './rows.ts';
import { costOf, stateOf, tableLines } from './table.ts';

interface DashboardView {
  /** Undefined while the sessions are loading. */
  rows: Row[] | undefined;
  current?: Row;
  selected?: Decision;
  /** Set while a task or a search is being typed. */
  typing?: { kind: keyof typeof BOXES; composer: Composer };
  query: string;
  scope: 'project' | 'all' | 'batch';
  /** Sessions in other projects, which `a` shows. */
  elsewhere: number;
}

const BOXES = {
  task: { placeholder: 'A task for a new worktree', hints: { enter: 'spawn', esc: 'back', 'ctrl+j': 'new line' } },
  search: {
    placeholder: 'Search titles, reports and ids',
    hints: { enter: 'open', '↑↓': 'select', tab: 'keep the filter', esc: 'clear' },
  },
};

/** `offered` are the decisions on screen. A request that does not fit there can be denied, but not approved. */
export function dashboardFrame(view: DashboardView, scene: Scene): Frame & { offered: Decision[] } {
  const { rows = [], current, typing } = view;
  const cost = rows.reduce((sum, row) => sum + (row.depth ? 0 : costOf(row)), 0);
  let offered: Decision[] = [];
  const frame = framed(scene, tally(view), [span(formatCost(cost), 'muted')], (width, height) => {
    const box =
      typing &&
      composerBox(typing.composer, {
        width,
        maxRows: Math.max(1, height >> 2),
        placeholder: BOXES[typing.kind].placeholder,
        hints: hintLine(BOXES[typing.kind].hints, width - 6),
        tone: 'accent',
      });
    const above = [
      ...indent(alertLines(scene, width - 2), 2),
      ...(typing ? menuLines(typing.composer, width, height >> 2) : []),
    ];
    const at = rows.indexOf(current as Row);
    const position = rows.length > height >> 2 ? [span(`${at + 1}/${rows.length}`, 'muted')] : [];
    const keys = spread([span('  '), ...hintLine(hints(view), width - 4 - widthOf(position))], position, width);
    const footer = [...above, ...(box?.lines ?? (scene.buttons ? [] : [keys]))];
    const room = height - footer.length;

    const listed = Math.min(rows.length + 1, Math.max(Math.min(room, 4), room >> 1));
    const spacer = room >= 16 ? [[]] : [];
    const preview = current && previewLines(current, view.selected, width, room - listed - 2 * spacer.length);
    offered = preview?.offered ?? [];
    const below = preview?.lines.length ? [...spacer, ...preview.lines] : [];
    const shown = windowOf(rows, at, listed - 1);
    const table = rows.length ? tableLines(shown, current?.id, width, scene.now) : emptyLines(view, width, room);
    return {
      lines: [...fill([...table, ...below], room), ...footer],
      caret: box && { row: room + above.length + box.caret.row, column: box.caret.column },
      animated: shown.some((row) => stateOf(row).mark === undefined),
    };
  });
  return { ...frame, offered };
}

function tally({ rows = [], scope, query, elsewhere }: DashboardView): Line {
  const batches = rows.filter(({ batch, task }) => batch && !task);
  const sessions = rows.filter(({ batch }) => !batch);
  const counted = scope === 'batch' ? rows.filter(({ task }) => task) : [...sessions, ...batches];
  const count = (...levels: number[]): number => counted.filter((row) => levels.includes(row.urgency)).length;
  const [stuck, ready, working] = [count(0, 1), count(2), count(3)];
  return joined([
    scope === 'batch' && [span(`A batch of ${plural(counted.length, 'task')}`)],
    scope !== 'batch' && (sessions.length > 0 || batches.length === 0) && [span(plural(sessions.length, 'session'))],
    scope !== 'batch' && batches.length > 0 && [span(plural(batches.length, 'batch', 'batches'))],
    query !== '' && [span(`matching "${query}"`, 'accent')],
    stuck > 0 && [span(`${stuck} ${stuck === 1 ? 'needs' : 'need'} you`, 'warn')],
    ready > 0 && [span(`${ready} to review`, 'good')],
    working > 0 && [span(`${working} working`, 'accent')],
    scope === 'all' && [span('all projects', 'muted')],
    scope === 'project' && elsewhere > 0 && [span(`${elsewhere} elsewhere`, 'muted')],
  ]);
}

function emptyLines({ rows, query, scope, elsewhere }: DashboardView, width: number, height: number): Line[] {
  if (!rows || scope === 'batch') return [];
  const others = scope === 'project' && elsewhere > 0 ? ', or a to see other projects' : '';
  const text = paragraph(
    query ? 'Nothing matches.' : `No sessions yet. Press s to spawn one${others}.`,
    width,
    'muted',
  );
  return [...fill([], (height - 1) >> 1), ...text.map((line) => fit(line, width, 'center'))];
}

function hints({ current, selected, scope, query, elsewhere }: DashboardView): Hints {
  if (selected) return { enter: 'confirm', tab: 'next', esc: 'back' };
  const actions = current ? actionsFor(current) : [];
  return {
    enter: (current?.session || (current && !current.task && scope !== 'batch')) && 'open',
    tab: current?.session?.approval?.kind === 'approval' && 'choose',
    ...Object.fromEntries(actions.map(({ key, hint }) => [key, hint])),
    ...(scope === 'batch' || query ? { esc: 'show all' } : { s: 'spawn' }),
    '/': 'search',
    '?': 'help',
    a: scope === 'all' ? 'this project' : elsewhere > 0 && 'all projects',
    n: 'new',
    q: 'quit',
  };
}
