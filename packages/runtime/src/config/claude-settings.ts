// The restrictions in Claude Code's settings. They only narrow what a session may do, so they need no trust.
import { dirname, relative, resolve } from 'node:path';
import { isObject, listed, messageOf, OrcaError } from '@orca/base';
import { type Anchors, type Rule, translateRule } from './claude-rules.ts';
import { readUserFile } from './file.ts';
import { readJsonObject } from './json-file.ts';
import { isMisspelt } from './tool-names.ts';

const MAX_RULES = 2000;
const RESTRICTS = /"(deny\w*|ask|ignorePatterns|disabledMcpjsonServers|disableBypassPermissionsMode)"\s*:/i;
const NOT_APPLIED = ['sandbox.network.deniedDomains', 'sandbox.credentials.envVars'];

export interface ClaudeRestrictions {
  rules: Rule[];
  hidden: string[];
  /** Names in `.mcp.json`. */
  disabledServers: string[];
  /** The file that forbids it. */
  noFullAuto?: string;
  /** Whether the user's own file has PreToolUse hooks. */
  guardsCalls?: boolean;
  warnings: string[];
}

/** `userFile` is the one of `files` that holds for all projects. */
export function readClaudeSettings(files: string[], userFile: string, cwd: string): ClaudeRestrictions {
  const found: ClaudeRestrictions = { rules: [], hidden: [], disabledServers: [], warnings: [] };
  const read = files.map((file) => ({ file, settings: readSettings(file) }));
  const sandboxed = read.some(({ file, settings }) => field(file, settings, 'sandbox', 'enabled') === true);
  for (const { file, settings } of read) {
    const folder = file === userFile ? dirname(file) : relative(cwd, dirname(dirname(file))) || '.';
    const anchors = { rooted: folder, relative: file === userFile ? ['.'] : [...new Set(['.', folder])] };
    const list = (...path: string[]): string[] => strings(file, path, field(file, settings, ...path));
    const rules = (decision: Rule['decision'], written: string[]): Rule[] =>
      written.flatMap((text) => ruleOf(file, text, decision, anchors));
    const stray = Object.keys(settings).find((key) => /^(deny|ask)$/i.test(key));
    if (stray) throw notUnderstood(file, stray, 'it belongs inside "permissions"');

    const inSandbox = (...path: string[]): string[] => (sandboxed ? list('sandbox', ...path) : []);
    // The sandbox's paths are ordinary ones, and a rule's need a second slash to be absolute.
    const asRule = (path: string): string => (/^[/~]/.test(path) ? path.replace(/^\/+/, '//') : `/${path}`);
    const credentials = sandboxed ? [field(file, settings, 'sandbox', 'credentials', 'files') ?? []].flat() : [];
    const paths = credentials.map((entry) => field(file, entry, 'path'));
    const unreadable = [
      ...inSandbox('filesystem', 'denyRead'),
      ...strings(file, ['sandbox.credentials.files'], paths),
    ].map((path) => path.replace(/\/\*\*$/, ''));
    const [globs, unwritable] = [unreadable.filter((path) => /[*?[]/.test(path)), inSandbox('filesystem', 'denyWrite')];
    const own = [
      ...rules('deny', list('permissions', 'deny')),
      ...rules('ask', list('permissions', 'ask')),
      ...rules('deny', [
        ...[...list('ignorePatterns'), ...globs.map(asRule)].map((path) => `Read(${path})`),
        ...unwritable.map((path) => `Edit(${asRule(path)})`),
      ]),
    ];
    if (sandboxed && field(file, settings, 'sandbox', 'allowUnsandboxedCommands') === false) {
      const origin = `"allowUnsandboxedCommands": false in ${file}`;
      own.push({ tool: 'bash:unsandboxed', pattern: '*', decision: 'deny', origin });
    }
    const hidden = unreadable.filter((path) => !globs.includes(path));
    found.hidden.push(...hidden.map((path) => (/^[/~]/.test(path) ? path : resolve(cwd, folder, path))));
    found.disabledServers.push(...list('disabledMcpjsonServers'));
    if (field(file, settings, 'permissions', 'disableBypassPermissionsMode')) found.noFullAuto = file;
    if (file === userFile && isObject(settings.hooks))
      found.guardsCalls = [settings.hooks.PreToolUse ?? []].flat().length > 0;
    found.rules.push(...own);
    if (own.length + hidden.length > 0 && file !== userFile) {
      // Unlike `.orca`, this folder is the model's to write, so it could otherwise lift its own limits.
      const pattern = `${folder}/${relative(dirname(dirname(file)), file)}`;
      const origin = `that guards the restrictions in ${file}`;
      found.rules.push({ tool: 'edit_file', pattern, glob: true, decision: 'ask', origin });
    }
    if (globs.length + unwritable.length > 0) {
      const paths = listed([...globs, ...unwritable], 3);
      found.warnings.push(
        `${file}: Orca keeps to ${paths} as deny rules, which do not bind a script as a sandbox does.`,
      );
    }
    for (const path of sandboxed ? NOT_APPLIED : []) {
      if ([field(file, settings, ...path.split('.')) ?? []].flat().length > 0)
        found.warnings.push(`${file}: ${path} is not applied. Orca's sandbox has settings of its own.`);
    }
  }
  return found;
}

/** A broken file that restricts nothing is no reason to stop. */
function readSettings(file: string): Record<string, unknown> {
  try {
    return readJsonObject(file);
  } catch (error) {
    if (!RESTRICTS.test(readUserFile(file, 1 << 20) ?? '')) return {};
    throw new OrcaError(`${messageOf(error)} It holds restrictions, so Orca does not go on without it.`);
  }
}

function notUnderstood(file: string, what: string, why: string): OrcaError {
  return new OrcaError(
    `${file}: Orca cannot obey ${what.slice(0, 200).toWellFormed()}: ${why}. Correct it, or remove it.`,
  );
}

/** The value at a path of keys, in any letter case. A key that is nearly one of them is refused. */
function field(file: string, settings: unknown, ...path: string[]): unknown {
  return path.reduce((table, name, depth) => {
    if (table === undefined || table === null) return undefined;
    if (!isObject(table)) throw notUnderstood(file, path.slice(0, depth).join('.'), 'it must be an object');
    const keys = Object.keys(table);
    const near = keys.find((key) => isMisspelt(key, name));
    if (near) throw notUnderstood(file, near, `the key is spelt ${name}`);
    const [key, twin] = keys.filter((each) => each.toLowerCase() === name.toLowerCase());
    if (twin) throw notUnderstood(file, twin, `there is also ${key}`);
    return key === undefined ? undefined : table[key];
  }, settings);
}

function strings(file: string, path: string[], value: unknown): string[] {
  const list: unknown[] = [value ?? []].flat();
  if (list.length > MAX_RULES) throw notUnderstood(file, path.join('.'), `it may have ${MAX_RULES} entries`);
  if (!list.every((entry) => typeof entry === 'string'))
    throw notUnderstood(file, path.join('.'), 'it must be a list of strings');
  // JSON has no comments, so people write them as entries.
  return list.filter((entry) => !/^\s*($|#|\/\/\s)/.test(entry));
}

function ruleOf(file: string, written: string, decision: Rule['decision'], anchors: Anchors): Rule[] {
  try {
    return translateRule(written, anchors).map((match) => ({ ...match, decision, origin: `${written} in ${file}` }));
  } catch (error) {
    throw notUnderstood(file, `the ${decision} rule ${written}`, messageOf(error));
  }
}
