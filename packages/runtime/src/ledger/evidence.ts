import { type Check, isChildName, type OrcaEvent, type Outcome, type Payload } from '@orca/protocol';

type Failure = Outcome['unresolved_failures'][number];

interface Failing extends Check {
  message: string;
  /** A later pass may have covered it, and the model has not yet been asked to show that. */
  unclear?: boolean;
  /** It is a build that has been started again since, so nobody knows whether it still fails. */
  outdated?: boolean;
}

const OUTDATED = 'It failed, and was then run again with its exit code hidden.';

export function isBookkeeping(tool: string): boolean {
  return tool === 'update_plan' || tool === 'update_goal';
}

/**
 * What the journal shows of a task, whatever the model says of it. It only sums what was decided when each call ended.
 */
export class Evidence {
  readonly files = new Set<string>();
  lookups = 0;
  emptyLookups = 0;
  private readonly created = new Set<string>();
  private failingChecks = new Map<string, Failing>();
  /** What was failing when the changes were stashed. Runs until they are back are of other code. */
  private beforeStash?: Map<string, Failing>;
  private readonly passingChecks = new Map<string, Check>();
  private failedCalls: Failure[] = [];
  private newStep = false;

  get failures(): Failure[] {
    const checks = [...this.failingChecks.values()].map(
      ({ name, message, outdated }): Failure =>
        outdated ? { kind: 'call', name, message: OUTDATED } : { kind: 'check', name, message },
    );
    return [...checks, ...this.failedCalls];
  }

  /** The latest result of each check, in an order that gives the same failures when it is applied again. */
  get checks(): Check[] {
    const latest = [
      ...this.passingChecks.values(),
      ...[...this.failingChecks.values()].filter(({ outdated }) => !outdated),
    ];
    return latest.map(({ name, passed, runs, tests }) => ({ name, passed, runs, tests }));
  }

  /** The failures that a pass could clear, with those that popping the stash would bring back. */
  get failing(): Check[] {
    return [...(this.beforeStash?.values() ?? []), ...this.failingChecks.values()];
  }

  get unclear(): string[] {
    return [...this.failingChecks.values()].filter(({ unclear }) => unclear).map(({ name }) => name);
  }

  apply({ type, payload }: OrcaEvent): void {
    if (type === 'step.completed') this.newStep = true;
    if (type === 'session.completed') this.addOutcome(payload);
    if (type === 'guardrail.tripped' && payload.code === 'claimUnsupported') {
      for (const check of this.failingChecks.values()) check.unclear = false;
    }
    if (type === 'note.added') for (const each of payload.cleared ?? []) this.failingChecks.delete(each);
    if (type === 'workspace.changed') this.addChanges(payload);
    if (type === 'tool.call.completed' && !isBookkeeping(payload.name)) this.addResult(payload);
    if (type === 'team.checked') {
      const who = isChildName(payload.name) ? 'A delegated task' : `The teammate ${payload.name}`;
      this.addChecks(payload, `${who} left it failing.`);
    }
    if (type === 'verification.completed') {
      const { command: name, passed, exit_code, cleared = [] } = payload;
      this.addCheck({ name, passed }, `The verifier exited with ${exit_code ?? 'a signal'}.`);
      for (const each of cleared) this.failingChecks.delete(each);
    }
  }

  private addOutcome({ status, unresolved_failures }: Outcome): void {
    // A call that the user cancelled does not count as a failure.
    if (status === 'cancelled') this.failedCalls = [];
    // Older journals record what was cleared only here.
    const unresolved = new Set(unresolved_failures.map(({ name }) => name));
    for (const name of this.failingChecks.keys()) if (!unresolved.has(name)) this.failingChecks.delete(name);
  }

  private addChanges({ files, created = [], deleted = [] }: Payload<'workspace.changed'>): void {
    for (const file of created) if (!this.files.has(file)) this.created.add(file);
    for (const file of files) this.files.add(file);
    // Forget a file that was created and then deleted, and failing checks of it, which could never be run again.
    const scratch = new Set(deleted.filter((file) => this.created.delete(file)));
    for (const file of scratch) this.files.delete(file);
    for (const name of this.failingChecks.keys()) {
      if (name.split(/ |::/).some((word) => scratch.has(word))) this.failingChecks.delete(name);
    }
    this.dropExperiments();
  }

  /** A script that the session wrote is no check of the project's, so its failure counts as any other call's does. */
  private dropExperiments(): void {
    for (const { name, script, message } of this.failingChecks.values()) {
      if (script === undefined || !this.created.has(script)) continue;
      this.failingChecks.delete(name);
      this.failedCalls.push({ kind: 'call', name, message });
    }
  }

  private addResult(result: Payload<'tool.call.completed'>): void {
    const { name, status, message, details, checks = [] } = result;
    if (this.newStep) this.failedCalls = [];
    this.newStep = false;
    this.lookups++;
    if (details?.empty) this.emptyLookups++;
    this.addChecks(result, status === 'error' ? message : 'It failed, though the command around it exited with 0.');
    // A check that a child left failing has been counted already.
    const isCounted = name === 'delegate_task' ? this.failingChecks.size > 0 : checks.some(({ passed }) => !passed);
    if (status === 'error' && !isCounted) {
      this.failedCalls.push({ kind: 'call', name: details?.exit?.command.slice(0, 200) ?? name, message });
    }
  }

  private addChecks(
    result: Pick<Payload<'tool.call.completed'>, 'checks' | 'cleared' | 'unclear' | 'outdated' | 'stash'>,
    message: string,
  ): void {
    const { checks = [], cleared = [], unclear = [], outdated = [], stash = [] } = result;
    if (stash[0] === 'pop' && this.beforeStash) [this.failingChecks, this.beforeStash] = [this.beforeStash, undefined];
    if (stash.at(-1) === 'push') this.beforeStash = new Map(this.failingChecks);
    for (const check of checks) this.addCheck(check, message);
    for (const each of cleared) this.failingChecks.delete(each);
    for (const each of unclear) Object.assign(this.failingChecks.get(each) ?? {}, { unclear: true });
    for (const each of outdated) Object.assign(this.failingChecks.get(each) ?? {}, { outdated: true });
    this.dropExperiments();
  }

  private addCheck(check: Check, message: string): void {
    if (!check.passed) {
      this.passingChecks.delete(check.name);
      this.failingChecks.set(check.name, { ...check, message });
      return;
    }
    this.passingChecks.set(check.name, check);
    this.failingChecks.delete(check.name);
  }
}
