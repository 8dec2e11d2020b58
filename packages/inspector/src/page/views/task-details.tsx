import { plural, shellWord } from '@orca/base';
import { describeEvidence, inert, isDoubt, remarksOn, wholeReport } from '@orca/protocol';
import type { VNode } from 'preact';
import type { TaskDetail, TaskRow } from '../../server/protocol.ts';
import { formatUsd, toneOf, toneOfTask } from '../format.ts';
import { useJson } from '../hooks.ts';
import { formatAddress } from '../replay/address.ts';
import { Command } from './command.tsx';
import type { BatchPlace, Cursor } from './cursor.ts';
import { Name } from './name.tsx';
import { Text } from './text.tsx';
import { Facts, NoticeCard } from './transition.tsx';

const MAX_LINKS = 40;

/** A task as it now stands: why, its evidence, the tasks around it, and each state that it has been in. */
export function TaskDetails({ id, ...props }: Cursor & BatchPlace & { id: string; task: TaskRow }): VNode {
  const { batch, task, replay, change } = props;
  const { name, status, session_id, after, cost_usd, activity } = task;
  const { value, error } = useJson<TaskDetail>(`sessions/${id}/tasks/${batch.tasks.indexOf(task)}`, task);
  const detail = value?.name === name ? value : undefined;
  const later = batch.tasks.filter((other) => other.after.includes(name)).map((other) => other.name);
  const history = replay.transitions.flatMap(({ task: part = '', to }, at) =>
    task.parts.includes(part) ? [{ part, to, at }] : [],
  );
  // A held task's reason repeats its cautions, which are shown one by one.
  const why = status === 'held' && detail?.cautions.length ? '' : activity;
  return (
    <aside class="details" aria-label="Details" aria-busy={!error && !detail}>
      <header class="bar">
        <h2>
          <Name name={name} />
        </h2>
        <span class="pill" data-tone={toneOfTask(status)}>
          {status}
        </span>
        <button type="button" class="close" aria-label="Close the task" onClick={() => change({ task: undefined })}>
          ×
        </button>
      </header>
      <Facts
        facts={{
          cost: formatUsd(cost_usd),
          evidence: describeEvidence(task),
          commit: detail?.commit?.slice(0, 7),
          'sent back': detail?.send_backs ? plural(detail.send_backs, 'time') : undefined,
        }}
      />
      <div class="scroll">
        {error && <p class="hint">{error}</p>}
        {why && <NoticeCard title={status === 'asking' ? 'It asks' : 'Why'} text={why} mood={moodOf(task)} />}
        {session_id && (
          <a href={formatAddress({ id: session_id })}>
            Open its session{status === 'asking' ? ' to answer' : ''}, {session_id}
          </a>
        )}
        {detail && <Evidence {...detail} />}
        <TaskLinks heading="After" names={after} change={change} />
        <TaskLinks heading="Before" names={later} change={change} />
        {history.length > 0 && (
          <nav class="chips" aria-label="History">
            <h4>History</h4>
            {history.map(({ part, to, at }) => (
              <button
                key={at}
                type="button"
                title="Replay the batch at this transition"
                onClick={() => change({ transition: at, task: undefined })}
              >
                <i class="dot" data-tone={toneOfTask(toneOf(to))} />{' '}
                {part !== name && `${inert(part.slice(name.length))} `}
                {to}
              </button>
            ))}
          </nav>
        )}
      </div>
      {status === 'held' && (
        <footer>
          <Command
            text={`orca approve ${shellWord(inert(`${id}/${name}`))}`}
            hint="Accept its cautions, and let it land"
          />
        </footer>
      )}
    </aside>
  );
}

function moodOf({ status, needs_user }: TaskRow): 'bad' | 'alert' | undefined {
  if (status === 'failed') return 'bad';
  return needs_user ? 'alert' : undefined;
}

function Evidence(task: TaskDetail): VNode {
  return (
    <>
      {remarksOn(task).map((remark, at) => (
        <NoticeCard key={at} title={remark.label} text={remark.text} mood={isDoubt(remark) ? 'alert' : 'good'}>
          <Text text={remark.detail} />
        </NoticeCard>
      ))}
      <Text label="Verifier" text={task.verifier_output} />
      <Text label="Report" text={wholeReport(task)} prose />
      <Text label="Prompt" text={task.prompt} prose />
      {task.amendments.map(({ name, state, prompt }) => (
        <Text key={name} label={inert(`${name}, ${state}`)} text={prompt} prose />
      ))}
    </>
  );
}

type TaskLinksProps = Pick<BatchPlace, 'change'> & { heading: string; names: string[] };

export function TaskLinks({ heading, names, change }: TaskLinksProps): VNode | null {
  if (names.length === 0) return null;
  return (
    <nav class="chips" aria-label={heading}>
      <h4>{heading}</h4>
      {names.slice(0, MAX_LINKS).map((name) => (
        <button key={name} type="button" aria-label={inert(name)} onClick={() => change({ task: name })}>
          <Name name={name} />
        </button>
      ))}
      {names.length > MAX_LINKS && <span class="hint">and {names.length - MAX_LINKS} more</span>}
    </nav>
  );
}
