import type { Decision } from '../input/choice.ts';
import type { Composer } from '../input/composer.ts';
import type { Picker } from '../input/picker.ts';
import type { SessionInfo } from './info.ts';
import type { Search } from './search.ts';
import type { TeamView } from './team.ts';
import type { Viewport } from './viewport.ts';

/** All that the session view is drawn from. */
export interface SessionView {
  id?: string;
  info: SessionInfo;
  team?: TeamView;
  /** The session's name in its team, unless it leads it. */
  teammate?: string;
  /** A message that has been sent, and that the daemon has not yet accepted or refused. */
  sending?: string;
  queued: readonly string[];
  viewport: Viewport;
  composer: Composer;
  expanded: boolean;
  selected?: Decision;
  /** Whether Enter would answer the open request with the draft. */
  repliesToRequest?: boolean;
  runsCommand?: boolean;
  picker?: Picker;
  search?: Search;
}
