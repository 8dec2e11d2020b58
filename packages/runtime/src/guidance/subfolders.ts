// Instructions below the working folder reach the model when it first touches a file there.
import { dirname, join, relative, sep } from 'node:path';
import type { Message } from '@orca/provider';
import { clip } from '@orca/tools';
import { latestNote } from '../ledger/recorder.ts';
import { type GuidanceFolder, Survey } from './survey.ts';

/** These notes come back after each compaction, so together they must stay small. */
const MAX_NOTE_BYTES = 16 << 10;
const MAX_NOTES = 16;
const RECENT_FILES = 200;
/** What a dependency tells its own developers is not the user's instruction. */
const FOREIGN = /(?:^|\/)(?:node_modules|site-packages|vendor|\.git)(?:\/|$)/;

interface Found {
  survey: Survey;
  name: string;
  text?: string;
}

export class SubfolderGuidance {
  private readonly found = new Map<string, Found>();

  /** `here`: the working folder. */
  constructor(
    private readonly cwd: string,
    private readonly here: GuidanceFolder,
  ) {}

  /** What this history lacks, for these real paths. An outer folder comes before an inner one. */
  notes(messages: readonly Message[], touched: Iterable<string>): string[] {
    const folders = new Set([...touched].slice(-RECENT_FILES).flatMap((path) => this.foldersAbove(path)));
    const wanted = [...folders].flatMap((folder) => {
      const { name, text } = this.read(folder);
      const title = `The user's instructions for files under ${folder}/, from ${folder}/${name}.`;
      return text ? [{ title, note: `${title} There, they win over earlier ones.\n${text}` }] : [];
    });
    return wanted
      .slice(-MAX_NOTES)
      .flatMap(({ title, note }) => (latestNote(messages, title) === `<note>${note}</note>` ? [] : [note]));
  }

  private foldersAbove(path: string): string[] {
    const folder = relative(this.cwd, dirname(path));
    const names = folder.split(sep);
    if (!folder || names[0] === '..') return [];
    return names.map((_, depth) => join(...names.slice(0, depth + 1))).filter((each) => !FOREIGN.test(each));
  }

  private read(folder: string): Found {
    let entry = this.found.get(folder);
    if (!entry || entry.survey.outdated) {
      const survey = new Survey();
      const files = survey.instructions(this.here, folder);
      const text = files.map((file) => file.text).join('\n\n') || survey.warnings[0];
      entry = { survey, name: files[0]?.name ?? 'AGENTS.md', text: text && clip(text, MAX_NOTE_BYTES) };
      this.found.set(folder, entry);
    }
    return entry;
  }
}
