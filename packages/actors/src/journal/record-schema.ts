import * as z from 'zod';

export const recordSchema = z.object({
  version: z.literal('1'),
  seq: z.int(),
  timestamp_ms: z.number(),
  type: z.string(),
  /** A reader that does not know the type must refuse the journal, and not skip the record. */
  required: z.boolean().optional(),
  payload: z.unknown(),
});
