import { sha256 } from '@orca/base/files';

/** DeepSeek takes 128 characters, and other hosts of its models 64. One bad name fails the whole request. */
const MAX_NAME = 64;
const MAX_SERVER_NAME = 40;

interface Origin {
  server: string;
  tool: string;
}

const clean = (name: string): string => name.replace(/[^\w-]/gu, '_');

export function plainName({ server, tool }: Origin): string {
  return `mcp__${clean(server).slice(0, MAX_SERVER_NAME)}__${clean(tool)}`;
}

/**
 * Names that the API accepts, distinct and sorted. A long or contested one ends in a hash of its origin, not in a
 * count, so that it means the same tool when a session is reopened.
 */
export function nameTools<Item extends Origin>(items: Item[], taken: readonly string[]): [string, Item][] {
  const claims = new Map<string, number>();
  for (const name of items.map(plainName)) claims.set(name, (claims.get(name) ?? 0) + 1);
  const used = new Set(taken);
  const named = items.map((item): [string, Item] => {
    const { server, tool } = item;
    let name = plainName(item);
    const entitled = claims.get(name) === 1 || name === `mcp__${server}__${tool}`;
    if (!entitled || name.length > MAX_NAME || used.has(name)) {
      name = `${name.slice(0, MAX_NAME - 9)}_${sha256(JSON.stringify([server, tool]), 8)}`;
    }
    used.add(name);
    return [name, item];
  });
  return named.sort(([a], [b]) => (a < b ? -1 : 1));
}
