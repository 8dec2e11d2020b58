// A tool that acts as one member of a team, and so is bound to each session that has it.
import { OrcaError } from '@orca/base';
import {
  type Access,
  type Arguments,
  defineTool,
  type Envelope,
  failure,
  type Tool,
  type ToolContext,
} from '@orca/tools';
import type * as z from 'zod';
import type { SessionJournal } from '../journal/session-store.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { nameOf } from '../ledger/teamwork.ts';
import type { Roster } from '../roles/roster.ts';
import { OverLimit } from './limits.ts';
import type { Children } from './member.ts';
import type { Team } from './team.ts';

/** The session that makes a call. */
export interface Caller {
  readonly id: string;
  readonly ledger: Ledger;
  readonly journal: SessionJournal;
  readonly roster: Roster;
  readonly children: Children;
  readonly team: Team;
}

interface MemberTool extends Tool {
  runAs(caller: Caller, args: Arguments, context: ToolContext): Promise<Envelope>;
}

interface Definition<Schema extends z.ZodType> extends Pick<Tool, 'name' | 'summary' | 'description' | 'example'> {
  schema: Schema;
  access?: Access;
  /** An `OrcaError` is the call's result. */
  run: (caller: Caller, args: z.output<Schema>, context: ToolContext) => Promise<Envelope> | Envelope;
}

export function defineMemberTool<Schema extends z.ZodType>(definition: Definition<Schema>): MemberTool {
  const { run, access = { kind: 'session' }, ...rest } = definition;
  return {
    ...defineTool({ ...rest, access: () => access, run: () => failure(`${rest.name} needs a session.`) }),
    async runAs(caller, args, context) {
      try {
        return await run(caller, rest.schema.parse(args), context);
      } catch (error) {
        if (!(error instanceof OrcaError)) throw error;
        const { message } = error;
        if (error instanceof OverLimit)
          caller.team.raise(nameOf(caller.ledger), { guard: 'teamLimit', numbers: error.numbers, message });
        return failure(message);
      }
    },
  };
}

export function bindTool(tool: Tool, caller: () => Caller): Tool {
  if (!('runAs' in tool)) return tool;
  return { ...tool, run: (args, context) => (tool as MemberTool).runAs(caller(), args, context) };
}
