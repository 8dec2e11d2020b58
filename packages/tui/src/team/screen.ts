// The keys of the team's screen.
import type { App, Screen } from '../app/app.ts';
import type { Frame, Scene } from '../app/chrome.ts';
import { shortcutOf, stepOf } from '../app/navigation.ts';
import type { Key } from '../input/keys.ts';
import { type Team, teamView, type TeamView } from '../session/team.ts';
import { entriesOf, type Pane, PANES, teamFrame } from './layout.ts';

const PAGE = 10;

export class TeamScreen implements Screen {
  private focus: Pane = 'Members';
  /** Past the end, a list follows its newest entry. */
  private readonly chosen: Record<Pane, number>;

  /** `shown` is the id of the member that the screen was opened from. */
  constructor(
    private readonly app: App,
    private readonly team: Team,
    shown?: string,
  ) {
    const member = this.view.members.findIndex(({ id }) => id === shown);
    this.chosen = { Members: Math.max(0, member), Board: 0, Messages: Infinity };
  }

  frame(scene: Scene): Frame {
    const { view: team } = this;
    const selected = this.selectedIn(team);
    // The board's last task may have been deleted.
    if (selected[this.focus] < 0) this.focus = 'Members';
    return teamFrame({ team, focus: this.focus, selected }, scene);
  }

  press(key: Key): void {
    const { app, view, focus } = this;
    const name = shortcutOf(key);
    const selected = this.selectedIn(view);
    const entries = entriesOf(view, focus);
    const step = stepOf(key, PAGE, 1);
    const turn = { tab: 1, right: 1, 'shift+tab': -1, left: -1 }[name];
    if (step) {
      const next = Math.max(0, selected[focus] + step);
      this.chosen[focus] =
        focus === 'Messages' && next >= entries.length - 1 ? Infinity : Math.min(next, entries.length - 1);
    } else if (turn) {
      const panes = PANES.filter((pane) => selected[pane] >= 0);
      this.focus = panes.at((panes.indexOf(focus) + turn) % panes.length) ?? focus;
    } else if (name === 'enter') {
      const member = view.members.find((each) => each.name === entries[selected[focus]]?.member);
      if (member?.session) app.showSession(member.id);
    } else if (['escape', 'q', 'ctrl+c', 'ctrl+t'].includes(name)) app.back();
  }

  private get view(): TeamView {
    return teamView(this.team, this.app.sessions);
  }

  /** -1 for an empty list. */
  private selectedIn({ members, snapshot }: TeamView): Record<Pane, number> {
    const { Members, Board, Messages } = this.chosen;
    return {
      Members: Math.min(Members, members.length - 1),
      Board: Math.min(Board, snapshot.tasks.size - 1),
      Messages: Math.min(Messages, snapshot.messages.length - 1),
    };
  }
}
