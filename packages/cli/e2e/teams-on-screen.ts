// A team for the tests of the screens. `parser` asks the user a question, so the team stays at work until it is answered.
import { playTeam, teamCalls, type TeamScript } from '../src/demo/team.ts';
import { fleet } from './background.ts';

const { create, spawn, send, claim, complete } = teamCalls;

export const MARKUP = '<img src=x onerror=alert(1)> 你好';
export const WORD = 'Use ISO dates';

const SCRIPT: TeamScript = {
  'Build the calendar': [
    {
      calls: [
        create('Parse dates', 'Any format that the user names.'),
        create('Draw the month', 'Once dates are parsed.', { blocked_by: ['task-1'] }),
        spawn('parser', 'Parses dates', 'You parse.'),
        spawn('painter', 'Draws months', 'You paint.'),
      ],
    },
    { after: ['The month is drawn'], text: 'The calendar is built.' },
  ],
  'You parse.': [
    { calls: [claim('task-1'), send('painter', `Wait for me ${MARKUP}`)] },
    { calls: [{ name: 'ask_user', arguments: { question: 'Which format?' } }] },
    { calls: [{ name: 'write_file', arguments: { path: 'dates.txt', content: 'ISO\n' } }] },
    { calls: [complete('task-1'), send('painter', 'Dates are ready')] },
  ],
  'You paint.': [
    { after: ['Dates are ready'], calls: [claim('task-2'), complete('task-2'), send('lead', 'The month is drawn')] },
  ],
};

export async function calendarTeam(flags: string[] = []) {
  const w = await fleet((_prompt, _step, request) => playTeam(SCRIPT, request), { git: true });
  const [id] = await w.spawn(['Build the calendar', '--team', ...flags]);
  return { w, id };
}
