import { messageOf, OrcaError } from '@orca/base';
import type { JsonSchema } from '@orca/tools';
import { checkDepth, readUserFile } from '../config/file.ts';
import { submitResult } from './submit-result.ts';

const MAX_BYTES = 1 << 20;
/** With none of these, a schema would accept anything. It is more likely an example of the result. */
const KEYWORDS = ['type', 'properties', 'items', 'enum', 'const', '$ref', 'anyOf', 'oneOf', 'allOf'];

export function readOutputSchema(path: string): JsonSchema {
  const text = readUserFile(path, MAX_BYTES);
  if (text === undefined) throw new OrcaError(`There is no file ${path}. Give the path of a JSON Schema.`);
  let schema: unknown;
  try {
    schema = JSON.parse(text);
  } catch (error) {
    throw new OrcaError(`${path} is not valid JSON: ${messageOf(error)}.`);
  }
  if (typeof schema !== 'object' || schema === null || !KEYWORDS.some((key) => key in schema)) {
    throw new OrcaError(
      `${path} is not a JSON Schema. It should begin as {"type": "object", "properties": {...}} does.`,
    );
  }
  // Only here is the file's name known, so a fault is found now and not when the session starts.
  submitResult(checkDepth(path, schema as JsonSchema), path);
  return schema as JsonSchema;
}
