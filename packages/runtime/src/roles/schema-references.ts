// A schema's references may lead back to it only through a property or an item. Any other loop has no end.
import { isObject, resolveRef } from '@orca/base';
import type { JsonSchema } from '@orca/tools';
import { MAX_DEPTH } from '../config/file.ts';

const MAX_SCHEMAS_PER_VALUE = 10_000;
const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef'];
/** These judge the same value as the schema that holds them. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'];

/** Throws if judging one value would never end, or would take time that doubles with each reference. */
export function checkReferences(root: JsonSchema): void {
  const counts = new Map<object, number>();
  const open = new Set<object>();
  const count = (node: unknown): number => {
    if (!isObject(node)) return 0;
    const known = counts.get(node);
    if (known) return known;
    if (open.has(node)) throw new Error('it refers to itself without end');
    if (open.size > MAX_DEPTH) throw new Error(`its references are over ${MAX_DEPTH} levels deep`);
    open.add(node);
    const parts = [
      ...REFERENCES.map((key) => typeof node[key] === 'string' && resolveRef(node[key], root)),
      ...IN_PLACE.flatMap((key) => node[key]),
    ];
    const total = parts.reduce((sum: number, part) => sum + count(part), 1);
    if (total > MAX_SCHEMAS_PER_VALUE) throw new Error(`it judges one value by over ${MAX_SCHEMAS_PER_VALUE} schemas`);
    open.delete(node);
    counts.set(node, total);
    return total;
  };
  // A set visits what is added to it meanwhile.
  const nodes = new Set<object>([root]);
  for (const node of nodes) {
    count(node);
    for (const inner of Object.values(node)) if (typeof inner === 'object' && inner) nodes.add(inner);
  }
}
