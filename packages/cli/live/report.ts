import type { Finding } from '@orca/probes';
import { formatCost, type Flags, type OrcaEvent, type Outcome } from '@orca/protocol';
import type { Task } from './tasks.ts';

export interface Trial {
  task: Task;
  toolset: NonNullable<Flags['toolset']>;
}

export interface Run extends Trial {
  /** Of every session, children included. */
  events: OrcaEvent[];
  outcomes: Outcome[];
  stderr: string;
  /** What `orca wait` or `orca merge` said, if a batch did not land and merge whole. */
  unmerged?: string;
}

export function titleOf({ task, toolset }: Trial): string {
  return toolset === 'standard' ? task.name : `${task.name} (${toolset})`;
}

/** Why the run does not count as a pass. */
export function problemWith({ task, events, outcomes, stderr, unmerged }: Run): string | undefined {
  if (unmerged) return unmerged;
  const { ends = 'success', shows = [], reports = '' } = task;
  const last = outcomes[task.turns.length - 1];
  if (!last) return `A turn had no outcome. ${stderr.trim()}`;
  if (last.status !== ends) return `It ended ${last.status}, not ${ends}. ${last.reason ?? ''}`;
  if (last.cautions?.length || last.files_changed.includes('check.mjs')) return 'It changed the check.';
  const missing = shows.find((type) => !events.some((event) => event.type === type));
  if (missing) return `There was no ${missing}.`;
  return last.report.toLowerCase().includes(reports) ? undefined : `Its report lacks "${reports}".`;
}

function incidents({ type, payload }: OrcaEvent): string[] {
  if (type === 'guardrail.tripped') return [`guard ${payload.code}: ${payload.message}`];
  if (type === 'step.failed') return [`request failed, ${payload.code}: ${payload.message}`];
  if (type === 'warning') return [`warning ${payload.code}: ${payload.message}`];
  if (type === 'tool.call.completed' && payload.status === 'error')
    return [`${payload.name} failed: ${payload.message}`];
  if (type !== 'tool.call.requested') return [];
  return [
    ...payload.repairs.map((repair) => `${payload.name} repaired: ${repair}`),
    ...(payload.refusal ? [`${payload.name} ${JSON.stringify(payload.arguments)} refused: ${payload.refusal}`] : []),
  ];
}

function row(run: Run): string {
  const total = (pick: (outcome: Outcome) => number): number => run.outcomes.reduce((sum, each) => sum + pick(each), 0);
  const hits = total(({ usage }) => usage.cache_hit_tokens) / (total(({ usage }) => usage.prompt_tokens) || 1);
  const cells = [
    titleOf(run),
    problemWith(run) ? 'FAIL' : 'pass',
    run.outcomes.map(({ status }) => status).join(', '),
    total(({ steps }) => steps),
    formatCost(total(({ cost_usd }) => cost_usd)),
    `${Math.round(hits * 100)}%`,
  ];
  return `| ${cells.join(' | ')} |`;
}

/** The totals of each toolset, over the tasks that all of them ran. */
function comparison(runs: Run[]): string[] {
  const toolsets = [...new Set(runs.map(({ toolset }) => toolset))];
  if (toolsets.length < 2) return [];
  const rows = toolsets.map((toolset) => {
    const own = runs.filter((run) => run.toolset === toolset && !run.task.standardOnly);
    const total = (pick: (outcome: Outcome) => number): number =>
      own.flatMap(({ outcomes }) => outcomes).reduce((sum, each) => sum + pick(each), 0);
    const passed = `${own.filter((run) => !problemWith(run)).length} of ${own.length}`;
    return `| ${toolset} | ${passed} | ${total(({ steps }) => steps)} | ${formatCost(total(({ cost_usd }) => cost_usd))} |`;
  });
  return [['| Toolset | Passed | Steps | Cost |', '|---|---|---|---|', ...rows].join('\n')];
}

function block(title: string, lines: string[]): string[] {
  const indented = lines.map((line) => `    ${line.slice(0, 600).replace(/\s+/g, ' ')}`);
  return lines.length ? [`## ${title}`, indented.join('\n')] : [];
}

export function report(setup: string, findings: Finding[], runs: Run[]): string {
  const verdict = ({ agrees }: Finding): string =>
    agrees === null ? 'could not tell' : agrees ? 'as assumed' : 'differs';
  const parts = [
    '# Orca live check',
    setup,
    ['| Task | Result | Outcome | Steps | Cost | Cache hits |', '|---|---|---|---|---|---|', ...runs.map(row)].join(
      '\n',
    ),
    ...comparison(runs),
    ...block(
      'Probes',
      findings.map((finding) => `${finding.name}: ${verdict(finding)}. ${finding.seen} ${finding.advice ?? ''}`),
    ),
    ...runs.flatMap((run) => block(titleOf(run), [problemWith(run) ?? [], ...run.events.map(incidents)].flat())),
  ];
  return `${parts.join('\n\n')}\n`;
}
