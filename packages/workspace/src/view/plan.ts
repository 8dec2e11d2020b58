import { join } from 'node:path';
import { readJson, writePrivate } from '@orca/base/files';
import * as z from 'zod';

/** Files that a view is lent. It cannot change the originals. */
export const layerSchema = z.object({
  folder: z.string(),
  /** Inside `folder`, and so inside the project. */
  paths: z.array(z.string()),
  /** The project's path when they were made, which some of them name. */
  builtAt: z.string(),
  /** What the command that made them added to its tools' caches. */
  caches: z.string().optional(),
  /** More paths of the user's that must not be lent with them, such as a node_modules that is no longer needed. */
  replaces: z.array(z.string()).optional(),
  /** Those of `paths` that commands find activated, nearest first. */
  virtualEnvs: z.array(z.string()).optional(),
  variables: z.record(z.string(), z.string()).optional(),
});
export type Layer = z.output<typeof layerSchema>;

/** How a session got the project's ignored files. Paths are from the top of the checkout. */
const planSchema = z.object({
  /** Whether the session's files appear at the project's own path. */
  view: z.boolean(),
  /** Why not, when that was not the user's choice. */
  problem: z.string().optional(),
  overlays: z.array(z.string()),
  /** For an overlay of anything but the user's checkout, the folder that holds what it shows. */
  lenders: z.record(z.string(), z.string()).optional(),
  /** What it has in place of the user's dependencies. */
  dependencies: layerSchema.optional(),
  copiedFolders: z.array(z.string()),
  leftBehind: z.array(z.object({ path: z.string(), why: z.enum(['secret', 'size', 'uncommitted']) })),
});
export type ViewPlan = z.output<typeof planSchema>;
export type LeftBehind = ViewPlan['leftBehind'][number];

export function readPlan(folder: string): Promise<ViewPlan | undefined> {
  return readJson(join(folder, 'plan.json'), planSchema);
}

export async function writePlan(folder: string, plan: ViewPlan): Promise<void> {
  await writePrivate(join(folder, 'plan.json'), JSON.stringify(plan));
}
