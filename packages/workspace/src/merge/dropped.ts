// Tells whether the result of a merge has thrown away a change that one side made. It compares words and not lines,
// because a right resolution of two edits to one line keeps neither line.

/** By how much each word's count grew. */
type Counts = Map<string, number>;

interface FileDelta {
  total: Counts;
  hunks: Counts[];
}

/** A diff, by file. */
export type Delta = Map<string, FileDelta>;

export interface Side {
  /** From the merge base to this side. */
  made: Delta;
  /** From this side to the result. */
  gained: Delta;
}

const WORD = /[\p{L}\p{N}_]+|\S/gu;
const NOTHING: Counts = new Map();

/** `patch` is what `git diff -U0` prints for one file. */
export function readDelta(patch: string): FileDelta {
  const [header = '', ...texts] = patch.split(/^@@ .*\n/m);
  const total: Counts = new Map();
  const count = (lines: string[]): Counts => {
    const hunk: Counts = new Map();
    for (const line of lines) {
      const step = { '+': 1, '-': -1 }[line.charAt(0)];
      if (!step) continue;
      for (const word of line.slice(1).match(WORD) ?? [])
        for (const counts of [hunk, total]) counts.set(word, (counts.get(word) ?? 0) + step);
    }
    return hunk;
  };
  // A binary file has no words, so its object's id stands for them.
  const [, id] = (/^Binary files /m.test(header) && /^index \w+\.\.(\w+)/m.exec(header)) || [];
  return { total, hunks: id ? [count([`+${id}`])] : texts.map((text) => count(text.split('\n'))) };
}

function growth(delta: Delta, file: string, word: string): number {
  return delta.get(file)?.total.get(word) ?? 0;
}

/** The files in which the result lacks a change of `side`. In one of `conflicts`, a single hunk counts. */
export function droppedFiles(side: Side, other: Side, conflicts: ReadonlySet<string>): string[] {
  // Words that the result gained or lost beyond this side's own change: they may be that change, in another file.
  const moved = new Set<string>();
  for (const [file, { total }] of other.gained) {
    for (const [word, count] of total) {
      const sign = Math.sign(count);
      if (sign * count > Math.max(0, sign * growth(side.made, file, word))) moved.add(`${sign} ${word}`);
    }
  }

  const dropsFrom = (file: string, { total, hunks }: FileDelta): boolean => {
    const fresh = [...(other.gained.get(file)?.total ?? NOTHING)].filter(
      ([word, count]) => count > 0 && growth(side.gained, file, word) > 0 && !total.has(word),
    );
    return (conflicts.has(file) ? hunks : [total]).some((change) => {
      // A word that both sides added, or both removed, says nothing of whose change was kept.
      const own = [...change].filter(
        ([word, count]) => count * (total.get(word) ?? 0) > 0 && count * growth(other.made, file, word) <= 0,
      );
      const missing = own.filter(([word, count]) => {
        const short = (total.get(word) ?? 0) - growth(other.gained, file, word);
        return short / count >= 1 && !moved.has(`${Math.sign(count)} ${word}`);
      });
      // Words that neither side has mean that the change was written anew.
      return 2 * missing.length > own.length && 2 * fresh.length < missing.length;
    });
  };
  return [...side.made].flatMap(([file, delta]) => (dropsFrom(file, delta) ? file : []));
}
