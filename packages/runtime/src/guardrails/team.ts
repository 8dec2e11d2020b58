// What a team adds to a turn. Its budget, verdict and evidence are the lead's, and need no guards of their own.
import { listed, plural } from '@orca/base';
import { budgetSpent } from './budget.ts';
import type { Guardrail, Incident } from './guardrail.ts';

/** Messages back and forth between two members, with no other progress in the team. */
export const CHATTER = { warnAt: 8, stopAt: 16 };

/** The team has already dealt with it, at the moment when it happened. The guard puts it on record, and tells the user. */
function reports(guard: Incident['guard']): Guardrail {
  return ({ team }) => {
    const incident = team?.incidents.find((each) => each.guard === guard);
    return incident ? { numbers: incident.numbers, message: incident.message } : false;
  };
}

const teamChatter: Guardrail = ({ team }) => {
  if (!team?.chatter || team.chatter.warned || team.chatter.count < CHATTER.warnAt) return false;
  const { between, count } = team.chatter;
  const message = `${between.join(' and ')} have exchanged ${count} messages with no other progress.`;
  return {
    numbers: { messages: count, limit: CHATTER.stopAt },
    message,
    note: `${message} At ${CHATTER.stopAt} the whole team is stopped. Do the work or give your answer, and do not reply to acknowledge.`,
  };
};

const chatterSpent: Guardrail = ({ team }) => {
  if (!team?.chatter || team.chatter.count < CHATTER.stopAt) return false;
  const { between, count } = team.chatter;
  return {
    numbers: { messages: count, limit: CHATTER.stopAt },
    message: `No progress: ${between.join(' and ')} exchanged ${count} messages, and nothing else happened.`,
    ends: 'blocked',
  };
};

const teammateAsks: Guardrail = ({ team, attended }) =>
  Boolean(team?.asking) &&
  !attended && {
    numbers: {},
    message: `The teammate ${team?.asking} needs an answer, and nobody is here to give it.`,
    ends: 'approval_required',
  };

const teamAtWork: Guardrail = ({ team }) => (team?.atWork ? { numbers: { at_work: team.atWork } } : false);

const mailQueued: Guardrail = ({ team }) => (team?.mail ? { numbers: { messages: team.mail } } : false);

/** What the lead said before it waited is no report on what has happened since. */
const teamAtRest: Guardrail = ({ team, steering }) =>
  team?.atWork === 0 &&
  team.mail + steering === 0 && {
    numbers: { at_work: 0 },
    note: 'No teammate is at work now. Check their work, and then give your whole answer.',
  };

const tasksOpen: Guardrail = (facts) => {
  const open = facts.team?.openTasks ?? [];
  if (open.length === 0 || facts.trips.tasksOpen || budgetSpent(facts)) return false;
  return {
    numbers: { open_tasks: open.length },
    message: `The lead finished with ${plural(open.length, 'task')} open on the board; asking it once to check.`,
    note:
      `Before you finish: the board still has ${listed(open)} open, and nobody is at work. Have each done and ` +
      'completed, or say why it is left. Then give your whole answer again.',
  };
};

export const teamGuards = {
  teamAtWork,
  teamAtRest,
  mailQueued,
  tasksOpen,
  teamChatter,
  chatterSpent,
  teammateAsks,
  everyoneWaiting: reports('everyoneWaiting'),
  teamLimit: reports('teamLimit'),
  teammateFailed: reports('teammateFailed'),
  fileShared: reports('fileShared'),
};
