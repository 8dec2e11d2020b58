import { listed } from '@orca/base';
import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Check, Stretch, TaskRow } from '../../server/protocol.ts';
import { formatMs } from '../format.ts';
import { useBatchClock } from '../hooks.ts';
import { sum } from '../replay/series.ts';
import { ticksOf, toLanes } from '../tasks/lanes.ts';
import { lengthOf } from '../tasks/query.ts';
import type { BatchPlace, Cursor } from './cursor.ts';
import { Name } from './name.tsx';
import { Rows } from './rows.tsx';

const MOST_TICKS = 5;
/** Further along the axis, a label would be cut off. */
const LAST_LABEL = 0.85;
const SPAN_NAMES: Record<string, string> = { running: 'in sessions', asking: 'asking', queued: 'queued', held: 'held' };
const CHECK_NAMES: Record<Check['kind'], string> = {
  base: 'Check of the base',
  trial: 'Trial',
  tip: 'Check of the tip',
  bisect: 'Search for what broke the tip',
};

/** Where a batch's time went: the verifier's runs, above each task in the order in which they started. */
export function BatchTimeline({ found, ...props }: Cursor & BatchPlace & { found: TaskRow[] }): VNode {
  const { batch, task, running, seekTo, change, showDetails } = props;
  const nowMs = useBatchClock(batch.overview, running);
  const lanes = useMemo(() => toLanes(batch.checks), [batch.checks]);
  const tasks = useMemo(() => found.toSorted((a, b) => startOf(a) - startOf(b)), [found]);
  const share = (ms: number): string => `${(100 * ms) / (nowMs || 1)}%`;
  const extent = (stretch: Stretch): Record<string, string> => ({
    left: share(stretch.from_ms),
    width: share(lengthOf(stretch, nowMs)),
  });
  const ticks = ticksOf(nowMs, MOST_TICKS);

  const checkBar = (check: Check): VNode => {
    const label = inert(describeCheck(check, nowMs));
    const open = (): void => {
      seekTo(check.ended ?? check.began);
      showDetails();
    };
    return (
      <button
        key={check.from_ms}
        type="button"
        class="span"
        tabIndex={-1}
        title={label}
        aria-label={label}
        data-tone={outcomeOf(check)}
        data-faint={task !== undefined && !task.parts.some((part) => check.tasks.includes(part))}
        style={extent(check)}
        onClick={open}
      />
    );
  };
  const choose = (at: number): void => change({ task: tasks[Math.max(0, at - lanes.length)]?.name });
  const open = (at: number): void => {
    choose(at);
    showDetails();
  };
  const row = (at: number): VNode => {
    const lane = lanes[at];
    if (lane) {
      return (
        <div class="lane">
          <b>{at === 0 && 'Verifier'}</b>
          <span class="track">{lane.map(checkBar)}</span>
        </div>
      );
    }
    const { name, spans } = tasks[at - lanes.length] as TaskRow;
    return (
      <button type="button" class="lane" tabIndex={-1} data-task={name} onClick={() => open(at)}>
        <Name name={name} />
        <span class="track">
          {spans.map((span, key) => (
            <i
              key={key}
              class="span"
              title={`${span.state}: ${formatMs(lengthOf(span, nowMs))}`}
              data-tone={span.state}
              style={extent(span)}
            />
          ))}
        </span>
      </button>
    );
  };
  const chosen = tasks.findIndex(({ name }) => name === task?.name);
  return (
    <section class="batch-timeline" style={{ '--tick': share(ticks[1]?.ms ?? nowMs) }}>
      <header class="lane">
        <span>{formatMs(nowMs)}</span>
        <span class="track">
          {ticks
            .filter(({ ms }) => ms < nowMs * LAST_LABEL)
            .map(({ ms, label }) => (
              <span key={ms} style={{ left: share(ms) }}>
                {label}
              </span>
            ))}
        </span>
      </header>
      <Rows
        label="Timeline"
        count={lanes.length + tasks.length}
        rowHeight={24}
        pinned={lanes.length}
        current={chosen < 0 ? -1 : lanes.length + chosen}
        currentKey={task?.name}
        row={row}
        onMove={choose}
        onEnter={open}
      />
      <Totals tasks={tasks} checks={batch.checks} nowMs={nowMs} />
    </section>
  );
}

/** The legend. Tasks run side by side, so a sum can be more than the batch's own time. */
function Totals({ tasks, checks, nowMs }: { tasks: TaskRow[]; checks: Check[]; nowMs: number }): VNode {
  const spans = tasks.flatMap((task) => task.spans);
  const total = (tone: string, words: string, stretches: Stretch[]): VNode | false =>
    stretches.length > 0 && (
      <li key={tone}>
        <i class="dot" data-tone={tone} /> <b>{formatMs(sum(stretches.map((each) => lengthOf(each, nowMs))))}</b>{' '}
        {words}
      </li>
    );
  const ofOutcome = (outcome: string): Check[] => checks.filter((check) => outcomeOf(check) === outcome);
  return (
    <ol class="totals" aria-label="Time in all">
      {Object.entries(SPAN_NAMES).map(([state, words]) =>
        total(
          state,
          words,
          spans.filter((span) => span.state === state),
        ),
      )}
      {total('passed', 'in checks that passed', ofOutcome('passed'))}
      {total('failed', 'in checks that failed', ofOutcome('failed'))}
      {total('stopped', 'in other checks', ofOutcome('ended'))}
    </ol>
  );
}

function startOf({ spans }: TaskRow): number {
  return spans[0]?.from_ms ?? Number.MAX_SAFE_INTEGER;
}

function outcomeOf({ passed, to_ms }: Check): string {
  if (passed !== undefined) return passed ? 'passed' : 'failed';
  return to_ms === undefined ? 'judging' : 'ended';
}

function describeCheck(check: Check, nowMs: number): string {
  const { kind, trial, tasks } = check;
  const subject = [CHECK_NAMES[kind], trial, tasks.length > 0 && `of ${listed(tasks, 8)}`].filter(Boolean).join(' ');
  return `${subject}: ${outcomeOf(check)}, ${formatMs(lengthOf(check, nowMs))}`;
}
