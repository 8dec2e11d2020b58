import { listed } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { type BatchSummary, ORCA, type Summary } from '@orca/protocol';
import type { App } from '../app/app.ts';

type MergeResult = Awaited<ReturnType<Client['work']['merge']>>;

/** Merges a session's work. If that conflicts or fails the verifier, offers to have the session resolve it. */
export async function merge(app: App, id: string, onMerged?: () => void): Promise<void> {
  const { client } = app;
  const result = await client.work.merge(id, startMerge(app));
  const problem = reportMerge(app, result, app.sessions?.find((session) => session.id === id)?.status);
  if (!problem) return onMerged?.();
  app.confirm(`${problem} Have the session resolve it?`, async () => {
    const text = await client.work.startResolution(id, result.status === 'failed' ? result.verification : undefined);
    await client.tell(id, { type: 'send', text }, ORCA);
    app.showSession(id);
  });
}

export function offerMerge(app: App, { id, title, branch, cautions = [] }: Summary, onMerged?: () => void): void {
  const warnings = cautions.slice(0, 2).map(({ message }) => message);
  if (cautions.length > 2) warnings.push(`And ${cautions.length - 2} more.`);
  if (!branch) app.say('This session has no worktree, so its changes are already in place.');
  else app.confirm([...warnings, `Merge "${title}" into your checkout?`].join(' '), () => merge(app, id, onMerged));
}

export function offerBatchMerge(app: App, { id, title, tasks }: BatchSummary, onMerged?: () => void): void {
  const landed = tasks.filter(({ state }) => state === 'landed').length;
  app.confirm(`Merge "${title}" into your checkout? ${landed} of ${tasks.length} tasks have landed.`, async () => {
    const problem = reportMerge(app, await app.client.batches.merge(id, startMerge(app)));
    if (problem) app.say(problem, 'bad');
    else onMerged?.();
  });
}

function startMerge(app: App): { onVerifying: (command: string) => void } {
  app.say('Merging…');
  return { onVerifying: (command) => app.say(`Verifying the merged result: ${command}`) };
}

/** Says what was merged, or returns what stood in the way. */
function reportMerge(app: App, result: MergeResult, status?: Summary['status']): string | undefined {
  if (result.status === 'failed')
    return `Merged with ${result.into}, it fails \`${result.verification.command}\`; your checkout is as it was.`;
  if (result.status === 'conflict')
    return `It conflicts with ${result.into} in ${listed(result.files, 3)}; your checkout is as it was.`;
  if (result.status === 'nothing') app.say('There is nothing to merge.');
  else {
    const warnings = result.warning ? [result.warning] : [];
    if (status && status !== 'success') warnings.push(`Its last turn ended ${status}, so check the work.`);
    app.report(`Merged into ${result.into} as ${result.commit.slice(0, 7)}.`, warnings);
  }
  return undefined;
}
