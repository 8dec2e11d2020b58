// Strict schemas are checked in two passes, as on the server: every node's shape, then the rules for objects.
import { isObject } from '@orca/base';

type Node = Record<string, unknown>;

const SCALARS = ['string', 'number', 'integer', 'boolean', 'null'];
const TYPES = ['object', 'string', 'number', 'integer', 'boolean', 'array', 'null'];
const FORMATS = ['email', 'hostname', 'ipv4', 'ipv6', 'uuid'];
const NUMERIC_KEYWORDS = [
  'const',
  'default',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
];

export function strictSchemaProblem(schema: Node): string | undefined {
  const detail = shapeProblem(schema);
  if (detail) return `Invalid tool parameters schema : ${detail}`;
  const problem = objectProblem(schema, true);
  if (problem || schema.type === 'object') return problem;
  return 'The top level of the function parameters schema must be an object.';
}

export function firstProblem<T>(
  items: readonly T[],
  check: (item: T, index: number) => string | undefined,
): string | undefined {
  for (const [index, item] of items.entries()) {
    const problem = check(item, index);
    if (problem) return problem;
  }
  return undefined;
}

function children(node: Node): unknown[] {
  if (node.type === 'array') return [node.items];
  if (node.type !== 'object') return [];
  return [node.properties, node.$def].flatMap((group) => (isObject(group) ? Object.values(group) : []));
}

function unknownVariant(value: unknown, legal: string[]): string | undefined {
  if (legal.includes(value as string)) return undefined;
  return `unknown variant \`${String(value)}\`, expected one of ${legal.map((name) => `\`${name}\``).join(', ')}`;
}

function inField(field: string, problem: string | undefined): string | undefined {
  return problem && `field \`${field}\`: ${problem}`;
}

function shapeProblem(node: unknown): string | undefined {
  if (isObject(node)) {
    if (Array.isArray(node.type))
      return inField(
        'type',
        firstProblem(node.type, (type) => unknownVariant(type, SCALARS)),
      );
    if ('type' in node) return typedProblem(node);
    if (Array.isArray(node.anyOf)) return inField('anyOf', firstProblem(node.anyOf, typedProblem));
    if ('$ref' in node) return undefined;
  }
  return 'one of `type`, `anyOf`, `$ref` field is required';
}

function typedProblem(node: unknown): string | undefined {
  if (!isObject(node) || !('type' in node)) return 'missing field `type`';
  if (node.type === 'array' && !('items' in node)) return 'missing field `items`';
  if (Array.isArray(node.type)) return 'invalid type: sequence, expected variant identifier';
  return unknownVariant(node.type, TYPES) ?? keywordProblem(node) ?? firstProblem(children(node), shapeProblem);
}

/** A keyword that its type knows must hold the right kind of value. Any other keyword is dropped unread. */
function keywordProblem(node: Node): string | undefined {
  const numbers = NUMERIC_KEYWORDS.map((keyword) => node[keyword] ?? 0);
  switch (node.type) {
    case 'object':
      return expectAll([node.additionalProperties ?? false], (value) => typeof value === 'boolean', 'a boolean');
    case 'number':
      return expectAll(numbers, Number.isFinite, 'a JSON number');
    case 'integer':
      return expectAll(numbers, Number.isInteger, 'i64');
    case 'string':
      return (
        (node.format == null ? undefined : unknownVariant(node.format, FORMATS)) ??
        expectAll(Array.isArray(node.enum) ? node.enum : [], (value) => typeof value === 'string', 'a string')
      );
    default:
      return undefined;
  }
}

function expectAll(values: unknown[], fits: (value: unknown) => boolean, expected: string): string | undefined {
  return firstProblem(values, (value) =>
    fits(value) ? undefined : `invalid type: ${kindOf(value)}, expected ${expected}`,
  );
}

function kindOf(value: unknown): string {
  if (typeof value === 'string') return `string ${JSON.stringify(value)}`;
  if (typeof value === 'boolean') return `boolean \`${value}\``;
  if (typeof value === 'number') return `${Number.isInteger(value) ? 'integer' : 'floating point'} \`${value}\``;
  if (value === null) return 'null';
  return Array.isArray(value) ? 'sequence' : 'map';
}

function objectProblem(node: Node, isRoot: boolean): string | undefined {
  const keys = Object.keys(node.properties ?? {});
  if (node.type === 'object' && keys.length === 0 && !isRoot) return 'An object with no properties is not allowed.';
  const below = ('type' in node ? children(node) : (node.anyOf ?? [])) as Node[];
  const problem = firstProblem(below, (child) => objectProblem(child, false));
  if (problem || node.type !== 'object') return problem;
  if (Array.isArray(node.required)) {
    const required = node.required as string[];
    const listed = firstProblem(required, (key, index) => {
      if (!keys.includes(key)) return `Required property '${key}' not found in object`;
      return required.indexOf(key) < index ? `Duplicate required property '${key}'` : undefined;
    });
    if (listed) return listed;
    if (required.length !== keys.length) return 'Required properties must match all properties in the object';
  }
  return node.additionalProperties === true ? 'additionalProperties should not be true' : undefined;
}
