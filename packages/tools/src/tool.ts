import * as z from 'zod';
import type { Envelope } from './envelope.ts';
import type { FileView } from './files/paths.ts';
import type { Masks } from './masks.ts';
import type { Confinement } from './sandbox/boundary.ts';
import type { Shell } from './shell/shell.ts';

export type Arguments = Record<string, unknown>;
export type JsonSchema = Record<string, unknown>;
/** Counted from 1, with both ends included. */
export type LineRange = [first: number, last: number];

/** What a call would touch, so that it can be authorized and scheduled before it runs. Paths are as written. */
export type Access =
  | { kind: 'session' }
  | { kind: 'read'; path: string }
  | { kind: 'write'; path: string }
  | { kind: 'command'; command: string; escalate?: 'network' | 'unsandboxed' }
  | { kind: 'job' }
  | { kind: 'delegate' }
  /** Work that Orca cannot see into. `trusted`: it needs no approval of its own. `insists`: it needs one even in full-auto. Rules match `subject`, and "always" allows the pattern `always`. */
  | { kind: 'foreign'; subject: string; readOnly: boolean; trusted: boolean; always?: string; insists?: boolean };

export interface ToolContext {
  cwd: string;
  /** Resolve and open every path through this. */
  view?: FileView;
  /** The session's own folder, for output that does not fit a result. It may not exist yet. */
  scratch: string;
  signal: AbortSignal;
  shell: Shell;
  /** The hash of each file as the model last saw it, by real path. Tools add to it. */
  seen: Map<string, string>;
  /** The lines of those files that the model has not been shown. */
  unseen: Map<string, LineRange[]>;
  /** The most UTF-8 bytes that this call's `data` may hold. */
  maxBytes: number;
  /** The most bytes of images that this call may return. Undefined: the model cannot see them. */
  imageRoom?: number;
  /** A running command's output as it arrives, for display only. */
  onOutput?: (text: string) => void;
  /** Real paths of folders and files that search results never include or reveal. */
  hidden?: readonly string[];
  /** Whether a rule keeps this real path out of a search's results. */
  withheld?: (path: string) => boolean;
  masks?: Masks;
  /** How far a command started by this call may reach. Default: none. */
  confinement?: Confinement;
}

export interface Issue {
  path: (string | number)[];
  message: string;
}

export interface Tool {
  name: string;
  /** One line, for the system prompt. */
  summary: string;
  /** What it does, when to use it, and when not. */
  description: string;
  parameters: JsonSchema;
  /** A correct call, shown in refusals. */
  example?: Arguments;
  validate(args: Arguments): Issue[];
  /** `access` and `run` take only arguments that `validate` has passed. */
  access(args: Arguments): Access;
  run(args: Arguments, context: ToolContext): Promise<Envelope>;
  /** The diff that `run` would apply, changing nothing. Undefined: it would change nothing, or fail. */
  preview?(args: Arguments, context: ToolContext): Promise<string | undefined>;
}

interface Definition<Schema extends z.ZodType>
  extends Omit<Tool, 'parameters' | 'validate' | 'access' | 'run' | 'preview'> {
  schema: Schema;
  access(args: z.output<Schema>): Access;
  run(args: z.output<Schema>, context: ToolContext): Promise<Envelope> | Envelope;
  preview?: (args: z.output<Schema>, context: ToolContext) => Promise<string | undefined>;
}

export function defineTool<Schema extends z.ZodType>(definition: Definition<Schema>): Tool {
  const { schema, preview, ...rest } = definition;
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, { io: 'input' });
  return {
    ...rest,
    parameters,
    validate: (args) =>
      schema.safeParse(args).error?.issues.map(({ path, message }) => ({ path: path as Issue['path'], message })) ?? [],
    access: (args) => definition.access(schema.parse(args)),
    run: async (args, context) => definition.run(schema.parse(args), context),
    ...(preview && { preview: async (args, context) => preview(schema.parse(args), context) }),
  };
}
