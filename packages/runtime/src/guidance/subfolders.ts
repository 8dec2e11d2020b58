// A subfolder's instructions and skills, and a rule with `paths`, reach the model when it first touches a file of theirs.
import { dirname, join, relative, sep } from 'node:path';
import type { Message } from '@orca/provider';
import { clip } from '@orca/tools';
import { latestNote } from '../ledger/recorder.ts';
import { type Instruction, type Instructions, type ScopedRule, showInstructions } from './instructions.ts';
import type { Reach } from './reach.ts';
import { findSkills } from './skills.ts';
import { type GuidanceFolder, Survey } from './survey.ts';

/** These notes come back after each compaction, so together they must stay small. */
const MAX_NOTE_BYTES = 16 << 10;
const MAX_NOTES = 16;
const RECENT_FILES = 200;
/** What a dependency tells its own developers is not the user's instruction. */
export const FOREIGN = /(?:^|\/)(?:node_modules|site-packages|vendor|\.git)(?:\/|$)/;

interface Note {
  /** Its opening, by which an earlier version is found. */
  title: string;
  text: string;
}

interface Found {
  survey: Survey;
  notes: Note[];
  scoped: ScopedRule[];
}

/** The first file is named in the title. */
function noteOn(subject: string, [first, ...rest]: Instruction[]): Note[] {
  if (!first) return [];
  const text = [`There, they win over earlier ones.\n${first.text}`, ...showInstructions(rest)].join('\n\n');
  return [{ title: `The user's instructions for ${subject}, from ${first.label}.`, text }];
}

export class SubfolderGuidance {
  private readonly found = new Map<string, Found>();
  private readonly warned = new Set<string>();

  /** `here`: the working folder. */
  constructor(
    private readonly cwd: string,
    private readonly here: GuidanceFolder,
    private readonly reach: Reach,
    private readonly newReading: (survey: Survey) => Instructions,
  ) {}

  /** What this history lacks, for these real paths. An outer folder comes before an inner one. */
  async notes(
    messages: readonly Message[],
    touched: Iterable<string>,
    rules: ScopedRule[],
    warn: (message: string) => void,
  ): Promise<string[]> {
    const warnOnce = (message: string): void => {
      if (!this.warned.has(message)) warn(message);
      this.warned.add(message);
    };
    const wanted = new Map<string, Note>();
    const folders = new Map<string, Found>();
    for (const path of [...touched].slice(-RECENT_FILES)) {
      const above: Found[] = [];
      for (const folder of this.foldersAbove(path)) {
        const found = folders.get(folder) ?? (await this.read(folder));
        folders.set(folder, found);
        above.push(found);
      }
      const matching = [...rules, ...above.flatMap(({ scoped }) => scoped)].filter((rule) => rule.matches(path));
      const ofRules = matching.flatMap(({ patterns, files }) =>
        noteOn(`files that match ${patterns.join(', ')}`, files),
      );
      for (const note of [...above.flatMap(({ notes }) => notes), ...ofRules]) wanted.set(note.title, note);
    }
    for (const { survey } of folders.values()) survey.warnings.forEach(warnOnce);
    if (wanted.size > MAX_NOTES) warnOnce(`Over ${MAX_NOTES} subfolders and rules apply, so only the latest are sent.`);
    return [...wanted.values()].slice(-MAX_NOTES).flatMap(({ title, text }) => {
      if (Buffer.byteLength(text) > MAX_NOTE_BYTES)
        warnOnce(`${title} They are trimmed to ${MAX_NOTE_BYTES >> 10} KiB.`);
      const [told, note] = [latestNote(messages, title), `${title} ${clip(text, MAX_NOTE_BYTES)}`];
      return told === `<note>${note}</note>` || told === `<note>${this.reach.mask(note)}</note>` ? [] : [note];
    });
  }

  private foldersAbove(path: string): string[] {
    const folder = relative(this.cwd, dirname(path));
    const names = folder.split(sep);
    if (!folder || names[0] === '..') return [];
    return names.map((_, depth) => join(...names.slice(0, depth + 1))).filter((each) => !FOREIGN.test(each));
  }

  private async read(folder: string): Promise<Found> {
    const known = this.found.get(folder);
    if (known && !known.survey.outdated) return known;
    const survey = new Survey();
    const roots = this.here.roots.map((root) => ({ ...root, folder: join(root.folder, folder) }));
    const place = { ...this.here, label: folder, roots };
    const instructions = this.newReading(survey);
    await instructions.add(place);
    const skills = (await findSkills(survey, [place]))
      .filter((skill) => !skill.hidden && !this.reach.deniesSkill(skill.folder))
      .map(({ name, description, path }) => `\n- ${name} (${relative(this.cwd, path)}): ${description}`);
    const notes = noteOn(`files under ${folder}/`, instructions.always);
    if (skills.length > 0)
      notes.push({ title: `Skills for files under ${folder}/.`, text: `To use one, read its file.${skills.join('')}` });
    const found = { survey, notes, scoped: instructions.scoped };
    this.found.set(folder, found);
    return found;
  }
}
