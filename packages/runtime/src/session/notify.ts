// The `notify` setting: the user's own command, which is told when something has ended or needs them.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Environment } from '@orca/base';
import { signalGroup } from '@orca/tools';
import { withoutKeys } from '../config/secrets.ts';
import type { Settings } from '../config/settings.ts';
import type { Scope } from './scope.ts';

const LIMIT_SECONDS = 10;

/** Gives `event` to the command as one line of JSON. Never rejects: a failure is only a warning of this process's. */
export function sendNotification(
  settings: Settings,
  event: object,
  place: { cwd: string; env: Environment },
): Promise<void> {
  const command = settings.notify;
  if (!command) return Promise.resolve();
  return new Promise<string | undefined>((resolve) => {
    const child = spawn('sh', ['-c', command], {
      cwd: existsSync(place.cwd) ? place.cwd : '/',
      env: withoutKeys(place.env, settings),
      stdio: ['pipe', 'ignore', 'ignore'],
      // A group of its own, so that the limit ends all that it started.
      detached: true,
    });
    const timer = setTimeout(() => {
      resolve(`took more than ${LIMIT_SECONDS} seconds`);
      if (child.pid) signalGroup(child.pid, 'SIGKILL');
    }, LIMIT_SECONDS * 1000).unref();
    child.on('error', ({ message }) => resolve(`could not start: ${message}`));
    child.on('exit', (code, signal) => {
      clearTimeout(timer);
      resolve(code === 0 ? undefined : `ended with ${code ?? signal}`);
    });
    // It need not read the event.
    child.stdin?.on('error', () => undefined).end(`${JSON.stringify(event)}\n`);
  })
    .catch(() => 'could not start')
    .then((problem) => (problem ? process.emitWarning(`The notify command ${problem}.`) : undefined));
}

/** Runs the `notify` command for a root session. A cancelled turn and the end of a batch's task are left out. */
export function notifyUser(scope: Pick<Scope, 'ledger' | 'journal' | 'settings' | 'env' | 'attended'>): void {
  const { title, cwd: own, worktree, parent_id, batch } = scope.ledger.header;
  if (parent_id) return;
  // The user's checkout, so that a relative command is never a file that the model wrote in its worktree.
  const cwd = worktree?.source ?? own;
  let toldOfBalance = false;
  scope.journal.events.on('event', (event) => {
    const ended = event.type === 'session.completed' && event.payload.status !== 'cancelled';
    const asks = event.type === 'approval.requested' && scope.attended;
    // Each retry on an empty balance starts a new hold, so notify only for the first.
    const isEmpty = event.type === 'hold.started' && event.payload.reason === 'balance' && !toldOfBalance;
    if (isEmpty || event.type === 'step.completed' || event.type === 'turn.started') toldOfBalance = isEmpty;
    if (!scope.settings.notify || !(asks || isEmpty || (ended && !batch))) return;
    // The command may read the session, so the journal comes first.
    void Promise.allSettled([scope.journal.flush()]).then(() =>
      sendNotification(scope.settings, { ...event, title, cwd }, { cwd, env: scope.env }),
    );
  });
}
