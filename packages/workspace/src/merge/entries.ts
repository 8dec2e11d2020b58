// Joins the two sides of a conflict in a file that is a list: a changelog, or the dependencies in a manifest.

/** The lines of one conflict, each with its line ending. */
export interface Conflict {
  ours: string[];
  base: string[];
  theirs: string[];
}

/** Returns the lines that take a conflict's place, or undefined if choosing them needs judgement. */
export type Join = (conflict: Conflict) => string[] | undefined;

const CHANGELOG =
  /(?:^|\/)(?:change[-_]?log|changes|history|news|release[-_]?notes)(?:\.(?:md|markdown|rst|txt|adoc))?$/i;
/** In Markdown, reStructuredText or AsciiDoc, or a plain line that names a release or a kind of change. */
const HEADING =
  /^(?:#|=+ |[=~^*+-]{3,}\s*$|\*\*[^*]+\*\*:?\s*$|\w[\w ]*:\s*$|\[?(?:v?\d+[.-]\d|version \d|unreleased))/i;

/** Each manifest, and a line of it that is one whole entry. The group that matches is the entry's name. */
const MANIFESTS: [file: RegExp, entry: RegExp][] = [
  [/(?:^|\/)package\.json$/, /^\s*"([^"]+)"\s*:\s*"[^"]*"$/],
  [
    /(?:^|\/)(?:Cargo|pyproject)\.toml$/,
    /^\s*"([\w.-]+)(?:[^"\\]|\\.)*"$|^([\w-]+)(?:\.workspace)? *= *(?:"[^"]*"|\{.*\}|true)$/,
  ],
  [/(?:^|\/)[^/]*requirements(?:[^/]*|\/[^/]+)\.(?:txt|in)$/, /^(\w[\w.-]*) *(?:[[<>=!~;@#].*[^\\])?$/],
  [/(?:^|\/)go\.mod$/, /^\s*(?:require )?(\S+) v\d\S*(?: \/\/.*)?$/],
  [/(?:^|\/)go\.(?:work\.)?sum$/, /^(\S+ \S+) h1:\S+$/],
];

export function isManifest(path: string): boolean {
  return MANIFESTS.some(([file]) => file.test(path));
}

export function isList(path: string): boolean {
  return CHANGELOG.test(path) || isManifest(path);
}

/** `ours` and `theirs` are the whole file on each side. */
export function joinFor(path: string, ours: string, theirs: string): Join | undefined {
  const entry = MANIFESTS.find(([file]) => file.test(path))?.[1];
  if (entry) return (conflict) => joinDependencies(conflict, entry);
  // If one side has made a release, the other's entry would end up in it.
  const headings = (text: string): string => String(text.split('\n').filter((line) => HEADING.test(line)));
  return CHANGELOG.test(path) && headings(ours) === headings(theirs) ? joinChanges : undefined;
}

function joinChanges({ ours, base, theirs }: Conflict): string[] | undefined {
  if (base.length > 0) return undefined;
  // Both may have opened the same section, or put the same space around their entries.
  const isFrame = (line?: string, other?: string): boolean =>
    line !== undefined && line === other && (HEADING.test(line) || !line.trim());
  let [head, tail] = [0, 0];
  while (isFrame(ours[head], theirs[head])) head++;
  while (head + tail < Math.min(ours.length, theirs.length) && isFrame(ours.at(-1 - tail), theirs.at(-1 - tail)))
    tail++;
  const [first, second] = [ours.slice(head, ours.length - tail), theirs.slice(head, theirs.length - tail)];
  if ([...first, ...second].some((line) => HEADING.test(line))) return undefined;
  if (`\n${first.join('')}`.includes(`\n${second.join('')}`)) return ours;
  // Entries that are paragraphs need a blank line between them, and those of a list do not.
  const gap = /^\s*[-*+] /.test(second[0] ?? '')
    ? undefined
    : [ours[head - 1], ours[ours.length - tail]].find((line) => line?.trim() === '');
  return ours.toSpliced(ours.length - tail, 0, ...(gap ? [gap] : []), ...second);
}

/** Entries that follow each other, without their commas and line endings. */
interface Run {
  entries: Map<string, string>;
  /** What follows the last of them. JSON allows no comma there. */
  ending: string;
}

/** `frame` holds the other lines, such as brackets. One lies between each two runs. */
function readRuns(lines: string[], entry: RegExp): { frame: string[]; runs: Run[] } | undefined {
  const [frame, runs] = [[] as string[], [{ entries: new Map(), ending: '' }] as Run[]];
  for (const line of lines) {
    const text = line.trimEnd().replace(/,$/, '');
    const name = entry.exec(text)?.slice(1).find(Boolean);
    const run = runs.at(-1) as Run;
    if (name === undefined) {
      frame.push(line);
      runs.push({ entries: new Map(), ending: '' });
    } else if (run.entries.has(name)) return undefined;
    else Object.assign(run, { ending: line.slice(text.length) }).entries.set(name, text);
  }
  return { frame, runs };
}

function joinDependencies(conflict: Conflict, entry: RegExp): string[] | undefined {
  const [ours, base, theirs] = [conflict.ours, conflict.base, conflict.theirs].map((lines) => readRuns(lines, entry));
  if (!ours || !base || !theirs || ours.frame.join('') !== theirs.frame.join('')) return undefined;
  // Both have opened up a list, as `dependencies = ["a"]`. That is only adding if neither has lost a word of it.
  const isReframed = base.frame.join('') !== ours.frame.join('');
  const wordsOf = (lines: string[]): string[] => lines.join('').match(/"[^"]*"|[^\s,"[\]{}()]+/g) ?? [];
  const sides = [conflict.ours, conflict.theirs].map((lines) => new Set(wordsOf(lines)));
  if (isReframed && !wordsOf(conflict.base).every((word) => sides.every((side) => side.has(word)))) return undefined;

  const lines: string[] = [];
  for (const [at, run] of ours.runs.entries()) {
    const other = theirs.runs[at] as Run;
    const joined = joinEntries(run.entries, isReframed ? undefined : base.runs[at]?.entries, other.entries);
    const ending = run.ending || other.ending;
    // With no entry left, the line before them may be left with a comma too many.
    if (!joined || (joined.length === 0 && ending)) return undefined;
    const isItem = /^\s*"/.test(joined[0] ?? '');
    const between = (isItem ? ',' : '') + ending.replace(',', '');
    lines.push(...joined.map((text, nth) => text + (nth < joined.length - 1 ? between : ending)), ours.frame[at] ?? '');
  }
  return lines;
}

type Entries = ReadonlyMap<string, string>;

/** Undefined if both sides changed one entry in different ways. Entries that were in order stay so. */
function joinEntries(ours: Entries, base: Entries | undefined, theirs: Entries): string[] | undefined {
  const names = [...new Set([...ours.keys(), ...theirs.keys()])];
  const isSorted = (entries: Entries): boolean => String([...entries.keys()]) === String([...entries.keys()].sort());
  const joined: string[] = [];
  for (const name of isSorted(ours) && isSorted(theirs) ? names.sort() : names) {
    const [our, was, their] = [ours, base, theirs].map((entries) => entries?.get(name));
    if (our !== was && their !== was && our !== their) return undefined;
    const text = our === was ? their : our;
    if (text !== undefined) joined.push(text);
  }
  return joined;
}
