import type { FleetRecording } from './fleet-recording.ts';
import type { SessionRecording } from './session-recording.ts';

export type Recording = SessionRecording | FleetRecording;

interface Viewer {
  /** Called once the backlog has been read, and whenever there is more. */
  onChange(this: void, recording: Recording): void;
  onError(this: void, error: unknown): void;
}

interface Followed {
  /** Unset until the backlog has been read. */
  recording?: Recording;
  failure?: { error: unknown };
  viewers: Set<Viewer>;
  stopping: AbortController;
}

/** Follows a journal for as long as some page shows it, and no longer. */
export class Recordings {
  private readonly followed = new Map<string, Followed>();

  constructor(private readonly record: (id: string, signal: AbortSignal) => AsyncIterable<Recording>) {}

  /** The recording as it stands. If no page is showing it, its journal is read for this one answer. */
  async get(id: string): Promise<Recording> {
    let stop = (): void => undefined;
    try {
      return await new Promise((onChange, onError) => (stop = this.view(id, { onChange, onError })));
    } finally {
      stop();
    }
  }

  /** Returns the function that ends the viewing. */
  view(id: string, viewer: Viewer): () => void {
    const entry: Followed = this.followed.get(id) ?? { viewers: new Set(), stopping: new AbortController() };
    if (!this.followed.has(id)) void this.follow(id, entry);
    this.followed.set(id, entry);
    entry.viewers.add(viewer);
    if (entry.recording) viewer.onChange(entry.recording);
    if (entry.failure) viewer.onError(entry.failure.error);
    return () => {
      entry.viewers.delete(viewer);
      if (entry.viewers.size > 0) return;
      entry.stopping.abort();
      if (this.followed.get(id) === entry) this.followed.delete(id);
    };
  }

  private async follow(id: string, entry: Followed): Promise<void> {
    try {
      for await (const recording of this.record(id, entry.stopping.signal)) {
        entry.recording = recording;
        for (const viewer of entry.viewers) viewer.onChange(recording);
      }
    } catch (error) {
      entry.failure = { error };
      for (const viewer of entry.viewers) viewer.onError(error);
    }
  }
}
