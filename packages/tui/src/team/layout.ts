// The team's screen: its members, its board and its messages, one above another.
import { describeTeamTask, formatCost, FROM_ORCA, FROM_USER, isBusy, type TeamMessage } from '@orca/protocol';
import { alertLines, type Frame, framed, hintLine, type Scene, spinner } from '../app/chrome.ts';
import { taskMark, teamSummary, type TeamView } from '../session/team.ts';
import { columns } from '../text/glyphs.ts';
import { fill, fit, gap, indent, joined, type Line, rule, span, widthOf, windowOf } from '../text/line.ts';
import { paragraph } from '../text/wrap.ts';

export const PANES = ['Members', 'Board', 'Messages'] as const;
export type Pane = (typeof PANES)[number];

/** A row of a pane. */
export interface Entry {
  /** The member that Enter opens. */
  member?: string;
  cells(now: number): Line[];
  /** Its last cell, which is cut to fit, and unfolded under it while it is selected. */
  text: string;
  more?: string;
}

interface TeamScreenView {
  team: TeamView;
  focus: Pane;
  /** An index into each pane's entries. */
  selected: Record<Pane, number>;
}

const MAX_CELL_WIDTH = 26;
const muted = (text: string): Line => [span(text, 'muted')];

export function entriesOf({ snapshot, members }: TeamView, pane: Pane): Entry[] {
  if (pane === 'Messages') return snapshot.messages.map(messageEntry);
  if (pane === 'Members')
    return members.map(({ name, state, mark, tone, about, unread, session }) => ({
      member: name,
      cells: (now) => [
        [span(`${mark ?? spinner(now)} `, tone), span(name)],
        [span(state, tone)],
        [span(unread ? `${unread} unread` : '', 'warn')],
        muted(session ? formatCost(session.cost_usd) : ''),
      ],
      text: (session && isBusy(session) && session.activity) || about,
    }));
  return [...snapshot.tasks.values()].map((task) => {
    const { mark, tone } = taskMark(snapshot, task);
    const scopes = task.write_scopes.length > 0 ? `\nWrites to ${task.write_scopes.join(', ')}` : '';
    return {
      member: task.owner,
      cells: () => [
        [span(`${mark} `, tone), span(task.id)],
        [span(describeTeamTask(snapshot, task), tone)],
        [span(task.owner ?? '')],
      ],
      text: task.subject,
      more: task.description + scopes,
    };
  });
}

function messageEntry({ from, to, text, sentAt, deliveredAt }: TeamMessage): Entry {
  const sender = from === FROM_USER ? span('you', 'accent') : from === FROM_ORCA ? span(from, 'warn') : span(from);
  return {
    member: to,
    cells: () => [
      muted(new Date(sentAt).toTimeString().slice(0, 8)),
      [sender, span(' → ', 'muted'), span(to)],
      [span(deliveredAt === undefined ? 'unread' : '', 'warn')],
    ],
    text,
  };
}

export function teamFrame({ team, focus, selected }: TeamScreenView, scene: Scene): Frame {
  const [lead] = team.members;
  const title = joined([[span('Team')], [span(teamSummary(team))], muted(lead?.session?.title ?? '')]);
  return framed(scene, title, muted(lead?.id ?? ''), (width, height) => {
    const all = PANES.map((pane) => ({ pane, entries: entriesOf(team, pane) })).filter(({ entries }) => entries.length);
    const current = all.find(({ pane }) => pane === focus)?.entries[selected[focus]];
    const keys = {
      esc: 'back',
      enter: current?.member && `open ${current.member}`,
      tab: all.length > 1 && 'next list',
    };
    const footer = [...alertLines(scene, width), hintLine({ ...keys, '↑↓': 'select' }, width)];
    const room = height - footer.length;
    // A short terminal shows one list at a time. Otherwise the list in focus gets the rows that the others leave.
    const panes = all.filter(({ pane }) => pane === focus || room >= 15);
    const share = Math.floor(room / panes.length);
    const rowsOf = ({ entries }: (typeof panes)[number]): number => Math.min(entries.length + 2, share);
    const spare = panes.reduce((left, each) => left - (each.pane === focus ? 0 : rowsOf(each)), room);
    const lines = panes.flatMap((each) => {
      const { pane, entries } = each;
      const rows = (pane === focus ? spare : rowsOf(each)) - 2;
      const at = selected[pane];
      const name = entries.length > rows ? `${pane} ${at + 1}/${entries.length}` : pane;
      const list = listLines(entries, at, pane === focus, { width, height: rows, now: scene.now });
      return [rule(name, width), ...list, []];
    });
    return {
      lines: [...fill(lines, room), ...footer],
      animated: team.members.some(({ mark }) => mark === undefined),
    };
  });
}

function listLines(
  entries: Entry[],
  selected: number,
  focused: boolean,
  { width, height, now }: { width: number; height: number; now: number },
): Line[] {
  const shown = windowOf(entries, selected, height).map((entry) => ({ entry, cells: entry.cells(now) }));
  const widths = (shown[0]?.cells ?? []).map((_, at) =>
    Math.min(MAX_CELL_WIDTH, Math.max(...shown.map(({ cells }) => widthOf(cells[at] ?? [])))),
  );
  const left = widths.reduce((rest, size) => rest - (size ? size + 2 : 0), width - 2);
  const rows = shown.map(({ entry, cells }): Line[] => {
    const { text, more } = entry;
    const current = focused && entry === entries[selected];
    const brief = text.slice(0, 2 * width).replace(/\s+/g, ' ');
    const row = joined([...cells.map((cell, at) => fit(cell, widths[at] ?? 0)), muted(brief)], gap(2));
    const unfolded = current ? [columns(brief) > left && text, more].filter(Boolean).join('\n') : '';
    const below = unfolded ? paragraph(unfolded.slice(0, height * width), width - 4).slice(0, height - 1) : [];
    return [[span(current ? '▌ ' : '  ', 'accent'), ...row], ...indent(below, 4)];
  });
  // Unfolding may push rows out of view, but never the selected one.
  const at = shown.findIndex(({ entry }) => entry === entries[selected]);
  const start = Math.max(0, rows.slice(0, at + 1).flat().length - height);
  return rows.flat().slice(start, start + height);
}
