// Which changes to a project's config widen what a session may reach or spend, and so need trust again.
import { isDeepStrictEqual } from 'node:util';
import { type Layer, ONCE } from './check.ts';
import { type Settings, settingsSchema } from './settings.ts';

/** Settings by their dotted keys, as the schema reads them. */
export type FlatSettings = Record<string, unknown>;

const TABLES = ['budget', 'permissions', 'sandbox', 'worktree'];
/**
 * These give no access, so they follow the file. A verifier runs the model's code, in the model's sandbox.
 * Any setting that is named nowhere in this file needs trust for each new value.
 */
const FREE = new Set([
  'model',
  'fallback_model',
  'reasoning_effort',
  'max_tokens',
  'context_window',
  'strict_tools',
  'first_token_timeout_seconds',
  'idle_timeout_seconds',
  'max_retries',
  'verifier',
  'verifier_reports',
  'verifier_timeout_seconds',
  'ratchet',
  'toolset',
  'team',
  'checks',
  'max_parallel_verifiers',
  'max_parallel_sessions',
  'worktree.view',
]);
/** From the narrowest value to the widest. */
const RANKED: Record<string, unknown[]> = {
  mode: ['plan', 'suggest', 'auto-edit', 'full-auto'],
  web_tools: ['off', 'auto', 'on'],
  memory: [false, true],
};
/** Lists whose entries count one by one, each with the test for an entry that restricts. Any other entry grants. */
const LISTS: Record<string, (entry: never) => boolean> = {
  'permissions.rules': ({ decision }: Settings['permissions']['rules'][number]) => decision !== 'allow',
  mcp_servers: ({ tools }: Settings['mcp_servers'][number]) => tools?.length === 0,
  protected: () => true,
  'sandbox.hidden': () => true,
  'sandbox.writable': () => false,
  'sandbox.network': () => false,
  'worktree.copy': () => false,
};

/** A change that waits for trust. With `removed`, `value` is a restriction that the file no longer has. */
export interface Widening {
  key: string;
  value: unknown;
  removed?: boolean;
}

/** What a checked layer sets, without the defaults. */
export function flatten(layer: Layer, parsed: Layer = settingsSchema.parse(layer, ONCE)): FlatSettings {
  return Object.fromEntries(
    Object.keys(layer).flatMap((key) =>
      TABLES.includes(key)
        ? Object.keys(layer[key] as Layer).map((inner) => [`${key}.${inner}`, (parsed[key] as Layer)[inner]])
        : [[key, parsed[key]]],
    ),
  );
}

export function unflatten(flat: FlatSettings): Layer {
  const layer: Layer = {};
  for (const [dotted, value] of Object.entries(flat)) {
    const [key = '', inner] = dotted.split('.');
    if (value !== undefined) layer[key] = inner ? { ...(layer[key] as Layer), [inner]: value } : value;
  }
  return layer;
}

/** The part that trust must remember. */
export function bearingOnAccess(flat: FlatSettings): FlatSettings {
  return Object.fromEntries(Object.entries(flat).filter(([key]) => !FREE.has(key)));
}

/** The rules and paths that only restrict, which hold with no trust at all. */
export function restrictionsIn(flat: FlatSettings): FlatSettings {
  const keys = ['permissions.rules', 'protected', 'sandbox.hidden'].filter((key) => key in flat);
  return Object.fromEntries(keys.map((key) => [key, (flat[key] as never[]).filter((entry) => LISTS[key]?.(entry))]));
}

/** The project's settings with each widening since `trusted` undone. `user` holds where the project sets nothing. */
export function holdBack(
  current: FlatSettings,
  trusted: FlatSettings,
  user: Settings,
): { settings: FlatSettings; widenings: Widening[] } {
  const [settings, below] = [{ ...current }, flatten(user, user)];
  const widenings: Widening[] = [];
  for (const key of new Set([...Object.keys(current), ...Object.keys(trusted)])) {
    const [now, before] = [current[key], trusted[key]];
    const restricts = LISTS[key] as ((entry: unknown) => boolean) | undefined;
    if (restricts) {
      const [entries, known] = [now ?? [], before ?? []] as [unknown[], unknown[]];
      const granted = missingFrom(known, entries).filter((entry) => !restricts(entry));
      const lifted = missingFrom(entries, known).filter(restricts);
      if (granted.length + lifted.length === 0) continue;
      // An empty list would still replace a default, such as that of `worktree.copy`.
      const kept = [...missingFrom(granted, entries), ...lifted];
      settings[key] = kept.length > 0 ? kept : undefined;
      for (const value of granted) widenings.push({ key, value });
      for (const value of lifted) widenings.push({ key, value, removed: true });
    } else if (widens(key, now, before, below[key])) {
      settings[key] = before;
      widenings.push(now === undefined ? { key, value: before, removed: true } : { key, value: now });
    }
  }
  return { settings, widenings };
}

function missingFrom(list: unknown[], entries: unknown[]): unknown[] {
  const present = new Set(list.map((entry) => JSON.stringify(entry)));
  return entries.filter((entry) => !present.has(JSON.stringify(entry)));
}

function widens(key: string, now: unknown, before: unknown, below: unknown): boolean {
  if (FREE.has(key)) return false;
  const rank = (value: unknown): number => RANKED[key]?.indexOf(value) ?? Number(value ?? Infinity);
  if (key in RANKED || key.startsWith('budget.')) return rank(now ?? below) > rank(before ?? below);
  return now !== undefined && !isDeepStrictEqual(now, before);
}
