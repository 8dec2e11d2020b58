import { join } from 'node:path';
import { stampAt } from '@orca/base/files';
import { hashFile } from '@orca/tools';
import type { FSWatcher } from 'chokidar';

/** Watches are a scarce resource of the kernel, so only the files read most recently are followed. */
const MAX_FILES = 256;
/** Up to this many files, a look at each before every step costs less than watching them. */
const BATCH = 16;
/** chokidar drops changes that follow one another more closely than this. */
const SETTLE_MS = 100;

/**
 * Follows single files, never folders. A file is looked at before a step only while it is marked: from its
 * reading until chokidar watches it, and again after each event.
 */
export class FileWatch {
  private watcher?: Promise<FSWatcher>;
  private readonly unwatched: string[] = [];
  /** Each followed file's stamp when its content was last accounted for, oldest first. */
  private readonly stamps = new Map<string, string>();
  private readonly markedUntil = new Map<string, number>();
  private resumed = false;

  follow(path: string, known = stampAt(path)): void {
    if (!this.stamps.delete(path)) {
      this.markedUntil.set(path, Number.POSITIVE_INFINITY);
      if (this.unwatched.push(path) >= BATCH) void this.watch(this.unwatched.splice(0));
    }
    this.stamps.set(path, known);
    const [oldest = ''] = this.stamps.keys();
    if (this.stamps.size <= MAX_FILES) return;
    this.stamps.delete(oldest);
    this.markedUntil.delete(oldest);
    void this.watcher?.then((watcher) => watcher.unwatch(oldest));
  }

  /** The followed files whose content is no longer what `seen` says. Each change is reported once. */
  async takeEdits(seen: ReadonlyMap<string, string>): Promise<string[]> {
    // Nothing was watching while the session was closed.
    if (!this.resumed) for (const path of [...seen.keys()].slice(-MAX_FILES)) this.follow(path, 'unknown');
    this.resumed = true;
    const edited: string[] = [];
    for (const [path, until] of this.markedUntil) {
      if (Date.now() > until) this.markedUntil.delete(path);
      if (this.restamp(path) && (await hashFile(path).catch(() => null)) !== seen.get(path)) edited.push(path);
    }
    return edited;
  }

  /** The session's own commands changed these. */
  accept(cwd: string, files: string[]): void {
    for (const file of files) this.restamp(join(cwd, file));
  }

  async close(): Promise<void> {
    await (await this.watcher)?.close();
  }

  /** True: the file is followed, and has been written since it was last looked at. */
  private restamp(path: string): boolean {
    const before = this.stamps.get(path);
    if (before === undefined) return false;
    return this.stamps.set(path, stampAt(path)).get(path) !== before;
  }

  private async watch(paths: string[]): Promise<void> {
    this.watcher ??= import('chokidar').then(({ watch }) =>
      watch([], { depth: 0, atomic: false })
        .on('all', (_, path) => this.markedUntil.set(path, Date.now() + SETTLE_MS))
        // Out of watches, a note is lost; write_file still checks the content itself.
        .on('error', () => undefined),
    );
    const watcher = await this.watcher;
    if (!watcher.closed) watcher.add(paths);
  }
}
