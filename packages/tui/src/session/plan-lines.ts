// The goal and the plan: a sidebar where there is room, and a row each where there is not.
import { plural } from '@orca/base';
import { changeSize } from '../text/diff.ts';
import { clip, hang, joined, type Line, span, windowOf } from '../text/line.ts';
import { paragraph } from '../text/wrap.ts';
import type { SessionInfo } from './info.ts';
import { teamSummary } from './team.ts';
import type { SessionView } from './view.ts';

const MAX_GOAL_ROWS = 5;

export function hasPlan({ plan, goal }: SessionInfo): boolean {
  return plan.plan.length > 0 || plan.stale || goal !== undefined;
}

export function sidebarLines(info: SessionInfo, width: number, height: number): Line[] {
  const { plan, goal, changes } = info;
  const top: Line[] = [];
  if (goal) {
    const text = clip([span(goal.goal?.slice(0, 1000).replace(/\s+/g, ' ') ?? '')], (MAX_GOAL_ROWS - 1) * width);
    top.push(goalTitle(goal), ...paragraph(text[0]?.text ?? '', width), []);
  }
  if (plan.plan.length || plan.stale) top.push(planTitle(plan));
  if (plan.stale) top.push(...paragraph('Its last update failed, so this may be out of date.', width, 'warn'));
  const bottom: Line[] = changes?.files
    ? [[], [span('Changes', 'bold')], joined([[span(plural(changes.files, 'file'), 'muted')], changeSize(changes)])]
    : [];

  const steps = plan.plan.map(({ step, status }) => {
    const text = step.slice(0, 300);
    if (status === 'completed')
      return hang(paragraph(text, width - 2, 'muted'), span('✓ ', plan.stale ? 'muted' : 'good'));
    if (status === 'pending' || plan.stale) return hang(paragraph(text, width - 2), span('○ ', 'muted'));
    return hang(paragraph(text, width - 2, 'bold'), span('● ', 'accent'));
  });
  const current = steps.slice(0, Math.max(0, currentStep(plan))).flat().length;
  return [...top, ...windowOf(steps.flat(), current, height - top.length - bottom.length), ...bottom];
}

export function pinnedLines({ info: { plan, goal }, team }: SessionView, width: number, rows: number): Line[] {
  const step = plan.plan[currentStep(plan)]?.step ?? '';
  const lines = [
    goal && [...goalTitle(goal), span(`  ${goal.goal?.slice(0, 400)}`)],
    (plan.plan.length > 0 || plan.stale) && [...planTitle(plan), span(`  ${step.slice(0, 400)}`)],
    team && [span('Team', 'bold'), span(`  ${teamSummary(team)}`)],
  ].filter((line) => Array.isArray(line));
  return lines.slice(-rows).map((line) => clip(line, width));
}

function currentStep({ plan }: SessionInfo['plan']): number {
  const active = plan.findIndex(({ status }) => status === 'in_progress');
  return active < 0 ? plan.findIndex(({ status }) => status === 'pending') : active;
}

function planTitle({ plan, stale }: SessionInfo['plan']): Line {
  const done = plan.filter(({ status }) => status === 'completed').length;
  const warning = stale ? [span(' '), span(' stale ', 'warn', 'inverse', 'bold')] : [];
  return [span('Plan', 'bold'), span(plan.length ? ` ${done}/${plan.length}` : '', 'muted'), ...warning];
}

function goalTitle({ status }: NonNullable<SessionInfo['goal']>): Line {
  return [span('Goal', 'bold'), span(status === 'active' ? '' : ` ${status}`, status === 'blocked' ? 'bad' : 'good')];
}
