import type { VNode } from 'preact';
import type { FleetDetail, FleetEvent } from '../../server/protocol.ts';
import { useJson } from '../hooks.ts';
import { formatAddress } from '../replay/address.ts';
import { fleetNoticeOf } from '../replay/notices.ts';
import type { Replay, Transition } from '../replay/replay.ts';
import { NoticeCard, TransitionFacts } from './transition.tsx';

/** The chosen transition of a batch or a race, with what its machine recorded on either side of it. */
export function FleetDetails({ id, replay, at }: { id: string; replay: Replay; at: number }): VNode {
  const { value: detail, error } = useJson<FleetDetail>(`sessions/${id}/transitions/${at}`, replay);
  const { from, to } = replay.transitions[detail?.transition ?? at] as Transition;
  return (
    <aside class="details" aria-label="Details" aria-busy={!error && detail?.transition !== at}>
      <TransitionFacts transition={replay.transitions[at] as Transition} />
      <div class="scroll">
        {error && <p class="hint">{error}</p>}
        {detail?.message && <NoticeCard title="Why" text={detail.message} />}
        {detail?.session && <a href={formatAddress({ id: detail.session })}>Open its session, {detail.session}</a>}
        <Records heading={`Before, in ${from}`} events={detail?.before} />
        <Records heading={`Then, in ${to}`} events={detail?.after} />
      </div>
    </aside>
  );
}

function Records({ heading, events = [] }: { heading: string; events?: FleetEvent[] }): VNode | null {
  const cards = events.flatMap((event) => {
    const notice = fleetNoticeOf(event);
    return notice ? [<NoticeCard key={event.seq} {...notice} />] : [];
  });
  if (cards.length === 0) return null;
  return (
    <>
      <h4>{heading}</h4>
      {cards}
    </>
  );
}
