// Keeps secrets out of records. Every request is built from a journal, so this keeps them from the endpoint too.
import type { Environment } from '@orca/base';
import { KEY_MASK, MIN_DISTINCT_CHARS, PUBLIC_CHARS, unfinished } from '../secrets/occurrences.ts';
import type { Secrets } from '../secrets/secrets.ts';
import type { Settings } from './settings.ts';

type Write = (text: string) => void;

/** Fields that hold what the model wrote. Calls run from them, and are later matched against them. */
const MODEL_FIELDS = new Set('reply arguments updated_input exit checks cleared unclear always result'.split(' '));

/** Shorter keys are placeholders for local servers, and hiding `test` or `none` would corrupt ordinary text. */
function worthHiding(keys?: Secrets): string[] {
  // Longest first, in case one key holds another.
  return (keys?.apiKeys ?? []).filter((key) => key.length >= MIN_DISTINCT_CHARS).sort((a, b) => b.length - a.length);
}

/** The environment for commands and servers: no profile's key is in it, under any name. Other secrets stay. */
export function withoutKeys(env: Environment, { keys, profiles }: Settings): Environment {
  const names = ['DEEPSEEK_API_KEY', 'ORCA_API_KEY', ...Object.values(profiles).map(({ api_key_env }) => api_key_env)];
  const hidden = worthHiding(keys);
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => !names.includes(name) && !hidden.some((key) => value?.includes(key))),
  );
}

function mapStrings(item: unknown, map: (text: string, byModel: boolean) => string, byModel = false): unknown {
  if (typeof item === 'string') return map(item, byModel);
  if (typeof item !== 'object' || item === null) return item;
  if (Array.isArray(item)) return item.map((each) => mapStrings(each, map, byModel));
  return Object.fromEntries(
    Object.entries(item).map(([name, each]) => [name, mapStrings(each, map, byModel || MODEL_FIELDS.has(name))]),
  );
}

/** A copy with every secret masked, in strings at any depth. */
export function redact<Value>(value: Value, keys: Secrets | undefined): Value {
  return keys ? (mapStrings(value, (text, byModel) => keys.mask(text, byModel)) as Value) : value;
}

/** A copy without the API keys, for a program that needs its own secrets. */
export function redactKeys<Value>(value: Value, keys: Secrets | undefined): Value {
  const hidden = worthHiding(keys);
  return mapStrings(value, (text) => hidden.reduce((rest, key) => rest.replaceAll(key, KEY_MASK), text)) as Value;
}

/** For live text with no known end. The endpoint has no secret but the key, and a shell masks its own output. */
export function redactStream(keys: Secrets | undefined, emit: Write): Write {
  return worthHiding(keys).reduceRight((next, key) => hideInStream(key, next), emit);
}

/** What may be the key's start waits for the next piece. */
function hideInStream(key: string, emit: Write): Write {
  let start = '';
  return (piece) => {
    const emitted = Math.min(start.length, PUBLIC_CHARS);
    const [first = '', ...rest] = (start + piece).split(key);
    const text = [first.slice(emitted), ...rest].join(KEY_MASK);
    start = unfinished(rest.at(-1) ?? first, key);
    const safe = text.slice(0, text.length - start.slice(PUBLIC_CHARS).length);
    if (safe) emit(safe);
  };
}
