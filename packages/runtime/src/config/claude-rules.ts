// Claude Code's permission rules, such as `Read(./.env)`, as Orca's.
import type { PermissionRule } from './settings.ts';
import { builtinName, misspeltTool } from './tool-names.ts';

/** A permission rule, with what only Claude Code's syntax can say. */
export interface Rule extends PermissionRule {
  /** The pattern is a path in which `*` stops at a slash, and `?` and `[a-z]` are wildcards too. */
  glob?: boolean;
  /** The pattern is about this argument of the call, by Claude Code's name for it. */
  parameter?: string;
  /** The rule as written, and its file. */
  origin?: string;
  /** The sandbox makes the path read-only, so that the rule binds scripts too. */
  sealed?: boolean;
}

/** Where a settings file's paths start: each is `~/…`, an absolute path, or `.` or `../..` from the workspace. */
export interface Anchors {
  /** For `/path`. */
  rooted: string;
  /** For `path` and `./path`. */
  relative: string[];
}

type Match = Omit<Rule, 'decision'>;

const MAX_RULE_CHARS = 4096;
/** A glob becomes a regular expression, whose time can grow with each wildcard. */
const MAX_STARS_IN_NAME = 4;
const MAX_STARS = 8;
const PATH_TOOLS = new Map([
  ['read_file', 'read_file'],
  ['grep', 'read_file'],
  ['glob', 'read_file'],
  ['write_file', 'edit_file'],
  ['edit_file', 'edit_file'],
]);
/** `Bash(timeout:*)` is about the program of that name, so these are told by their values too. */
const BASH_PARAMETER = /^(?:(?:run_in_background|description|dangerouslyDisableSandbox)\s*:|timeout\s*:\s*\d)/;
/** Claude Code refuses these too: `Bash(command:rm *)` would miss `true && rm x`. */
const MAIN_ARGUMENT = /^(?:command\s*:(?!\*$)|(?:file_path|notebook_path|path|url)\s*:)/;
const SHIPPED_AGENTS = new Map([
  ['explore', 'explorer'],
  ['plan', 'planner'],
]);

/** What the rule matches: nothing, if it is about a tool that Orca lacks. Throws if it cannot be understood. */
export function translateRule(written: string, anchors: Anchors): Match[] {
  if (written.length > MAX_RULE_CHARS) throw new Error(`it has over ${MAX_RULE_CHARS} characters`);
  const text = written.replaceAll('\u00a0', ' ').trim();
  const [, name, inside = ''] = /^([^\s()]+)\s*(?:\((.*)\))?$/s.exec(text) ?? [];
  if (name === undefined) throw new Error('a rule is a tool, with any pattern in brackets, as in Read(./.env)');
  const specifier = inside.trim().replace(/\\([()])/g, '$1');
  const tools = toolsNamed(name);
  if (specifier === '' || specifier === '*') return tools.map((tool) => ({ tool, pattern: '*' }));
  return tools.flatMap((tool) => translateSpecifier(tool, specifier, anchors));
}

function toolsNamed(name: string): string[] {
  if (/^mcp__/i.test(name)) return [mcpTool(name)];
  if (name.includes('*')) return [name];
  if (/^notebook/i.test(name)) return [];
  const meant = misspeltTool(name);
  if (meant) throw new Error(`there is no tool ${name}, and the nearest is ${meant}`);
  if (!/^[\w-]+$/.test(name)) throw new Error(`${name} is not the name of a tool`);
  return builtinName(name) ? [builtinName(name) as string] : [];
}

/** As the MCP client names tools: odd characters become `_`, and a long name is cut before its hash. */
function mcpTool(name: string): string {
  const [, server = '', ...rest] = name.replace(/[^\w*-]/gu, '_').split('__');
  if (rest.length === 0 && server.includes('*')) return `mcp__${server}*`;
  const full = `mcp__${server.slice(0, 40)}__${rest.join('__') || '*'}`;
  return full.length > 64 ? `${full.slice(0, 55)}*` : full;
}

function translateSpecifier(tool: string, specifier: string, anchors: Anchors): Match[] {
  const pathTool = PATH_TOOLS.get(tool);
  if ((pathTool || tool === 'bash' || tool === 'fetch_page') && MAIN_ARGUMENT.test(specifier))
    throw new Error('write the pattern alone, as in Bash(rm *), Read(./.env) or WebFetch(domain:example.com)');
  if (pathTool) return globsOf(specifier, anchors).map((pattern) => ({ tool: pathTool, pattern, glob: true }));
  if (tool === 'bash' && !BASH_PARAMETER.test(specifier)) return [{ tool, pattern: specifier.replace(/ ?:\*$/, ' *') }];
  if (tool === 'use_skill')
    return [{ tool, parameter: 'skill', pattern: specifier.replace(/^skill:|^\/|[: ].*/g, '') }];

  const [, parameter, value = ''] = /^([\w-]+)\s*:\s*(?!\/\/)(.*)$/s.exec(specifier) ?? [];
  if (parameter === 'dangerouslyDisableSandbox')
    return value === 'false' ? [] : [{ tool: 'bash:unsandboxed', pattern: '*' }];
  if (parameter === 'domain') return [{ tool, parameter, pattern: hostOf(value) }];
  if (parameter) return [{ tool, parameter, pattern: value }];
  if (tool === 'delegate_task') {
    const names = [specifier, SHIPPED_AGENTS.get(specifier.toLowerCase()) ?? []].flat();
    return names.map((pattern) => ({ tool, parameter: 'subagent_type', pattern }));
  }
  if (tool === 'fetch_page') throw new Error('name a domain, as in WebFetch(domain:example.com)');
  throw new Error('for this tool, a pattern must name an argument, as in Tool(name:value)');
}

function hostOf(domain: string): string {
  const host = /^([^/:\s]+|\[[\da-f:.]+\])$/i.test(domain) && URL.parse(`http://${domain}`)?.hostname;
  if (!host) throw new Error('a domain has no scheme, port or path');
  return host.replaceAll('%2A', '*').replace(/\.$/, '');
}

/** Claude Code's paths are gitignore's, except that `//` is the root of the disk and `/` that of the project. */
function globsOf(path: string, { rooted, relative }: Anchors): string[] {
  const stars = path.split('/').map((name) => name.match(/\*+/g)?.length ?? 0);
  if (Math.max(...stars) > MAX_STARS_IN_NAME || stars.reduce((sum, count) => sum + count) > MAX_STARS)
    throw new Error(`a path may have ${MAX_STARS} stars, and ${MAX_STARS_IN_NAME} in one name`);
  // An exception to a restriction is a grant, and Orca takes none from these files.
  if (path.startsWith('!')) return [];
  if (path.startsWith('//')) return [path.slice(1)];
  if (/^~(\/|$)/.test(path)) return [path];
  if (path.startsWith('/')) return [rooted + path];
  const plain = path.replace(/^(\.\/)+/, '');
  const anyDepth = /^(?!\.\.?(\/|$))[^/]+(\/|\/\*\*)?$/.test(plain);
  return relative.map((folder) => `${folder}/${anyDepth ? '**/' : ''}${plain}`);
}
