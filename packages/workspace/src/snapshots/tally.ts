import { diffArrays } from 'diff';
import { batches } from '../git/names.ts';
import type { Snapshots } from './snapshots.ts';
import { type FileChange, type FileState, same } from './version.ts';

/** Past this many changed lines in a file, a line that only moved is not counted. */
const MAX_EXACT_LINES = 500;
/** Git calls a file binary if it has a NUL this early. */
const SNIFF_BYTES = 8000;

interface Lines {
  added: number;
  removed: number;
}

/** The size of a session's whole diff. Each step costs only the files that it changed. */
export class Tally {
  readonly #files = new Map<string, Lines & Pick<FileChange, 'from' | 'to'>>();

  constructor(private readonly snapshots: Snapshots) {}

  async add(changes: readonly FileChange[]): Promise<Lines & { files: number }> {
    const net = changes.map((change) => ({ ...change, from: (this.#files.get(change.name) ?? change).from }));
    for (const batch of batches(net, 24)) {
      const blobs = await this.snapshots.read(batch.flatMap(({ from, to }) => [from, to]));
      const bytesOf = (entry: FileState): Buffer | undefined =>
        entry === 'skipped' ? undefined : entry ? blobs.get(entry.blob) : Buffer.alloc(0);
      for (const { name, from, to } of batch)
        this.#files.set(name, { from, to, ...countLines(bytesOf(from), bytesOf(to)) });
      // Other sessions share this process.
      if (net.length > batch.length) await new Promise(setImmediate);
    }
    const total = { files: 0, added: 0, removed: 0 };
    for (const { from, to, added, removed } of this.#files.values()) {
      total.files += Number(!same(from, to));
      total.added += added;
      total.removed += removed;
    }
    return total;
  }
}

function linesOf(bytes: Buffer | undefined): string[] | undefined {
  if (!bytes || bytes.subarray(0, SNIFF_BYTES).includes(0)) return undefined;
  return bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function countLines(from: Buffer | undefined, to: Buffer | undefined): Lines {
  const [old, now] = [linesOf(from), linesOf(to)];
  if (!old || !now) return { added: 0, removed: 0 };
  // A line that the other side lacks cannot be common, and leaving those out makes most comparisons trivial.
  const [inOld, inNow] = [new Set(old), new Set(now)];
  const [a, b] = [old.filter((line) => inNow.has(line)), now.filter((line) => inOld.has(line))];
  const parts = diffArrays(a, b, { maxEditLength: MAX_EXACT_LINES });
  const common = parts
    ? parts.reduce((sum, { added, removed, count }) => (added || removed ? sum : sum + count), 0)
    : Math.min(a.length, b.length);
  return { added: now.length - common, removed: old.length - common };
}
