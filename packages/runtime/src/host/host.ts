import { Host, heldElsewhere } from '@orca/actors';
import type { Environment } from '@orca/base';
import { type CancelReason, type Message, toMessage } from '@orca/protocol';
import type { SessionStore } from '../journal/session-store.ts';
import type { HostedLaunch, Launch } from '../session/assemble.ts';
import { createSession, type Origin, openSession } from '../session/open.ts';
import { Session } from '../session/session.ts';
import { StoredSession } from '../session/stored-session.ts';
import { reopenJournal } from '../work/reopen.ts';

type Use<Value, Opened = Session> = (session: Opened) => Value | Promise<Value>;

/** The host of sessions. `exec`, the daemon, ACP, the library and workers all use one. */
export class SessionHost extends Host<StoredSession, SessionStore, CancelReason> {
  /** Starts a session and gives it its first message. `prepare` takes the session's turn, so others wait for it. */
  create<Value>(
    id: string,
    prepare: () => Promise<[Launch, Origin]> | [Launch, Origin],
    use: Use<Value>,
  ): Promise<Value> {
    const open = async (): Promise<Session> => {
      const [launch, origin] = await prepare();
      return createSession(this.#hosted(launch), { ...origin, id });
    };
    return this.using(id, { open }, use);
  }

  /** Opens the session first if it is not loaded, or if `isStale` says so. */
  withSession<Value>(
    id: string,
    launch: () => Promise<Launch> | Launch,
    use: Use<Value>,
    isStale?: (session: Session) => boolean,
  ): Promise<Value> {
    const open = async (): Promise<Session> => openSession(this.#hosted(await launch()), id);
    return this.using(id, { open, fits: (loaded) => loaded instanceof Session && !isStale?.(loaded) }, use);
  }

  /** Opens a session at rest with no machine, tools or key, so that no turn can start while `use` works on its files. */
  withStored<Value>(id: string, env: Environment, use: Use<Value, StoredSession>): Promise<Value> {
    const { store } = this;
    const open = async (): Promise<StoredSession> =>
      new StoredSession({ id, home: store.home, store, env, ...(await reopenJournal(this.store, id, env)) });
    return this.using(id, { open, fits: () => false }, use);
  }

  /** Resolves once the session's processes have ended. False: it was not in a turn, and so is not opened. */
  cancel(id: string, message: Message<'cancel'> = toMessage({ type: 'cancel' })): Promise<boolean> {
    return this.inOrder(id, async () => {
      const session = this.get(id);
      if (!session && (await this.store.isHeld(id))) throw heldElsewhere(this.store.kind, id);
      return Boolean(await session?.receive(message));
    });
  }

  #hosted(launch: Launch): HostedLaunch {
    return { ...launch, store: this.store, onChild: (child) => this.adopt(child) };
  }
}
