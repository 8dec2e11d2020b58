import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { OrcaError } from '@orca/base';
import { type Settings, settingsSchema } from './settings.ts';
import { misspeltTool } from './tool-names.ts';

/** Compiling a parser takes longer than the few parses that a process makes. */
export const ONCE = { jitless: true };

const SWITCHED_OFF = new Map([
  ['disabled', true],
  ['enabled', false],
]);

/** To ignore a slip in one of these would drop a restriction. */
const RESTRICTING =
  /^(mode$|protected$|web_tools$|(budget|permissions|sandbox)($|\.)|mcp_servers\.(tools|oauth\.scopes)$)/;
const CAP = /^max_|budget|cost|^limits?$/;
const REMARK = /^(name|description|comment|reason|note)$/;

export type Layer = Record<string, unknown>;

/** Refuses a wrong value. An unknown key is taken out with a warning, unless it may be a restriction. */
export function checkLayer(source: string, layer: Layer, warnings: string[]): Layer {
  const { data, error } = settingsSchema.safeParse(layer, ONCE);
  if (data) checkRules(source, data);
  if (!error) return layer;
  let renamed = false;
  for (const issue of error.issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    const table = issue.path.reduce((parent, key) => parent[key as string] as Layer, layer);
    for (const key of issue.keys) {
      const known = key.toLowerCase().replaceAll('-', '_');
      if (known !== key && !(known in table) && nearestKey(known)?.split('.').at(-1) === known) {
        table[known] = table[key];
        delete table[key];
        renamed = true;
        continue;
      }
      const name = toDotPath([...issue.path, key]);
      // Ignoring this one would start a program that the user means to be off.
      if (issue.path[0] === 'mcp_servers' && table[key] === SWITCHED_OFF.get(known)) {
        throw new OrcaError(`${source}: ${name} is not a setting. To turn a server off, set tools = [].`);
      }
      const nearest = nearestKey(key, issue.path.filter((part) => typeof part === 'string').join('.'));
      const hint = nearest ? ` The nearest known one is ${nearest}.` : '';
      const restricts =
        [nearest ?? '', name].some((each) => RESTRICTING.test(each)) ||
        (issue.path.length === 0 && CAP.test(known) && distance(known.slice(0, 100), nearest ?? '') > 2) ||
        (issue.path[0] === 'mcp_servers' && /^(dis|en|allow|exclude|include|den).*tools$/.test(known));
      if (restricts && !REMARK.test(known)) {
        throw new OrcaError(`${source}: unknown key ${name} may be a restriction, so Orca does not ignore it.${hint}`);
      }
      warnings.push(`${source}: unknown key ${name} is ignored.${hint}`);
      delete table[key];
    }
  }
  // A table under its new name has not been looked into yet.
  if (renamed) return checkLayer(source, layer, warnings);
  const wrong = settingsSchema.safeParse(layer).error?.issues[0];
  if (!wrong) return checkLayer(source, layer, warnings);
  const name = toDotPath(wrong.path);
  const holdsTables = settingKeys().some((key) => key.name.startsWith(`${name}.`));
  const form =
    holdsTables && wrong.message.endsWith('expected array, received object')
      ? ` Start each entry with [[${name}]].`
      : '';
  throw new OrcaError(`${source}: ${name}: ${wrong.message}.${form}`);
}

/** A deny or ask rule with a slip in its tool would match nothing. */
function checkRules(source: string, { permissions }: Settings): void {
  for (const { tool, decision } of permissions.rules) {
    if (decision === 'allow' || (tool.includes('*') && !/[(|,]/.test(tool))) continue;
    const meant = /^bash:(?!network$|unsandboxed$)/i.test(tool) ? 'bash:network' : misspeltTool(tool);
    const advice = /[(|,\s]/.test(tool) ? 'Name one tool, and put the rest in pattern.' : meant && `Is it ${meant}?`;
    if (advice) throw new OrcaError(`${source}: a ${decision} rule is for "${tool}", which is no tool. ${advice}`);
  }
}

interface SettingKey {
  name: string;
  default?: unknown;
  description?: string;
}

/** Every key and table of the config file, dotted. */
export function settingKeys(): SettingKey[] {
  const walk = (node: z.core.JSONSchema.JSONSchema, prefix: string): SettingKey[] =>
    Object.entries(((node.items ?? node) as typeof node).properties ?? {}).flatMap(([key, value]) => {
      const child = value as typeof node;
      const name = prefix + key;
      return [{ name, default: child.default, description: child.description }, ...walk(child, `${name}.`)];
    });
  return walk(z.toJSONSchema(settingsSchema, { io: 'input' }), '');
}

let knownKeys: string[] | undefined;

/** In the same table, unless another has this very key. Undefined when none is near enough to have been meant. */
function nearestKey(key: string, table = ''): string | undefined {
  knownKeys ??= settingKeys().map(({ name }) => name);
  const gap = (name: string): number => distance(key.slice(0, 100), name.split('.').at(-1) ?? name);
  const near = knownKeys.filter((name) => gap(name) === 0 || name.startsWith(table && `${table}.`));
  const nearest = (near.length ? near : knownKeys).reduce((best, name) => (gap(name) < gap(best) ? name : best));
  return gap(nearest) <= Math.min(Math.max(2, key.length / 3), key.length / 2) ? nearest : undefined;
}
