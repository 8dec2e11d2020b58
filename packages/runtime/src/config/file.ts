import { readFileSync, statSync } from 'node:fs';
import { decodeText } from '@orca/tools';
import { codeOf, messageOf, OrcaError } from '@orca/base';

/** Far more than any setting or schema needs, and far less than what overflows the stack of code that walks one. */
export const MAX_DEPTH = 100;

/** A text file that the user wrote, in whatever encoding and line endings it was saved. */
export function readUserFile(path: string, maxBytes: number): string | undefined {
  try {
    const info = statSync(path, { throwIfNoEntry: false });
    if (!info) return undefined;
    // Reading a pipe or a device might never end.
    if (!info.isFile()) throw new Error(info.isDirectory() ? 'it is a folder' : 'it is not an ordinary file');
    if (info.size > maxBytes) throw new Error(`it has ${info.size} bytes, and the limit is ${maxBytes}`);
    return decodeText(readFileSync(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw new OrcaError(`Cannot read ${path}: ${messageOf(error)}.`);
  }
}

export function checkDepth<Value>(path: string, value: Value): Value {
  const exceeds = (item: unknown, depth: number): boolean =>
    typeof item === 'object' &&
    item !== null &&
    (depth === 0 || Object.values(item).some((each) => exceeds(each, depth - 1)));
  if (exceeds(value, MAX_DEPTH)) throw new OrcaError(`Cannot read ${path}: it is over ${MAX_DEPTH} levels deep.`);
  return value;
}

export async function readToml(path: string): Promise<Record<string, unknown> | undefined> {
  const text = readUserFile(path, 1 << 20);
  if (text === undefined) return undefined;
  const { parse, TomlError } = await import('smol-toml');
  try {
    return checkDepth(path, parse(text));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's message goes on to quote the line, which may hold the key.
    throw new OrcaError(`${path}:${error.line}: ${error.message.split('\n')[0]}.`);
  }
}
