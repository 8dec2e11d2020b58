import { COMMANDS } from './session/commands.ts';
import { beside, fill, hang, type Line, span } from './text/line.ts';
import { paragraph } from './text/wrap.ts';
import type { App, Screen } from './app/app.ts';
import { PageScreen } from './app/page.ts';

type Entry = [key: string, about: string];

const SESSION: Entry[] = [
  ['enter', 'send, or steer the turn'],
  ['esc', 'cancel the turn'],
  ['esc esc', 'rewind to an earlier prompt'],
  ['tab, enter', 'choose and confirm an approval'],
  ['shift+tab', 'change the mode'],
  ['!COMMAND', 'run a command yourself'],
  ['ctrl+f', 'search, when the editor is empty'],
  ['pgup pgdn', 'scroll; end follows again'],
  ['ctrl+o', 'unfold reasoning, output and diffs'],
  ['ctrl+r', 'review the changes'],
  ['ctrl+t', 'show the team, and open a member'],
  ['ctrl+s', 'open the dashboard'],
  ['ctrl+c', 'clear the draft, or detach'],
];
const EDITOR: Entry[] = [
  ['ctrl+j', 'new line; also shift+enter, alt+enter'],
  ['↑ ↓', 'move by row, then through history'],
  ['alt+b alt+f', 'move by word'],
  ['ctrl+a ctrl+e', 'start and end of the line'],
  ['ctrl+w u k', 'cut a word, to the start, to the end'],
  ['ctrl+y ctrl+_', 'put back, undo'],
  ['ctrl+g', 'open $EDITOR'],
  ['@', 'complete a path'],
];
const DASHBOARD: Entry[] = [
  ['enter', 'open'],
  ['tab, enter', 'choose and confirm an approval'],
  ['s', 'spawn a task in a worktree'],
  ['n', 'new session in this folder'],
  ['d m', 'review the diff, merge'],
  ['v', 'review a batch task by task'],
  ['x r D', 'cancel, resume, remove'],
  ['/ a', 'search, show all projects'],
  ['q', 'detach'],
];
const REVIEW: Entry[] = [
  ['↑↓ ←→', 'change the line, the file'],
  ['c C', 'comment on the line, on the whole'],
  ['enter', 'send the comments'],
  ['s', 'statistics'],
  ['n p', "a batch's next and previous task"],
  ['a x', 'approve the task, drop it'],
  ['e o', 'open its evidence, its session'],
];
const KEY_WIDTH = 17;

function section(title: string, rows: Entry[], width: number): Line[] {
  const body = rows.flatMap(([key, about]) =>
    hang(paragraph(about, width - KEY_WIDTH, 'muted'), span(key.padEnd(KEY_WIDTH))),
  );
  return [[span(title, 'bold', 'accent')], ...body, []];
}

function helpLines(width: number): Line[] {
  const column = width >= 110 ? (width - 4) >> 1 : width;
  const commands = COMMANDS.filter(({ name, aliasOf }) => !aliasOf && name !== 'help').map(
    ({ name, takes = '', about }): Entry => [`/${name} ${takes}`, about],
  );
  const left = [
    ...section('Session', SESSION, column),
    ...section('Editor', EDITOR, column),
    ...section('Review', REVIEW, column),
  ];
  const right = [...section('Commands', commands, column), ...section('Dashboard', DASHBOARD, column)];
  return column === width
    ? [...left, ...right]
    : beside(fill(left, Math.max(left.length, right.length) - 1), column, right);
}

export function helpScreen(app: App): Screen {
  return new PageScreen({ title: 'Help', key: '?', lines: helpLines, close: () => app.back() });
}
