import { listed } from '@orca/base';
import { LEAD } from '@orca/protocol';
import type { Team } from './team.ts';

/** A member's own step changed these files. Those who have now both changed one are told. */
export function noteChanges(team: Team, name: string, files: string[]): void {
  const { writers, teammates, members } = team.snapshot;
  const news = files.filter((file) => !writers.get(file)?.has(name));
  if (news.length === 0 || (name === LEAD && teammates.length === 0)) return;
  // A delegated child's changes are those of the member that it works for.
  const answerable = (writer: string): string => {
    const { delegated_by } = members.get(writer) ?? {};
    return delegated_by ? answerable(delegated_by) : writer;
  };
  const own = answerable(name);
  const shared = new Map<string, string[]>();
  for (const file of news) {
    const earlier = new Set([...(writers.get(file) ?? [])].map(answerable));
    if (!earlier.has(own)) for (const other of earlier) shared.set(other, [...(shared.get(other) ?? []), file]);
  }
  team.lead.record('team.changed', { name, files: news });
  for (const [other, both] of shared) {
    const text = (peer: string): string =>
      `You and ${peer} have both changed ${listed(both)}. Read it again, and agree with ${peer} on who edits it.`;
    team.notify(own, text(other));
    team.notify(other, text(own));
    const message = `${other} and ${own} have both changed ${listed(both, 5)}; both were told.`;
    team.raise(LEAD, { guard: 'fileShared', numbers: { files: both.length }, message });
  }
}
