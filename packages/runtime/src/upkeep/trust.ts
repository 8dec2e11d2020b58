// `orca trust`: trusts a project's config, and its hooks and servers as they are at this moment.
import { join, relative } from 'node:path';
import { type Environment, shellQuote } from '@orca/base';
import { ONCE, checkLayer } from '../config/check.ts';
import { readToml } from '../config/file.ts';
import { readMcpJson } from '../config/mcp-json.ts';
import { projectFileOf, readProjectConfig, setTrust, trustedConfig } from '../config/project-config.ts';
import { type Settings, settingsSchema } from '../config/settings.ts';
import { readTrust } from '../config/trust.ts';
import { holdBack, type Widening } from '../config/widening.ts';
import { Guidance } from '../guidance/guidance.ts';
import { importDigest, reachOf } from '../guidance/reach.ts';
import { borrowedHooks, describeHook, hookDigest, projectHooks } from '../hooks/definitions.ts';

interface Trusted {
  /** The file that defines it, from the project's root. */
  file: string;
  /** All that decides what runs. */
  description: string;
  isNew: boolean;
}

interface TrustReport {
  trusted: Trusted[];
  /** What the config allows beyond what was trusted before, one change a line. */
  widened: string[];
  warnings: string[];
  unsupported: string[];
}

/** The files outside the project that its instructions would import, if each were trusted. */
async function outsideImports(cwd: string, env: Environment): Promise<string[]> {
  const reach = { ...(await reachOf(undefined, cwd, env)), trusts: async () => true };
  return [...(await new Guidance(cwd, env, reach).current()).instructions.outside];
}

/** `cwd`: a folder of the project, whose instructions count too. */
export async function trustProject(home: string, root: string, env: Environment, cwd = root): Promise<TrustReport> {
  const [{ hooks, unusable, warnings, unsupported }, mcp] = [projectHooks(home, root), readMcpJson(root)];
  const entries = [
    ...hooks.map((hook) => {
      const scripts = hook.scripts.length > 0 ? `\nwith ${hook.scripts.map(({ path }) => path).join(', ')}` : '';
      return { file: relative(root, hook.file), description: describeHook(hook) + scripts, digest: hookDigest(hook) };
    }),
    ...mcp.servers.map(({ server, digest }) => ({ file: '.mcp.json', description: describeServer(server), digest })),
  ];
  const before = await readTrust(home, root);
  const userFile = join(home, 'config.toml');
  const user = settingsSchema.parse(checkLayer(userFile, (await readToml(userFile)) ?? {}, []), ONCE);
  const config = projectFileOf(root) === userFile ? {} : await readProjectConfig(root, warnings);
  const { widenings } = holdBack(config, before ? await trustedConfig(home, root, before) : {}, user);
  const borrowed = borrowedHooks(root, env);
  const givenUp = [...unusable, ...borrowed.unusable].map(hookDigest);
  const imports = await outsideImports(cwd, env);
  await setTrust(home, root, true, [...entries.map(({ digest }) => digest), ...givenUp, ...imports.map(importDigest)]);
  return {
    trusted: entries.map(({ digest, ...entry }) => ({ ...entry, isNew: !before?.digests.includes(digest) })),
    widened: [
      ...widenings.map(describeWidening),
      ...imports.map((path) => `sending ${path} to the model, as an @import`),
    ],
    warnings: [...warnings, ...borrowed.warnings, ...mcp.warnings],
    unsupported,
  };
}

function describeServer(server: Settings['mcp_servers'][number]): string {
  const { name, command, args, cwd, env, url, headers, headers_command: helper, oauth } = server;
  const word = (text: string): string => (/^[\w@%+=:,./${}-]+$/.test(text) ? text : shellQuote(text));
  const target = url ?? [command ?? '', ...args].map(word).join(' ');
  const values = Object.entries({ ...env, ...headers }).map(([key, value]) => `\n${key}=${shownValue(key, value)}`);
  const more = Object.entries({
    'headers from': helper,
    in: cwd,
    'login at': oauth?.metadata_url,
    'scopes:': oauth?.scopes,
  });
  const lines = more.flatMap(([label, value]) => (value ? `\n${label} ${value}` : []));
  return `${name}: ${target}${values.join('')}${lines.join('')}`;
}

function describeWidening({ key, value, removed }: Widening): string {
  const shown =
    key === 'mcp_servers' ? describeServer(value as Settings['mcp_servers'][number]) : JSON.stringify(value);
  return `${removed ? 'no longer ' : ''}${key}: ${shown}`;
}

/** The user must see which of their variables a server is given, but a token written out stays off the screen. */
function shownValue(name: string, value: string): string {
  return /key|token|secret|password|authorization/i.test(name) && !value.includes('$') ? '[hidden]' : value;
}
