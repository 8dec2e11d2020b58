// What the editor's box says: its placeholder, and the keys that matter just now.
import { isAtRest } from '@orca/protocol';
import type { Hints } from '../app/chrome.ts';
import { decisionIn } from '../input/choice.ts';
import type { SessionView } from './view.ts';

export function placeholder({ info: { approval, options, state, title }, search, teammate }: SessionView): string {
  if (search) return 'Search this conversation';
  if (approval?.kind === 'question') return options.length ? 'Or type your own answer' : 'Type your answer';
  if (approval) return 'Or say what to do instead';
  if (teammate) return `A message to ${teammate}`;
  if (!isAtRest(state)) return 'Steer this turn';
  if (state === 'blocked') return 'Say how to go on, or /resume';
  return title ? 'What next?' : 'Describe a task';
}

function enterAction({ info, composer, repliesToRequest, teammate }: SessionView): string {
  const { text } = composer.draft;
  if (text.startsWith('!')) return 'run, with no sandbox';
  const decision = decisionIn(text);
  if (repliesToRequest) return decision === 'once' ? 'allow once' : (decision ?? 'deny with this reason');
  if (info.approval?.kind === 'question') return 'answer';
  return teammate || isAtRest(info.state) ? 'send' : 'steer';
}

export function hints(view: SessionView): Hints {
  const { info, composer, viewport, selected, search, picker, queued } = view;
  if (search?.input.text && !search.found) return { 'no match': '', esc: 'close' };
  if (search) return { '↑': 'older', '↓': 'newer', esc: 'close' };
  if (picker?.selected !== undefined)
    return { enter: 'confirm', '↑↓': `${picker.selected + 1}/${picker.items.length}`, esc: 'back' };
  if (composer.menu.length)
    return { tab: 'complete', '↑↓': `${composer.selected + 1}/${composer.menu.length}`, esc: 'close' };
  if (selected) return { enter: 'confirm', tab: 'next', esc: 'back' };
  if (!viewport.following) return { '↓ end': 'back to the latest', 'pgup pgdn': 'scroll' };
  if (composer.draft.text) return { enter: enterAction(view), 'ctrl+j': 'new line', 'ctrl+g': 'editor' };
  if (view.runsCommand) return { esc: 'stop the command' };
  const busy = !isAtRest(info.state);
  if (picker || info.approval?.kind === 'approval')
    return { tab: 'choose', esc: busy && 'cancel turn', '/': !busy && 'commands', 'ctrl+s': 'sessions' };
  return {
    ...(busy ? { esc: 'cancel' } : { '/': 'commands' }),
    'ctrl+t': view.team && 'team',
    ...(queued.length ? { '↑': 'edit queued' } : { 'ctrl+s': 'sessions' }),
    'ctrl+o': 'details',
    'ctrl+c': 'detach',
  };
}
