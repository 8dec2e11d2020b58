import * as z from 'zod';
import { payloadSchemas } from '@orca/protocol/events';

const epoch = z.number();

export const pendingStepSchema = z.discriminatedUnion('kind', [
  /** `names` are the files that tools were to write. With `scan`, any other may have changed too. */
  z.object({
    kind: z.literal('step'),
    epoch,
    before: z.string().optional(),
    scan: z.boolean(),
    names: z.array(z.string()),
    history: z.array(z.string()),
  }),
  /** A rewind has `from`: the first of the session's steps that it reverses. */
  z.object({ kind: z.literal('undo'), epoch, before: z.string(), from: z.number().optional() }),
  /** An undo that another command finished, and whose result the user has not seen. */
  z.object({ kind: z.literal('undone'), epoch, result: payloadSchemas['workspace.undone'] }),
]);
