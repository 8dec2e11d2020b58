import type { TaskRow } from '../../server/protocol.ts';
import type { PageAddress } from '../replay/address.ts';
import type { LiveBatch, Replay } from '../replay/replay.ts';

/** The point of a replay that every view shows, and the one way to move it. */
export interface Cursor {
  replay: Replay;
  /** A position in `replay.transitions`, or -1 when there is none. */
  at: number;
  /** It moves on with each new transition. */
  following: boolean;
  /** More transitions are on their way. */
  running: boolean;
  /** Undefined follows the latest transition. */
  seekTo(this: void, transition: number | undefined): void;
}

/** What the user is looking at in a batch. Choosing a task does not move the cursor. */
export interface BatchPlace {
  batch: LiveBatch;
  address: PageAddress;
  task?: TaskRow;
  change(this: void, changes: PageAddress): void;
  /** Brings the details forward, in a window too narrow for all the panes. */
  showDetails(this: void): void;
}
