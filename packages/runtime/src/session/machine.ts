// The agent's loop. It holds names only: guards are in guardrails/, and the session supplies effects and actions.
// Each effect writes to the journal and returns fresh facts, and the first guard that holds picks the next state.
import { assign, fromPromise, setup } from 'xstate';
import type { Facts } from '../guardrails/guardrail.ts';
import { type GuardName, guardrails } from '../guardrails/index.ts';
import type { Payload } from '@orca/protocol';

export { guardrails };

export const EFFECTS = [
  'prepare',
  'wait',
  'think',
  'authorize',
  'run',
  'compact',
  'verify',
  'queue',
  'compare',
  'review',
  'report',
  'settle',
  'halt',
] as const;
export type EffectName = (typeof EFFECTS)[number];

/** What a child tells its parent as it works. */
export type ChildReport =
  { spent: Payload<'child.spent'> } | { changed: Payload<'workspace.changed'>; allFiles: string[] };

/** Why a turn is cancelled, when the user did not ask for it. */
export interface CancelReason {
  code: string;
  message: string;
}

export type SessionEvent =
  | { type: 'PROMPT'; text: string; goal: boolean }
  | { type: 'STEER'; text: string }
  | { type: 'CANCEL'; why?: CancelReason }
  | { type: 'CHILD_REPORT'; report: ChildReport }
  | { type: 'RESUME' | 'COMPACT' | 'APPROVE' | 'DENY' | 'ANSWER' | 'RECONSIDER' | 'WITHDRAW' };

/** The transition that an action belongs to. */
export interface Taken {
  to: string;
  guard?: GuardName;
}

const ACTIONS = [
  'recordTransition',
  'tripGuard',
  'noteModel',
  'startTurn',
  'writeOutcome',
  'queueSteering',
  'explainCancel',
  'hearChild',
] as const;
export type ActionName = (typeof ACTIONS)[number];

/** A guard on an effect's result reads that result: the context takes it in only once a transition is chosen. */
function factsOf({ context, event }: { context: Facts; event: object }): Facts {
  return 'output' in event ? { ...context, ...(event.output as Facts) } : context;
}

const unsupplied = fromPromise<Facts>(() => Promise.reject(new Error('The session supplies this effect.')));

const builder = setup({
  types: { context: {} as Facts, input: {} as Facts, events: {} as SessionEvent },
  actors: Object.fromEntries(EFFECTS.map((name) => [name, unsupplied])) as Record<EffectName, typeof unsupplied>,
  guards: Object.fromEntries(
    (Object.keys(guardrails) as GuardName[]).map((name) => [name, (args) => guardrails[name](factsOf(args)) !== false]),
  ) as Record<GuardName, (args: Parameters<typeof factsOf>[0]) => boolean>,
  actions: {
    ...(Object.fromEntries(ACTIONS.map((name) => [name, () => {}])) as unknown as Record<
      ActionName,
      (args: unknown, taken: Taken | undefined) => void
    >),
    learn: assign(factsOf),
    closeTurn: assign({ turnOpen: false }),
    planNextTurn: assign({ steeredLate: true }),
    dropNextTurn: assign({ steeredLate: false }),
  },
  delays: { backoff: ({ context }) => context.failure?.retryInMs ?? 0 },
});

type Action = ActionName | 'learn' | 'planNextTurn' | 'dropNextTurn' | { type: ActionName; params: Taken };

interface Route {
  guard?: GuardName;
  target: string;
  actions: Action[];
  reenter: boolean;
}

/** Every transition is journalled. Its guard may then stop the turn or warn the user, and leave the model a note. */
function when(
  guard: GuardName | undefined,
  to: string,
  { before = [], after = [] }: Record<string, Action[]> = {},
): Route {
  const own = (['recordTransition', ...(guard ? (['tripGuard', 'noteModel'] as const) : [])] as const).map(
    (type): Action => ({ type, params: { to, guard } }),
  );
  return {
    guard,
    target: `#session.${to}`,
    actions: ['learn', ...before, ...own, ...after],
    reenter: to === 'deciding',
  };
}

function goTo(state: string, actions?: Record<string, Action[]>): Route {
  return when(undefined, state, actions);
}

/** A state that runs an effect. A fault of the runtime ends the turn; it is never handed to the model. */
function running(
  effect: EffectName,
  ...onDone: Route[]
): { invoke: { id: string; src: EffectName; onDone: Route[]; onError: Route } } {
  return { invoke: { id: effect, src: effect, onDone, onError: goTo('finishing.settling') } };
}

const CANCEL = goTo('cancelling', { before: ['dropNextTurn'], after: ['explainCancel'] });
/** Steering that comes once the turn's end is decided starts the next turn. */
const STEER = { actions: ['queueSteering', 'planNextTurn'] as Action[] };
const cancellable = { on: { CANCEL } };
const reauthorize = goTo('toolCalling.authorizing');
const startTurn = goTo('deciding', { before: ['startTurn'] });
const nextTurn = when('steeredLate', 'deciding', { before: ['dropNextTurn', 'startTurn'] });
const atRest = {
  entry: 'closeTurn' as const,
  on: { PROMPT: startTurn, RESUME: startTurn, COMPACT: goTo('compacting') },
};
/** The outcome follows the transition, so it is the turn's last event and nobody sees it beside a busy state. */
const endTurn = { after: ['writeOutcome'] as Action[] };

