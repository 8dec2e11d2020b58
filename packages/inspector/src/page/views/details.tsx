import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SessionDetail, SessionRow } from '../../server/protocol.ts';
import { useJson } from '../hooks.ts';
import { noticeOf } from '../replay/notices.ts';
import { forkCommand, type Replay, stepAt, type Transition } from '../replay/replay.ts';
import { Command } from './command.tsx';
import { Question } from './question.tsx';
import { Request } from './request.tsx';
import { Step } from './step.tsx';
import { Tabs } from './tabs.tsx';
import { NoticeCard, TransitionFacts } from './transition.tsx';

const TABS = ['Reply and calls', 'Request'] as const;

interface DetailsProps {
  id: string;
  replay: Replay;
  at: number;
  sessions: SessionRow[];
}

/** The chosen transition, what was recorded in the state that it entered, and its step. */
export function Details({ id, replay, at, sessions }: DetailsProps): VNode {
  const [tab, setTab] = useState<(typeof TABS)[number]>(TABS[0]);
  // Only the last step can still change.
  const version = stepAt(replay, at) === replay.steps.length - 1 ? replay : undefined;
  const { value: detail, error } = useJson<SessionDetail>(`sessions/${id}/transitions/${at}`, version);
  const { step, question } = detail ?? {};
  const command = forkCommand(id, replay, at);
  const working = sessions.filter(({ parent, busy }) => parent === id && busy);

  return (
    <aside class="details" aria-label="Details" aria-busy={!error && detail?.transition !== at}>
      <TransitionFacts transition={replay.transitions[at] as Transition} />
      <div class="scroll">
        {error && <p class="hint">{error}</p>}
        {question && <Question id={id} question={question} />}
        {detail?.events.map((event) => (
          <NoticeCard key={event.seq} {...noticeOf(event)} />
        ))}
        {step && (
          <header class="tabs">
            <h2>Step {step.step}</h2>
            <Tabs label="Step" names={TABS} chosen={tab} onChoose={setTab} />
          </header>
        )}
        {step && tab === 'Request' && <Request id={id} step={step} transition={detail?.transition ?? at} />}
        {step && tab !== 'Request' && (
          <Step key={step.step} {...step} asking={question?.open ? question.call_id : undefined} working={working} />
        )}
      </div>
      {command && (
        <footer>
          <Command text={command} hint="Start a new session with the history up to the end of this step" />
        </footer>
      )}
    </aside>
  );
}
