import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { SessionRow } from '../../server/protocol.ts';
import { useAddress, useFeed } from '../hooks.ts';
import { delegationTo, EMPTY } from '../replay/replay.ts';
import { replayTeam } from '../replay/team.ts';
import { countWaiting } from '../session-list.ts';
import { Batch, viewOf } from './batch.tsx';
import { BatchDetails } from './batch-details.tsx';
import type { BatchPlace, Cursor } from './cursor.ts';
import { Details } from './details.tsx';
import { FleetDetails } from './fleet-details.tsx';
import { Heading } from './heading.tsx';
import { type Drawings, Machines } from './machines.tsx';
import { Plots } from './plots.tsx';
import { Sessions } from './sessions.tsx';
import { Tabs } from './tabs.tsx';
import { TaskDetails } from './task-details.tsx';
import { leadCursor, Team, TeamDetails } from './team.tsx';
import { Transitions } from './transitions.tsx';
import { Transport } from './transport.tsx';

/** A wide window shows all three. A narrower one switches between them. */
const PANES = ['Sessions', 'Machine', 'Details'] as const;

export function App({ drawings }: { drawings: Drawings }): VNode {
  const { address, go, visited } = useAddress();
  const { id, transition, child } = address;
  const [pane, setPane] = useState<(typeof PANES)[number]>('Machine');
  const { connected, sessions, replay: loaded, team: records, problem } = useFeed(id);
  const team = useMemo(() => id && loaded && records && replayTeam(id, loaded, records), [loaded, records]);
  // An address with a transition and no view counts the lead's own transitions.
  const view = address.view ?? (transition === undefined && !child ? 'team' : 'lead');
  const shownTeam = team && view === 'team' ? team : undefined;
  const replay = shownTeam?.replay ?? loaded ?? EMPTY;
  const session = sessions?.find((each) => each.id === id);
  const parent = sessions?.find((each) => each.id === session?.parent);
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
  const cursor: Cursor = {
    replay,
    at,
    following: chosen === undefined,
    running: Boolean(session?.busy),
    seekTo: (next) => go({ ...address, ...(team && { view }), transition: next, child: undefined, task: undefined }),
  };
  const { batch } = replay;
  const place: BatchPlace | undefined = batch && {
    batch,
    address,
    task: batch.tasks.find(({ name, session_id }) => (child ? session_id === child : name === address.task)),
    change: (changes) => go({ ...address, child: undefined, task: place?.task?.name, ...changes }),
    showDetails: () => setPane('Details'),
  };
  const loading = Boolean(id && !loaded && !problem);

  const details = (): VNode => {
    if (shownTeam) return <TeamDetails team={shownTeam} at={at} sessions={sessions ?? []} />;
    if (id && place?.task) return <TaskDetails key={id} id={id} {...cursor} {...place} task={place.task} />;
    if (id && place && (!current || (cursor.following && viewOf(place) !== 'Machines')))
      return <BatchDetails id={id} {...cursor} {...place} />;
    if (id && current?.machine) return <FleetDetails key={id} id={id} replay={replay} at={at} />;
    if (id && current) return <Details key={id} id={id} replay={replay} at={at} sessions={sessions ?? []} />;
    const hint = loading ? 'Reading the journal…' : "A transition's guard, request, reply and calls appear here.";
    return (
      <aside class="details">
        <p class="hint">{hint}</p>
      </aside>
    );
  };

  return (
    <>
      {!connected && (
        <p role="alert">
          The inspector has stopped, so this is out of date. Run <code>orca inspect</code> again for a new URL.
        </p>
      )}
      <div class="app" data-pane={pane} data-connected={connected}>
        <div class="panes">
          <Tabs label="Panes" names={PANES} chosen={pane} onChoose={setPane} />
        </div>
        <aside class="sidebar">
          <header class="bar">
            <img src="icon.svg" alt="" width="20" height="20" />
            <b>Orca</b>
            <a href="stately" title="Opt-in: its page is hosted by Stately">
              Stately's inspector
            </a>
          </header>
          <Sessions sessions={sessions} chosen={id} onOpen={() => setPane('Machine')} />
          <Plots {...(shownTeam ? leadCursor(shownTeam, cursor) : cursor)} />
        </aside>
        <main aria-busy={loading}>
          <Heading session={session} parent={parent} left={parent && visited.get(parent.id)}>
            {team && (
              <Tabs
                label="Views"
                names={['Team', 'Lead']}
                chosen={shownTeam ? 'Team' : 'Lead'}
                onChoose={(name) => go({ id, view: name.toLowerCase() })}
              />
            )}
          </Heading>
          {connected && problem && <p role="alert">{inert(problem)}</p>}
          {place ? (
            <Batch key={id} {...cursor} {...place} drawings={drawings} />
          ) : shownTeam ? (
            <Team key={id} {...cursor} team={shownTeam} drawings={drawings} />
          ) : loading && session?.kind === 'batch' ? null : (
            <>
              <Machines
                panels={[{ drawing: drawings[current?.machine ?? 'session'], transition: current }]}
                current={current}
              />
              <Transport key={id} {...cursor} />
              <Transitions {...cursor} />
            </>
          )}
        </main>
        {details()}
      </div>
    </>
  );
}

/** A tab in the background still says when the user is needed. */
function titleOf(sessions: SessionRow[], shown?: SessionRow): string {
  const waiting = countWaiting(sessions);
  if (waiting === 0) return 'Orca inspector';
  return `(${waiting}) ${shown?.needs_user ? shown.status : 'needs you'} · Orca inspector`;
}
