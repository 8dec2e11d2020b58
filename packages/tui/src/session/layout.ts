// The session view, put together from its parts.
import { listedTitle } from '@orca/protocol';
import { alertLines, type Frame, framed, hintLine, type Scene } from '../app/chrome.ts';
import { choiceLine, decisionsFor } from '../input/choice.ts';
import { composerBox, menuLines } from '../input/composer-view.ts';
import { pickerLines } from '../input/picker.ts';
import { beside, clip, fill, indent, joined, type Line, span } from '../text/line.ts';
import { requestLines } from './call-lines.ts';
import { hints, placeholder } from './hints.ts';
import { hasPlan, pinnedLines, sidebarLines } from './plan-lines.ts';
import { isWorking } from './info.ts';
import { statusLine, waitingLines } from './status-lines.ts';
import { teamSidebar } from './team.ts';
import type { SessionView } from './view.ts';
import { welcomeLines } from './welcome.ts';

const SIDEBAR = { from: 104, width: 28, rule: 4 };
const MAX_QUEUED = 3;

export function sessionFrame(view: SessionView, scene: Scene): Frame {
  const { info, composer, viewport, search, picker, team } = view;
  const title = [span(listedTitle({ member: view.teammate, title: info.title || 'New session' }))];
  const where = [span(view.id ?? '', 'muted')];
  return framed(scene, title, where, (width, height) => {
    const roomy = height >= 16;
    const hasSide = hasPlan(info) || team !== undefined;
    const sidebar = width >= SIDEBAR.from && roomy && hasSide;
    const box = composerBox(search?.input ?? composer, {
      width,
      maxRows: Math.max(1, Math.floor(height / 3) - 1),
      placeholder: placeholder(view),
      hints: hintLine(hints(view), width - 6),
      tone: search ? 'accent' : info.approval ? 'warn' : 'muted',
    });
    const inner = width - 2;
    const pinned = [
      ...(sidebar || (info.approval && !roomy) ? [] : pinnedLines(view, inner, roomy ? 3 : 1)),
      ...queuedLines(view.queued, inner, roomy ? MAX_QUEUED : 1),
      ...(view.sending ? [clip([span(`Sending  ${view.sending.slice(0, 400)}`, 'muted')], inner)] : []),
      ...waitingLines(info, scene.now, inner),
      ...alertLines(scene, inner),
    ];
    const room = height - box.lines.length - 1;
    const above = [
      ...indent(pinned, 2),
      ...choices(view, width, room - pinned.length - 2),
      ...(picker && !search ? pickerLines(picker, width, Math.min(10, room - 1, Math.max(4, room >> 1))) : []),
      ...menuLines(composer, width, Math.min(8, room - 1)),
    ].slice(-Math.max(1, room - 1));
    const rows = room - above.length - (roomy ? 1 : 0);

    const columns = sidebar ? width - SIDEBAR.width - SIDEBAR.rule : width;
    const display = { width: columns, expanded: view.expanded || Boolean(search), now: scene.now };
    const history = viewport.visible(display, rows, search?.input.text);
    const main = fill(view.id || history.length > 0 ? history : welcomeLines(info, width, rows), rows);
    const body = sidebar ? beside(main, columns, sideLines(view, rows, scene.now)) : main;
    const divider = !sidebar && hasSide ? [span(`  ${'┄'.repeat(width - 4)}`, 'muted')] : [];
    const top = [...body, ...(roomy ? [divider] : []), ...above];
    return {
      lines: [...top, ...box.lines, ...indent([statusLine(info, scene, width - 2)], 1)],
      caret: { row: top.length + box.caret.row, column: box.caret.column },
      animated: isWorking(info) || (sidebar && team?.members.some(({ mark }) => mark === undefined)),
    };
  });
}

/** The team leaves the plan a third of the rows. */
function sideLines({ id, info, team }: SessionView, rows: number, now: number): Line[] {
  const room = hasPlan(info) ? Math.ceil((2 * rows) / 3) : rows;
  const top = team ? [...teamSidebar(team, id, SIDEBAR.width, room, now), []] : [];
  return [...top, ...sidebarLines(info, SIDEBAR.width, rows - top.length)];
}

function choices({ info: { approval }, selected }: SessionView, width: number, rows: number): Line[] {
  if (approval?.kind !== 'approval') return [];
  const long = approval.detail.length > rows * width || requestLines(approval, width - 2).length > rows;
  const warning = long && [span(width < 60 ? 'pgup' : 'pgup shows the rest', 'warn')];
  const line = joined([choiceLine(decisionsFor(approval), selected), warning], span('  '));
  return [clip([span(width < 50 ? '' : '  '), ...line], width)];
}

function queuedLines(queued: readonly string[], width: number, rows: number): Line[] {
  const label = queued.length > rows ? `${queued.length} queued  ` : 'Queued  ';
  return queued.slice(-rows).map((text) => clip([span(label, 'accent'), span(text.slice(0, 400), 'muted')], width));
}
