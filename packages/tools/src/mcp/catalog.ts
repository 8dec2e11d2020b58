// From what a server lists to the tools that can be offered.
import { setImmediate } from 'node:timers/promises';
import picomatch from 'picomatch';
import * as z from 'zod';
import { clip } from '../text/clip.ts';
import { plainName } from './names.ts';
import { type CheckedSchema, schemaChecker } from './schema.ts';
import { hideSecrets, type Target } from './target.ts';

const MAX_DESCRIPTION_BYTES = 8000;
const MAX_WARNINGS = 20;

const listing = z.object({
  name: z.string().min(1).max(1000),
  description: z.string().trim().catch(''),
  inputSchema: z.unknown().optional(),
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
  execution: z.object({ taskSupport: z.string() }).catch({ taskSupport: 'forbidden' }),
});

export interface CatalogTool extends CheckedSchema {
  /** The server's own name for it. */
  tool: string;
  description: string;
  readOnly: boolean;
}

export interface Catalog {
  entries: CatalogTool[];
  warnings: string[];
}

export async function readCatalog(listed: unknown[], target: Target): Promise<Catalog> {
  const warnings = [...target.warnings];
  const readable = listed.flatMap((item) => listing.safeParse(item).data ?? []);
  if (readable.length < listed.length) warnings.push('a tool without a usable name is left out.');
  const distinct = [...new Map(readable.map((tool) => [tool.name, tool])).values()];

  const choices = target.tools?.flatMap((choice) => {
    const matches = picomatch(choice, { bash: true, dot: true, nonegate: true });
    const found = distinct.filter(
      ({ name }) => matches(name) || matches(plainName({ server: target.name, tool: name })),
    );
    if (found.length === 0)
      warnings.push(`it has no tool ${choice}. It has: ${distinct.map(({ name }) => name).join(', ')}.`);
    return found;
  });

  const check = schemaChecker();
  const entries: CatalogTool[] = [];
  for (const { name, description, inputSchema, annotations, execution } of new Set(choices ?? distinct)) {
    // Compiling takes a few milliseconds a tool, and other sessions are waiting.
    await setImmediate();
    try {
      if (execution.taskSupport === 'required')
        throw new Error('it runs only as an MCP task, which Orca does not support');
      const readOnly = annotations.readOnlyHint;
      entries.push({
        tool: name,
        description: clip(description, MAX_DESCRIPTION_BYTES),
        readOnly,
        ...check(inputSchema),
      });
    } catch (error) {
      warnings.push(`its tool ${name} is left out: ${(error as Error).message}.`);
    }
  }
  const more = warnings.splice(MAX_WARNINGS).length;
  if (more) warnings.push(`it has ${more} more such problems.`);
  return { entries, warnings: warnings.map((text) => clip(hideSecrets(text, target), 1000).replace(/\s+/g, ' ')) };
}
