import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { BatchOverview, Messages, SessionRow } from '../server/protocol.ts';
import { listen } from './listen.ts';
import { formatAddress, type PageAddress, parseAddress } from './replay/address.ts';
import { applyUpdate, EMPTY, type Replay } from './replay/replay.ts';
import { applyTeamUpdate, type TeamRecords } from './replay/team.ts';

const FETCH_GAP_MS = 120;
const RETRY_MS = 1000;

interface Navigation {
  address: PageAddress;
  go(this: void, address: PageAddress): void;
  /** Where the user last was in each session or batch. */
  visited: ReadonlyMap<string | undefined, PageAddress>;
}

export function useAddress(): Navigation {
  const [address, go] = useState(() => parseAddress(location.hash));
  const [visited] = useState(() => new Map<string | undefined, PageAddress>());
  useEffect(() => {
    const read = (): void => go(parseAddress(location.hash));
    addEventListener('hashchange', read);
    return () => removeEventListener('hashchange', read);
  }, []);
  useLayoutEffect(() => {
    visited.set(address.id, address);
    const { hash } = location;
    const write = (): void => {
      // After Back or a link, the URL changes before the page hears of it, and must not be overwritten.
      if (address.id && location.hash === hash) history.replaceState(null, '', formatAddress(address));
    };
    // Browsers limit how often the URL may change, so it is written once scrubbing pauses, or a click may leave it.
    const timer = setTimeout(write, 300);
    addEventListener('click', write, true);
    return () => {
      clearTimeout(timer);
      removeEventListener('click', write, true);
    };
  }, [address]);
  return { address, go, visited };
}

interface Feed {
  connected: boolean;
  sessions?: SessionRow[];
  replay?: Replay;
  team?: TeamRecords;
  problem?: string;
}

/** Every session, and the replay of session `id`, kept current. */
export function useFeed(id: string | undefined): Feed {
  const [connected, setConnected] = useState(true);
  const [sessions, setSessions] = useState<SessionRow[]>();
  const [shown, setShown] = useState<Pick<Feed, 'replay' | 'team' | 'problem'> & { id?: string }>({});
  useLayoutEffect(() => {
    let own: typeof shown = { id };
    const show = (more: typeof shown): void => setShown((own = { ...own, ...more }));
    return listen<Messages>(
      id ? `feed/${id}` : 'feed',
      {
        sessions: setSessions,
        index: (update) => show({ replay: applyUpdate(own.replay ?? EMPTY, update) }),
        team: (update) => show({ team: applyTeamUpdate(own.team, update) }),
        problem: (problem) => show({ problem }),
      },
      setConnected,
    );
  }, [id]);
  // With no server, nothing is known to be at work.
  const listed = useMemo(
    () => (connected ? sessions : sessions?.map((session) => ({ ...session, busy: false }))),
    [connected, sessions],
  );
  return { connected, sessions: listed, ...(shown.id === id && shown) };
}

interface Fetched<Value> {
  path?: string;
  value?: Value;
  error?: string;
}

/**
 * The JSON at `path`, fetched again when `version` changes, and each second after an error. Requests go one at a
 * time, each for the latest path, so scrubbing cannot queue up work. The result says which path it is for.
 */
export function useJson<Value>(path: string | undefined, version?: unknown): Fetched<Value> {
  const [fetched, setFetched] = useState<Fetched<Value> & { version?: unknown; stale?: boolean }>({});
  const [busy, setBusy] = useState(false);
  useEffect(() => {
    const timer = fetched.error ? setTimeout(() => setFetched({ ...fetched, stale: true }), RETRY_MS) : undefined;
    return () => clearTimeout(timer);
  }, [fetched]);
  useEffect(() => {
    if (!path || busy || (fetched.path === path && fetched.version === version && !fetched.stale)) return;
    setBusy(true);
    const pause = new Promise((resolve) => setTimeout(resolve, FETCH_GAP_MS));
    void fetch(path)
      .then(async (response) =>
        response.ok ? { value: (await response.json()) as Value } : { error: await response.text() },
      )
      .catch(() => ({ error: 'The inspector does not answer.' }))
      .then(async (result) => {
        setFetched({ path, version, ...result });
        await pause;
        setBusy(false);
      });
  }, [path, version, busy, fetched.stale]);
  return fetched;
}

/** The time, read again every `everyMs` while `running`. */
export function useNow(everyMs: number, running = true): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = running ? setInterval(() => setNow(Date.now()), everyMs) : undefined;
    return () => clearInterval(timer);
  }, [everyMs, running]);
  return now;
}

/** A batch's own time, which goes on between its records. */
export function useBatchClock({ elapsed_ms, updated_ms }: BatchOverview, running: boolean): number {
  const now = useNow(1000, running);
  return elapsed_ms + (running ? Math.max(0, now - updated_ms) : 0);
}

export function useSize(element: RefObject<Element | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setSize(entry.contentRect));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}
