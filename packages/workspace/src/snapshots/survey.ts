import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing, OrcaError } from '@orca/base';
import { writePrivate } from '@orca/base/files';
import { GitOverrun } from '../git/git.ts';
import { isWithin, joinNames } from '../git/names.ts';
import { fields, parseDiffRows } from '../git/output.ts';
import { localIgnoreRules } from './repository.ts';
import type { Store } from './store.ts';

const MAX_FILES = 200_000;
const MAX_LISTING_MS = 20_000;

export class TooLarge extends OrcaError {}

/** How the workspace differs from the store's index. */
export interface Survey {
  indexed: Set<string>;
  /** New, or with other stat data than the index has. */
  touched: Set<string>;
  gone: string[];
  ignored: string[];
  /** Nested repositories that git has not looked into. */
  nested: string[];
}

export async function writeIgnoreRules(store: Store): Promise<void> {
  const excluded = [...store.excluded].map((name) => `/${name.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`);
  const rules = [localIgnoreRules(store.root), 'node_modules', '__pycache__', ...excluded, ''].join('\n');
  const path = join(store.folder, 'info/exclude');
  if ((await readFile(path, 'latin1').catch(ifMissing)) !== rules)
    await writePrivate(path, Buffer.from(rules, 'latin1'));
}

export async function survey(store: Store): Promise<Survey> {
  const limit = { timeoutMs: MAX_LISTING_MS };
  // Status overlooks a file whose content is the same, and so a change of permissions. diff-files does not.
  const [status, stale] = await Promise.all([
    store.git(['status', '--porcelain', '-z', '-uall', '--ignored=matching', '--no-renames', '--', store.cwd], limit),
    store.git(['diff-files', '-z', '--name-status'], limit),
  ]).catch((error: unknown) => {
    if (!(error instanceof GitOverrun)) throw error;
    throw new TooLarge(`${store.cwd} holds too many files to list: ${error.message}`);
  });
  const found: Survey = { indexed: new Set(), touched: new Set(), gone: [], ignored: [], nested: [] };
  for (const line of fields(status.stdout)) {
    const name = line.slice(3).replace(/\/$/, '');
    if (line[0] === 'A') found.indexed.add(name);
    else if (isWithin(store.excluded, name)) continue;
    else if (line[0] === '!') found.ignored.push(name);
    else if (line.endsWith('/')) found.nested.push(name);
    else found.touched.add(name);
    if (found.indexed.size + found.touched.size > MAX_FILES)
      throw new TooLarge(`${store.cwd} holds more than ${MAX_FILES.toLocaleString('en')} files that are not ignored.`);
  }
  for (const [name, change] of parseDiffRows(stale.stdout)) {
    if (change === 'D') found.gone.push(name);
    else found.touched.add(name);
  }
  // Unless these are noted, their files would look new once they can be read.
  for (const [, name = ''] of status.stderr.toString('latin1').matchAll(/could not open directory '([^]*?)\/': /g))
    found.ignored.push(name);
  return found;
}

/** Git treats a nested repository as a plain folder once the index has an entry in it. The next survey finds it gone. */
export async function openNested(store: Store, folders: string[]): Promise<void> {
  const entries = folders.map((name) => `100644 ${'1'.repeat(40)}\t${name}/.orca-placeholder`);
  await store.git(['update-index', '-z', '--replace', '--index-info'], { input: joinNames(entries) });
}
