// The user's git configuration, and the part of it that a session's repository starts with.
import { shellQuote } from '@orca/base';
import { settingsIn } from '../git/environment.ts';
import { toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import type { Repository } from './repository.ts';

export interface Setting {
  key: string;
  value: string;
  /** Set for this repository alone, so a session does not inherit it from the home folder. */
  local: boolean;
}

/** What decides how files are stored and commits are written. Credentials and layout are not among it. */
const CARRIED =
  /^((filter|diff|merge|commit|i18n|alias|submodule)\.|lfs\.(url|fetch\w+)$|remote\..*\.(url|fetch|promisor|partialclonefilter)$|core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|whitespace|commentchar|excludesfile|attributesfile|hookspath)$)/;
/** Carried from any file, since an `includeIf` for the user's folder does not match the session's. */
const IDENTITY = /^(user|author|committer)\.(name|email)$/;
const OWN = {
  'core.bare': 'false',
  // Orca reads a copy of the index, which must be whole.
  'core.splitIndex': 'false',
  'core.sparseCheckout': 'false',
  // Signing keys are out of a session's reach. The merge signs.
  'commit.gpgSign': 'false',
  'tag.gpgSign': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
};

export async function readConfig({ git, env }: Repository): Promise<Setting[]> {
  const entries = fields(toText(await git(['config', '--list', '-z', '--show-scope'])));
  const settings: Setting[] = [];
  for (let at = 0; at < entries.length; at += 2) {
    const [, key = '', value = 'true'] = /^([^\n]*)(?:\n([^]*))?$/.exec(entries[at + 1] ?? '') ?? [];
    if (entries[at] !== 'command') settings.push({ key, value, local: /^(local|worktree)$/.test(entries[at] ?? '') });
  }
  // Git lists the environment's settings together with Orca's own, which are not the user's.
  for (const [key, value] of settingsIn(env))
    settings.push({ key: key.replace(/^[^.]*|[^.]*$/g, (part) => part.toLowerCase()), value, local: false });
  return settings;
}

/** The text of a session's `.git/config`. `commit` shows which hash the repository uses. */
export function sessionConfig(settings: Setting[], commit: string): string {
  const format =
    commit.length === 64
      ? { 'core.repositoryFormatVersion': '1', 'extensions.objectFormat': 'sha256' }
      : { 'core.repositoryFormatVersion': '0' };
  const carried = settings
    .filter(({ key, local }) => IDENTITY.test(key) || (local && CARRIED.test(key)))
    .map(({ key, value }) => [key, key.endsWith('.url') ? value.replace(/^(https?:\/\/)[^/]*@/i, '$1') : value]);
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const fallback = { 'user.name': 'Orca', 'user.email': 'orca@localhost' };
  return [...Object.entries(fallback), ...carried, ...Object.entries({ ...format, ...OWN })]
    .map(([key = '', value = '']) => {
      const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
      return `[${section}${subsection === undefined ? '' : ` ${quoted(subsection)}`}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join('');
}

/** Filters must run, or an encrypted file would be committed in the clear. They run from the user's checkout. */
export function filtersFrom(folder: string, settings: Setting[]): Record<string, string> {
  const leave = `unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_ALTERNATE_OBJECT_DIRECTORIES; cd ${shellQuote(folder)} || exit; `;
  const filters: Record<string, string> = {};
  for (const { key, value: command } of settings) {
    if (!/^filter\..*\.(clean|smudge|process)$/.test(key)) continue;
    // Git LFS looks at the file itself, and runs nothing from the folder.
    const moves = command && !/^git[- ]lfs /.test(command);
    filters[key] = moves ? (key.endsWith('.process') ? leave : leave.replaceAll('%', '%%')) + command : command;
  }
  return filters;
}
