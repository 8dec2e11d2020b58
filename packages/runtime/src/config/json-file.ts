import { isObject, messageOf, OrcaError } from '@orca/base';
import type * as z from 'zod';
import { checkDepth, readUserFile } from './file.ts';

type JsonObject = Record<string, unknown>;

/** The object in a user's JSON file. Empty for a missing or blank file. */
export function readJsonObject(path: string): JsonObject {
  const text = readUserFile(path, 1 << 20)?.trim();
  let value: unknown;
  try {
    value = JSON.parse(text || '{}');
  } catch (error) {
    // The parser's message may go on to quote the file, which may hold a token.
    const cause = messageOf(error).replace(/, (\.\.\.)?".*/s, '');
    throw new OrcaError(`${path} is not valid JSON: ${cause}. JSON has no comments and no trailing commas.`);
  }
  if (!isObject(value)) throw new OrcaError(`${path} must hold one JSON object.`);
  return checkDepth(path, value);
}

export function describeIssues({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': ')).join('; ');
}
