// A folder's instructions: its AGENTS.md or CLAUDE.md, its `.claude/rules`, and the files that those import with `@path`.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { isInside, messageOf } from '@orca/base';
import { mentionsIn } from './mentions.ts';
import { splitFrontMatter } from './prompt-file.ts';
import type { Reach } from './reach.ts';
import type { GuidanceFile, GuidanceFolder, Survey } from './survey.ts';

const CLAUDE_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];
const RULES = '.claude/rules';
const MAX_HOPS = 4;
const MAX_MENTIONS = 1000;
/** For rules and imports together. */
const MAX_FILES = 200;
const MAX_BYTES = 512 << 10;
const MAX_PATTERNS = 100;
/** Matching backtracks once for each star. */
const TOO_COMPLEX = /^.{1000}|(?:\*[^*/,]+){6}|(?:\*\*[^*,]+){6}|(?:\{[^{]*){9}/s;
/** Any other mention that names no file is taken for a person, a package or a decorator. */
const LOOKS_LIKE_FILE = /^(?:\.\.?|~)\/|\.(?:md|mdx|mdc|txt|rst|json|ya?ml|toml)$/i;

export interface Instruction extends GuidanceFile {
  /** Its name in the prompt. */
  label: string;
}

/** A rule with `paths`, followed by its imports. */
export interface ScopedRule {
  files: Instruction[];
  patterns: string[];
  /** Takes a real path among the session's files. */
  matches(path: string): boolean;
}

/** One reading of some folders. A file is sent once, however many others import it. */
export class Instructions {
  readonly always: Instruction[] = [];
  readonly scoped: ScopedRule[] = [];
  /** The real paths outside the project that its files import. */
  readonly outside = new Set<string>();
  private readonly sent = new Set<string>();
  private readonly spent = { files: 0, bytes: 0, mentions: 0 };

  /** `top`: the project's outermost folder, whose last root is the user's checkout. */
  constructor(
    private readonly survey: Survey,
    private readonly reach: Reach,
    private readonly top: GuidanceFolder,
    private readonly home: string,
  ) {}

  async add(place: GuidanceFolder): Promise<void> {
    const read = (name: string): Instruction[] => {
      const file = this.survey.read(place, name);
      return file ? [{ ...file, label: `${place.label}/${name}` }] : [];
    };
    const shared = read('AGENTS.md');
    const own = CLAUDE_FILES.flatMap(read);
    // A CLAUDE.md that imports AGENTS.md adds to it. Any other is likely to say the same again.
    const adds = own.some(({ text }) => mentionsIn(text).some((path) => /^[./]*agents\.md$/i.test(path)));
    const replaced = shared.length > 0 && !adds ? own : [];
    for (const { path } of replaced) this.survey.notes.push(`${path}, since that folder has an AGENTS.md`);
    for (const file of [...shared, ...(replaced.length > 0 ? [] : own)])
      await this.include(file, place, this.always, this.sent);

    for (const name of this.survey.markdownFiles(place, RULES)) {
      const [file] = this.spent.files > MAX_FILES ? [] : read(join(RULES, name));
      if (!file || !this.afford(file)) continue;
      await this.addRule(file, place).catch((error: unknown) =>
        this.survey.warnings.push(`The rule ${file.path} is left out: ${messageOf(error)}`),
      );
    }
  }

  private async addRule(file: Instruction, place: GuidanceFolder): Promise<void> {
    const { field, body: text } = await splitFrontMatter(file.text);
    const ignored = field?.names.filter((name) => !/^(paths|description|name|title)$/i.test(name)) ?? [];
    if (ignored.length > 0) this.survey.notes.push(`${ignored.join(', ')} in ${file.path}`);
    const patterns = field?.list('paths') ?? [];
    if (patterns.length === 0) return this.include({ ...file, text }, place, this.always, this.sent);
    if (patterns.length > MAX_PATTERNS || patterns.some((pattern) => TOO_COMPLEX.test(pattern)))
      throw new Error(`its paths are too many or too complex. It may have ${MAX_PATTERNS} short ones.`);

    const { default: picomatch } = await import('picomatch');
    const matcher = (wanted: string[]): ((path: string) => boolean) => {
      // A folder's name stands for all that it holds.
      const globs = wanted.map((each) => each.replace(/^!?(\.?\/)?|\/$/g, '')).filter(Boolean);
      return picomatch([...globs, ...globs.map((glob) => `${glob}/**`)], { dot: true, noextglob: true });
    };
    const includes = matcher(patterns.filter((each) => !each.startsWith('!')));
    const excludes = matcher(patterns.filter((each) => each.startsWith('!')));
    const base = (place.roots[0]?.within ? place : this.top).roots[0]?.folder ?? '';
    const matches = (path: string): boolean =>
      isInside(base, path) && includes(relative(base, path)) && !excludes(relative(base, path));
    const files: Instruction[] = [];
    await this.include({ ...file, text }, place, files, new Set(this.sent));
    if (files.length > 0) this.scoped.push({ files, patterns, matches });
  }

  /** Adds a file to `into`, and after it those that it imports. */
  private async include(
    file: Instruction,
    place: GuidanceFolder,
    into: Instruction[],
    sent: Set<string>,
  ): Promise<void> {
    if (!file.text || sent.has(realpathSync(file.path))) return;
    sent.add(realpathSync(file.path));
    // Nearer files come first, so that a file is never too deep by one way when another way is short.
    const queue = [{ file, hops: 0, ofUser: !place.roots[0]?.within }];
    for (const { file: importer, hops, ofUser: fromUser } of queue) {
      into.push(importer);
      const ofUser = fromUser && !this.topOf(realpathSync(importer.path));
      for (const written of mentionsIn(importer.text)) {
        const refuse = (why: string): void =>
          void this.survey.warnings.push(`${importer.path} imports @${written}, which is left out: ${why}`);
        if (++this.spent.mentions > MAX_MENTIONS) {
          if (this.spent.mentions === MAX_MENTIONS + 1) refuse(`only the first ${MAX_MENTIONS} mentions are followed.`);
          break;
        }
        const found = this.locate(importer, written);
        if (!found && LOOKS_LIKE_FILE.test(written)) refuse('there is no such file.');
        if (!found || sent.has(found.real)) continue;
        const problem = hops === MAX_HOPS ? `imports go ${MAX_HOPS} deep.` : await this.refusal(found, ofUser, place);
        if (problem) refuse(problem);
        const imported = !problem && this.survey.read(found.place, found.name);
        if (!imported || !this.afford(imported)) continue;
        this.reach.searchSecrets(imported.text);
        sent.add(found.real);
        queue.push({ file: { ...imported, label: found.label }, hops: hops + 1, ofUser });
      }
    }
  }

  /** The session's copy of the project or the user's checkout, whichever holds this path. */
  private topOf(path: string): string | undefined {
    return this.top.roots.find(({ folder }) => isInside(folder, path))?.folder;
  }

  /** Paths are worked out in the user's checkout, since a copy has other neighbours. */
  private locate(importer: Instruction, written: string): Located | undefined {
    const checkout = this.top.roots.at(-1)?.folder ?? '';
    const inCheckout = (path: string): string => join(checkout, relative(this.topOf(path) ?? checkout, path));
    for (const from of new Set([importer.path, realpathSync(importer.path)])) {
      const path = inCheckout(
        resolve(
          dirname(inCheckout(from)),
          written.replace(/^~(?=\/)/, () => this.home),
        ),
      );
      const inProject = isInside(checkout, path);
      const name = inProject ? relative(checkout, path) : basename(path);
      const place = inProject ? this.top : { label: '', roots: [{ folder: dirname(path) }], denies: this.top.denies };
      const found = this.survey.find(place, name)?.path;
      if (!found || !existsSync(found) || statSync(found).isDirectory()) continue;
      const outer = isInside(this.home, path) ? join('~', relative(this.home, path)) : path;
      return { place, name, real: realpathSync(found), label: inProject ? `${this.top.label}/${name}` : outer };
    }
    return undefined;
  }

  /** `ofUser`: only the user's own files lead to this import. */
  private async refusal({ place, real }: Located, ofUser: boolean, from: GuidanceFolder): Promise<string | undefined> {
    const folder = from.roots.at(-1)?.folder ?? '';
    // Tools cannot see $ORCA_HOME, but its AGENTS.md may be split into several files.
    const isSibling = ofUser && from.label === '$ORCA_HOME' && isInside(folder, real) && /\.md$/i.test(real);
    if (!isSibling && (await this.reach.isPrivate(real, this.topOf(real))))
      return 'it is private, or a rule guards it.';
    if (ofUser || place === this.top) return undefined;
    this.outside.add(real);
    const where = from.roots[0]?.within ? ` in ${folder}` : '';
    return (await this.reach.trusts(real))
      ? undefined
      : `it is outside the project. To allow it, run \`orca trust\`${where}.`;
  }

  private afford({ path, text }: GuidanceFile): boolean {
    const bytes = this.spent.bytes + Buffer.byteLength(text);
    const fits = ++this.spent.files <= MAX_FILES && bytes <= MAX_BYTES;
    if (fits) this.spent.bytes = bytes;
    else if (this.spent.files <= MAX_FILES + 1) {
      const limit = `${MAX_FILES} files and ${MAX_BYTES >> 10} KiB`;
      this.survey.warnings.push(
        `Rules and imports may come to ${limit}. ${path} is left out, as is all else over that.`,
      );
    }
    return fits;
  }
}

interface Located {
  place: GuidanceFolder;
  name: string;
  real: string;
  label: string;
}

/** As the model reads them. */
export function showInstructions(files: Instruction[]): string[] {
  return files.map(({ label, text }) => `# ${label}\n${text}`);
}