export const sessionMachine = builder.createMachine({
  id: 'session',
  context: ({ input }) => input,
  initial: 'idle',
  on: {
    STEER: { actions: 'queueSteering' },
    CANCEL: { actions: 'dropNextTurn' },
    WITHDRAW: { actions: 'dropNextTurn' },
    CHILD_REPORT: { actions: 'hearChild' },
  },
  states: {
    // A session that is opened again goes to `blocked` unrecorded, since its journal already says so.
    idle: { ...atRest, always: [nextTurn, { guard: 'unfinished', target: 'blocked' }] },

    deciding: {
      ...cancellable,
      ...running(
        'prepare',
        when('hasCalls', 'toolCalling.authorizing'),
        when('hookHalted', 'finishing.settling'),
        when('gaveUp', 'finishing.reporting'),
        when('noProgress', 'finishing.reporting'),
        when('budgetSpent', 'finishing.reporting'),
        when('roleSpent', 'finishing.reporting'),
        when('budgetNear', 'deciding'),
        when('mustWait', 'waiting'),
        when('contextHigh', 'compacting'),
        goTo('thinking.streaming'),
      ),
    },

    waiting: { on: { CANCEL, RECONSIDER: goTo('deciding') }, ...running('wait', goTo('deciding')) },

    thinking: {
      ...cancellable,
      initial: 'streaming',
      states: {
        streaming: running(
          'think',
          when('hasCalls', 'toolCalling.authorizing'),
          when('outOfTime', 'deciding'),
          when('overflowed', 'compacting'),
          when('endpointDown', 'waiting'),
          when('balanceEmpty', 'waiting'),
          when('cannotAffordRetry', 'deciding'),
          when('canRetry', 'thinking.backoff'),
          when('requestFailed', 'finishing.settling'),
          when('truncated', 'deciding'),
          when('emptyReply', 'deciding'),
          when('reasoningOnly', 'deciding'),
          when('onlyAnnounced', 'deciding'),
          when('brokenMarkup', 'deciding'),
          when('recoverySpent', 'finishing.settling'),
          when('resultMissing', 'deciding'),
          when('noResult', 'finishing.settling'),
          goTo('finishing.verifying'),
        ),
        backoff: { after: { backoff: goTo('thinking.streaming') } },
      },
    },

    toolCalling: {
      ...cancellable,
      initial: 'authorizing',
      states: {
        authorizing: running(
          'authorize',
          when('nobodyToAsk', 'finishing.settling'),
          when('needsUser', 'toolCalling.awaitingUser'),
          goTo('toolCalling.running'),
        ),
        awaitingUser: {
          on: { APPROVE: reauthorize, DENY: reauthorize, ANSWER: reauthorize, RECONSIDER: reauthorize },
        },
        running: running(
          'run',
          when('hasCalls', 'toolCalling.authorizing'),
          when('resultSubmitted', 'finishing.verifying'),
          when('repeating', 'deciding'),
          goTo('deciding'),
        ),
      },
    },

    compacting: {
      on: { CANCEL, STEER: { ...STEER, guard: 'byHand' } },
      ...running(
        'compact',
        when('byHand', 'finishing.settling'),
        when('shrank', 'deciding'),
        when('budgetSpent', 'finishing.reporting'),
        when('contextFull', 'finishing.settling'),
      ),
    },

    finishing: {
      initial: 'verifying',
      states: {
        verifying: {
          ...cancellable,
          ...running(
            'verify',
            when('mustWait', 'finishing.queued'),
            when('steeringQueued', 'deciding'),
            when('goalStalled', 'finishing.reporting'),
            when('goalOpen', 'deciding'),
            when('outOfTime', 'deciding'),
            when('stopHookBlocked', 'deciding'),
            when('canFix', 'deciding'),
            when('verifierFailed', 'finishing.settling'),
            when('claimUnsupported', 'deciding'),
            when('checksFailing', 'finishing.settling'),
            when('nothingChanged', 'deciding'),
            when('planUnfinished', 'deciding'),
            when('comparisonDue', 'finishing.comparing'),
            when('reviewDue', 'finishing.reviewing'),
            goTo('finishing.settling'),
          ),
        },
        queued: { ...cancellable, ...running('queue', goTo('finishing.verifying')) },
        comparing: {
          ...cancellable,
          ...running(
            'compare',
            when('workDropped', 'deciding'),
            when('steeringQueued', 'deciding'),
            when('reviewDue', 'finishing.reviewing'),
            goTo('finishing.settling'),
          ),
        },
        reviewing: {
          ...cancellable,
          ...running(
            'review',
            when('reviewFoundFaults', 'deciding'),
            when('steeringQueued', 'deciding'),
            when('findingsOpen', 'finishing.settling'),
            when('reviewFailed', 'finishing.settling'),
            goTo('finishing.settling'),
          ),
        },
        reporting: { on: { CANCEL, STEER }, ...running('report', goTo('finishing.settling')) },
        settling: {
          on: { STEER },
          invoke: {
            id: 'settle',
            src: 'settle',
            onDone: [when('unfinished', 'blocked', endTurn), goTo('idle', endTurn)],
          },
        },
      },
    },

    // Leaving a state only signals its effect to stop. This one waits until it has.
    cancelling: { on: { STEER }, ...running('halt', goTo('finishing.settling')) },

    blocked: { ...atRest, always: nextTurn },
  },
});
