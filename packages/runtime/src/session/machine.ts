// The agent's loop. It holds names only: guards are in guardrails/, and the session supplies effects and actions.
// Each effect writes to the journal, and the first guard that holds on the facts then picks the next state.
import { chartKit } from '@orca/actors/chart';
import { type CancelReason, type Payload, type Sender } from '@orca/protocol';
import type { Facts, Verdict } from '../guardrails/guardrail.ts';
import { guardrails } from '../guardrails/index.ts';

export { guardrails };

export const EFFECTS = [
  'prepare',
  'wait',
  'think',
  'authorize',
  'run',
  'awaitTeam',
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

export type SessionEvent =
  | { type: 'PROMPT'; text: string; goal: boolean; briefing?: string; from?: Sender }
  | { type: 'STEER'; text: string; from?: Sender }
  | { type: 'CANCEL'; why?: CancelReason }
  | { type: 'CHILD_REPORT'; report: ChildReport }
  | { type: 'RESUME' | 'MAIL' | 'COMPACT' | 'APPROVE' | 'DENY' | 'ANSWER' | 'RECONSIDER' | 'WITHDRAW' };

const ACTIONS = ['startTurn', 'writeOutcome', 'abandonTurn', 'queueSteering', 'explainCancel', 'hearChild'] as const;
export type ActionName = (typeof ACTIONS)[number];

const kit = chartKit<Facts, SessionEvent, Verdict>()({
  id: 'session',
  guards: guardrails,
  effects: EFFECTS,
  actions: ACTIONS,
  sets: { planNextTurn: { steeredLate: true }, dropNextTurn: { steeredLate: false } },
  delays: { backoff: ({ failure }) => failure?.retryInMs ?? 0 },
});
const { when, goTo } = kit;

/** A state that runs an effect. A fault of the runtime ends the turn; it is never handed to the model. */
function running(effect: EffectName, ...onDone: Parameters<typeof kit.running>[1]): ReturnType<typeof kit.running> {
  return kit.running(effect, onDone, goTo('finishing.settling'));
}

const CANCEL = goTo('cancelling', { before: ['dropNextTurn'], after: ['explainCancel'] });
/** Steering that comes once the turn's end is decided starts the next turn. */
const STEER = kit.doing('queueSteering', 'planNextTurn');
const cancellable = { on: { CANCEL } };
const reauthorize = goTo('toolCalling.authorizing');
const startTurn = goTo('deciding', { before: ['startTurn'] });
const nextTurn = when('steeredLate', 'deciding', { before: ['dropNextTurn', 'startTurn'] });
const atRest = {
  on: { PROMPT: startTurn, RESUME: startTurn, MAIL: startTurn, COMPACT: goTo('compacting') },
};
/** The outcome follows the transition, so it is the turn's last event and nobody sees it beside a busy state. */
const endTurn = { after: ['writeOutcome' as const] };

export const sessionChart = kit.define({
  initial: 'idle',
  on: {
    STEER: kit.doing('queueSteering'),
    CANCEL: kit.doing('dropNextTurn'),
    WITHDRAW: kit.doing('dropNextTurn'),
    CHILD_REPORT: kit.doing('hearChild'),
  },
  states: {
    // A session that is opened again goes to `blocked` unrecorded, since its journal already says so.
    idle: { ...atRest, always: [nextTurn, { guard: 'unfinished', target: 'blocked' }] },

    awaitingTeam: { ...cancellable, ...running('awaitTeam', when('teamAtRest', 'deciding'), goTo('deciding')) },

    deciding: {
      ...cancellable,
      ...running(
        'prepare',
        when('hasCalls', 'toolCalling.authorizing'),
        when('hookHalted', 'finishing.settling'),
        when('teammateAsks', 'finishing.settling'),
        when('teammateFailed', 'deciding'),
        when('fileShared', 'deciding'),
        when('teamLimit', 'deciding'),
        when('everyoneWaiting', 'deciding'),
        when('gaveUp', 'finishing.reporting'),
        when('noProgress', 'finishing.reporting'),
        when('chatterSpent', 'finishing.reporting'),
        when('budgetSpent', 'finishing.reporting'),
        when('roleSpent', 'finishing.reporting'),
        when('budgetNear', 'deciding'),
        when('teamChatter', 'deciding'),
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
          when('brokenMarkup', 'deciding'),
          when('teamAtWork', 'awaitingTeam'),
          when('emptyReply', 'deciding'),
          when('reasoningOnly', 'deciding'),
          when('onlyAnnounced', 'deciding'),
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
            when('mailQueued', 'deciding'),
            when('teamAtWork', 'awaitingTeam'),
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
            when('tasksOpen', 'deciding'),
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
            when('mailQueued', 'deciding'),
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
            when('mailQueued', 'deciding'),
            when('findingsOpen', 'finishing.settling'),
            when('reviewFailed', 'finishing.settling'),
            goTo('finishing.settling'),
          ),
        },
        reporting: { on: { CANCEL, STEER }, ...running('report', goTo('finishing.settling')) },
        settling: {
          on: { STEER },
          ...kit.running(
            'settle',
            [when('unfinished', 'blocked', endTurn), goTo('idle', endTurn)],
            goTo('blocked', { ...endTurn, before: ['abandonTurn'] }),
          ),
        },
      },
    },

    // Leaving a state only signals its effect to stop. This one waits until it has.
    cancelling: { on: { STEER }, ...running('halt', goTo('finishing.settling')) },

    blocked: { ...atRest, always: [nextTurn] },
  },
});
