import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { SessionRow } from '../../server/protocol.ts';
import { formatUsd, toneOfRow } from '../format.ts';
import { useAddress, useFeed } from '../hooks.ts';
import { formatAddress } from '../replay/address.ts';
import { delegationTo, EMPTY } from '../replay/replay.ts';
import { Batch } from './batch.tsx';
import { Details } from './details.tsx';
import { FleetDetails } from './fleet-details.tsx';
import { type Drawings, Machines } from './machines.tsx';
import { Plots } from './plots.tsx';
import { Sessions } from './sessions.tsx';
import { Timeline } from './timeline.tsx';
import { Transport } from './transport.tsx';

/** A wide window shows all three. A narrower one switches between them. */
const PANES = ['Sessions', 'Machine', 'Details'] as const;

export function App({ drawings }: { drawings: Drawings }): VNode {
  const [{ id, transition, child }, go] = useAddress();
  const [pane, setPane] = useState<(typeof PANES)[number]>('Machine');
  const { connected, sessions, replay: loaded, problem } = useFeed(id);
  const replay = loaded ?? EMPTY;
  const loading = Boolean(id && !loaded && !problem);
  const session = sessions?.find((each) => each.id === id);
  const first = sessions?.[0]?.id;
  useLayoutEffect(() => {
    if (!id && first) go({ id: first });
  }, [id, first]);
  const title = titleOf(sessions ?? [], session);
  useLayoutEffect(() => {
    document.title = title;
  }, [title]);

  const last = replay.transitions.length - 1;
  const chosen = child ? delegationTo(replay, child) : transition;
  const at = Math.min(chosen ?? last, last);
  const current = replay.transitions[at];
  const seekTo = (next: number | undefined): void => go({ id, transition: next });
  const cursor = { replay, at, seekTo };
  const isBatch = replay.tasks.length > 0;
  const running = connected && Boolean(session?.busy);
  const trouble = connected ? problem : 'The inspector has stopped. Run `orca inspect` again for a new URL.';

  return (
    <div class="app" data-pane={pane}>
      <nav class="panes buttons" aria-label="Panes">
        {PANES.map((name) => (
          <button key={name} type="button" data-pane={name} aria-pressed={name === pane} onClick={() => setPane(name)}>
            {name}
          </button>
        ))}
      </nav>
      <aside class="sidebar">
        <header class="bar">
          <img src="icon.svg" alt="" width="20" height="20" />
          <b>Orca</b>
          <a href="stately" title="Opt-in: its page is hosted by Stately">
            Stately's inspector
          </a>
        </header>
        <Sessions sessions={sessions} chosen={id} onOpen={() => setPane('Machine')} />
        <Plots {...cursor} />
      </aside>
      <main aria-busy={loading}>
        <Heading session={session} parent={sessions?.find((each) => each.id === session?.parent)} />
        {trouble && <p role="alert">{inert(trouble)}</p>}
        {isBatch ? (
          <Batch {...cursor} drawings={drawings} />
        ) : (
          <Machines
            panels={[{ drawing: drawings[current?.machine ?? 'session'], transition: current }]}
            current={current}
          />
        )}
        <Transport key={id} {...cursor} following={chosen === undefined} running={running} />
        <Timeline {...cursor} running={running} />
      </main>
      {!id || !current ? (
        <aside class="details">
          <p class="hint">
            {loading ? 'Reading the journal…' : "A transition's guard, request, reply and calls appear here."}
          </p>
        </aside>
      ) : current.machine ? (
        <FleetDetails key={id} id={id} replay={replay} at={at} />
      ) : (
        <Details key={id} id={id} replay={replay} at={at} sessions={sessions ?? []} />
      )}
    </div>
  );
}

/** A tab in the background still says when the user is needed. */
function titleOf(sessions: SessionRow[], shown?: SessionRow): string {
  const waiting = sessions.filter(({ needs_user }) => needs_user).length;
  if (waiting === 0) return 'Orca inspector';
  return `(${waiting}) ${shown?.needs_user ? shown.status : 'needs you'} · Orca inspector`;
}

function Heading({ session, parent }: { session?: SessionRow; parent?: SessionRow }): VNode {
  if (!session) {
    return (
      <header class="bar">
        <h1>The session machine</h1>
      </header>
    );
  }
  const { id, title, status, facts, cost_usd } = session;
  return (
    <header class="bar">
      {parent && (
        <a class="parent" href={formatAddress({ id: parent.id, child: id })} title={inert(parent.title)}>
          {inert(parent.title)}
        </a>
      )}
      <h1 title={inert(title)}>{inert(title)}</h1>
      <span class="pill" data-tone={toneOfRow(session)}>
        {status}
      </span>
      <span class="facts">{inert([id, ...facts, formatUsd(cost_usd)].join(' · '))}</span>
    </header>
  );
}
