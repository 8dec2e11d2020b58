import type { Recorder } from '../ledger/recorder.ts';
import type { Scope } from './scope.ts';

type Needs = Recorder & Pick<Scope, 'shell' | 'site' | 'settings'>;

/** The checks that count as failed only because this job timed out, and that it has since passed. */
async function passedLate({ ledger: { evidence }, shell, site, settings }: Needs, id: string): Promise<string[]> {
  const late = evidence.failures.filter(({ kind, message }) => kind === 'check' && message.includes(` ${id} `));
  const { command, code, stages, output } = shell.job(id);
  if (late.length === 0 || code !== 0) return [];
  const { readCommand } = await import('../guardrails/checks.ts');
  const earlier = { failing: evidence.failing, configured: settings.checks };
  const { checks } = readCommand({ command, code, stages }, await site.commandFolder(), output.peek(), earlier);
  return checks.filter(({ name, passed }) => passed && late.some((each) => each.name === name)).map(({ name }) => name);
}

/** Tells the model of the jobs that ended while it was not waiting for them. */
export async function reportFinishedJobs(scope: Needs): Promise<void> {
  const jobs = scope.shell.takeFinishedJobs();
  if (jobs.length === 0) return;
  const cleared = (await Promise.all(jobs.map(({ id }) => passedLate(scope, id)))).flat();
  const endings = jobs.map(({ id, code }) => `Job ${id} ended with ${code ?? 'a signal'}.`);
  const text = `<note>${endings.join(' ')} await_job gives the output.</note>`;
  scope.record('note.added', { code: 'jobs_finished', text, ...(cleared.length > 0 && { cleared }) });
}
