import { messageOf, OrcaError } from '@orca/base';
import { type JsonSchema, success, type Tool } from '@orca/tools';
import { exactSchema } from '@orca/tools/json-schema';
import { isWrapped, SUBMIT_RESULT } from '../ledger/submission.ts';
import { checkReferences } from './schema-references.ts';

/** The schema as the `result` property of an object, with its references moved along. */
function wrap({ $schema, ...schema }: JsonSchema): JsonSchema {
  const moved = JSON.stringify(schema, (key, value: unknown) =>
    key === '$ref' && typeof value === 'string' ? value.replace(/^#(?=\/|$)/, '#/properties/result') : value,
  );
  return {
    $schema,
    type: 'object',
    properties: { result: JSON.parse(moved) as JsonSchema },
    required: ['result'],
    additionalProperties: false,
  };
}

/** Its calls are repaired and refused as any tool's are, so one that runs is valid. */
export function submitResult(schema: JsonSchema, path?: string): Tool {
  try {
    checkReferences(schema);
    return {
      name: SUBMIT_RESULT,
      summary: 'give your final answer; every task must end with this call',
      description:
        'Give the final answer, which a program will read. This ends the turn, so call it once the work is done. ' +
        'An answer in plain text is not accepted.',
      ...exactSchema(isWrapped(schema) ? wrap(schema) : schema),
      access: () => ({ kind: 'session' }),
      run: async () => success('Accepted.'),
    };
  } catch (error) {
    // ajv names places in the tool's schema, and the user knows only their own.
    const message = error instanceof RangeError ? 'its references are nested too deeply' : messageOf(error);
    const why = message.replaceAll(isWrapped(schema) ? 'data/properties/result/' : 'data/', '#/');
    throw new OrcaError(`The output schema cannot be used: ${why}.${path ? ` It is in ${path}.` : ''}`);
  }
}
