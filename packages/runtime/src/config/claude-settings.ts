// The restrictions in Claude Code's settings. They only narrow what a session may do, so they need no trust.
import { dirname, relative, resolve } from 'node:path';
import { isObject, messageOf, OrcaError } from '@orca/base';
import { type Anchors, type Rule, translateRule } from './claude-rules.ts';
import { readUserFile } from './file.ts';
import { readJsonObject } from './json-file.ts';
import { isMisspelt } from './tool-names.ts';

const MAX_RULES = 2000;
const RESTRICTS =
  /"(deny\w*|deniedDomains|envVars|ask|ignorePatterns|disabledMcpjsonServers|disableBypassPermissionsMode)"\s*:/i;
/** The restrictions that are neither rules nor paths, in compact JSON. */
const IN_FORCE =
  /"(envVars|disabledMcpjsonServers|P(re|ost)ToolUse|UserPromptSubmit)":\[[^\]]|"disableBypassPermissionsMode"/i;

export interface ClaudeRestrictions {
  rules: Rule[];
  hidden: string[];
  /** Names in `.mcp.json`. */
  disabledServers: string[];
  /** The file that forbids it. */
  noFullAuto?: string;
  /** Variables that sandboxed commands do not get. */
  hiddenVariables: string[];
}

/** Of `files`, `userFile` and those in `managed` hold for all projects. */
export function readClaudeSettings(
  files: string[],
  userFile: string,
  cwd: string,
  managed: string[] = [],
): ClaudeRestrictions {
  const found: ClaudeRestrictions = { rules: [], hidden: [], disabledServers: [], hiddenVariables: [] };
  const read = files.map((file) => ({ file, settings: readSettings(file) }));
  const sandboxed = read.some(({ file, settings }) => field(file, settings, 'sandbox', 'enabled') === true);
  for (const { file, settings } of read) {
    const inProject = file !== userFile && !managed.includes(file);
    const folder = file === userFile ? dirname(file) : (inProject && relative(cwd, dirname(dirname(file)))) || '.';
    const anchors = { rooted: folder, relative: inProject ? [...new Set(['.', folder])] : ['.'] };
    const list = (...path: string[]): string[] => strings(file, path, field(file, settings, ...path));
    const rules = (decision: Rule['decision'], written: string[]): Rule[] =>
      written.flatMap((text) => ruleOf(file, text, decision, anchors));
    const stray = Object.keys(settings).find((key) => /^(deny|ask)$/i.test(key));
    if (stray) throw notUnderstood(file, stray, 'it belongs inside "permissions"');

    const inSandbox = (...path: string[]): string[] => (sandboxed ? list('sandbox', ...path) : []);
    // The sandbox's paths are ordinary ones, and a rule's need a second slash to be absolute.
    const asRule = (path: string): string => (/^[/~]/.test(path) ? path.replace(/^\/+/, '//') : `/${path}`);
    const credentials = (kind: string, key: string): string[] => {
      const entries = sandboxed ? [field(file, settings, 'sandbox', 'credentials', kind) ?? []].flat() : [];
      const values = entries.map((entry) => (typeof entry === 'string' ? entry : field(file, entry, key)));
      return strings(file, [`sandbox.credentials.${kind}`], values);
    };
    const unreadable = [...inSandbox('filesystem', 'denyRead'), ...credentials('files', 'path')].map((path) =>
      path.replace(/\/\*\*$/, ''),
    );
    const [globs, unwritable] = [unreadable.filter((path) => /[*?[]/.test(path)), inSandbox('filesystem', 'denyWrite')];
    const own = [
      ...rules('deny', list('permissions', 'deny')),
      ...rules('ask', list('permissions', 'ask')),
      ...rules('deny', [
        ...[...list('ignorePatterns'), ...globs.map(asRule)].map((path) => `Read(${path})`),
        // A rule has no port, so the host is denied on all of them.
        ...inSandbox('network', 'deniedDomains').map((host) => `WebFetch(domain:${host.replace(/:\d+$/, '')})`),
      ]),
      ...rules(
        'deny',
        unwritable.map((path) => `Edit(${asRule(path)})`),
      ).map((rule) => ({ ...rule, sealed: true })),
    ];
    if (sandboxed && field(file, settings, 'sandbox', 'allowUnsandboxedCommands') === false) {
      const origin = `"allowUnsandboxedCommands": false in ${file}`;
      own.push({ tool: 'bash:unsandboxed', pattern: '*', decision: 'deny', origin });
    }
    const hidden = unreadable.filter((path) => !globs.includes(path));
    found.hidden.push(...hidden.map((path) => (/^[/~]/.test(path) ? path : resolve(cwd, folder, path))));
    found.disabledServers.push(...list('disabledMcpjsonServers'));
    if (field(file, settings, 'permissions', 'disableBypassPermissionsMode')) found.noFullAuto = file;
    found.hiddenVariables.push(...credentials('envVars', 'name'));
    found.rules.push(...own);
    if (inProject && (own.length + hidden.length > 0 || IN_FORCE.test(JSON.stringify(settings)))) {
      // Unlike `.orca`, this folder is the model's to write, so it could otherwise lift its own limits.
      const pattern = `${folder}/${relative(dirname(dirname(file)), file)}`;
      const origin = `that guards the restrictions in ${file}`;
      found.rules.push({ tool: 'edit_file', pattern, glob: true, decision: 'ask', origin, sealed: true });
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
