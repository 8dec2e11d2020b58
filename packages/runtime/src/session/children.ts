// What a child session takes from its parent.
import type { Flags, Header, Role } from '@orca/protocol';
import type { Ledger } from '../ledger/ledger.ts';
import { SUBMIT_RESULT } from '../ledger/submission.ts';
import { TEAM_TOOLS } from '../ledger/teamwork.ts';
import { narrowTools } from '../roles/narrow-tools.ts';
import { delegateTask, MAX_DEPTH } from '../team/delegate-task.ts';
import type { MemberSetup } from '../team/member.ts';
import { resultTool, type Toolkit } from '../tools/toolkit.ts';
import { prefixOf } from './prompt.ts';

interface Child extends MemberSetup {
  isTeammate: boolean;
  depth: number;
}

const EDITING = ['write_file', 'edit_file'];

/** A role chooses among the parent's tools. A delegated child is not offered those that it would be refused. */
export async function childToolkit({ header }: Ledger, toolkit: Toolkit, child: Child): Promise<Toolkit> {
  const { role, outputSchema, isTeammate, depth } = child;
  const readOnly = role?.read_only || header.role?.read_only;
  const chosen = narrowTools(toolkit.tools, role ?? {});
  const kept = toolkit.tools.filter((tool) => {
    if (header.flags.output_schema && tool.name === SUBMIT_RESULT) return false;
    if (TEAM_TOOLS.includes(tool.name) && 'runAs' in tool) return isTeammate;
    if (isTeammate) return chosen.includes(tool);
    const refused =
      toolkit.needUser.includes(tool) ||
      (tool === delegateTask && depth >= MAX_DEPTH) ||
      (readOnly && EDITING.includes(tool.name));
    return chosen.includes(tool) && !refused;
  });
  return { ...toolkit, tools: [...kept, ...(await resultTool(outputSchema))], warnings: [], close: async () => {} };
}

/**
 * A teammate with no role has its lead's prompt, tools and model, and so starts from its cached prefix.
 * A role cannot lift the parent's limits.
 */
export async function childHeader({ header, setup, turn }: Ledger, toolkit: Toolkit, child: Child): Promise<Header> {
  const { role: chosen, outputSchema, isTeammate } = child;
  const { worktree: _, race: __, forked_from: ___, role: own, ...shared } = header;
  const stepsLeft = (own?.max_steps ?? Infinity) - turn.steps;
  const steps = Math.min(chosen?.max_steps ?? Infinity, Math.max(0, stepsLeft));
  const played = chosen ?? own;
  const role = played && {
    name: played.name,
    prompt: played.prompt,
    read_only: Boolean(own?.read_only || chosen?.read_only),
    max_steps: Number.isFinite(steps) ? steps : undefined,
  };
  const flags: Flags = {
    ...setup.flags,
    verifier: undefined,
    review: undefined,
    agent: role?.name,
    output_schema: outputSchema,
    team: isTeammate || undefined,
  };
  const { model = setup.request.model, effort = setup.request.effort }: Partial<Role> = chosen ?? {};
  const prefix = (chosen || !isTeammate) && (await prefixOf(toolkit, flags, role));
  return { ...shared, ...setup, ...prefix, request: { ...setup.request, model, effort }, flags, role };
}
