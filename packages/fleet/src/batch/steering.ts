// What each of the user's messages means for a batch's tasks. Each is checked first, and throws to refuse. What it
// returns then journals the user's wish and tells the chart, whose tasks follow the journal.
import type { Obey, Recorder } from '@orca/actors';
import { listed, OrcaError } from '@orca/base';
import {
  type BatchEvent,
  type BatchPayload,
  type BatchSnapshot,
  type BatchTask,
  type BatchTerms,
  formatCost,
  landedParts,
  type Message,
  openCautions,
  openParts,
  ownTasks,
  proposalsOf,
  titleOf,
} from '@orca/protocol';
import { movesEndpoint } from '../endpoint.ts';
import { checkTasks } from './backlog.ts';
import type { BatchSignal } from './events.ts';
import { planUpdate } from './update.ts';

interface Helm {
  batch: BatchSnapshot;
  /** Those on which it goes on, if it is at rest or is told to resume. */
  terms: BatchTerms;
  record: Recorder<BatchEvent>;
  signal: (signal: BatchSignal) => void;
}

type Added = BatchPayload<'task.added'>;

/** A revert or a merge is the user's own wish, whatever it does to the tests. */
const UNQUESTIONED: Added['allow'] = ['test-changes', 'no-change'];

export function acceptSteering(helm: Helm, message: Message): Obey {
  const { batch, record } = helm;
  if (message.sender.kind !== 'user' && message.type !== 'resume')
    throw new OrcaError(`Only the user may send \`${message.type}\` to a batch.`);
  switch (message.type) {
    case 'approve':
      return approve(helm, message.tasks);
    case 'accept':
      return acceptProposals(helm, message.proposals);
    case 'send':
      return send(helm, taskNamed(batch, message), message);
    case 'undo':
      return undo(helm, taskNamed(batch, message));
    case 'drop':
      return drop(helm, taskNamed(batch, message));
    case 'update':
      return update(helm, message);
    case 'catch_up':
      return catchUp(helm, message);
    case 'merged':
      return () => record('batch.merged', { commit: message.commit, into: message.into, tip: message.tip });
    case 'resume':
      if (message.task !== undefined) return retry(helm, taskNamed(batch, message));
      // Failed and skipped tasks are tried again, and the work of held ones is read again.
      return () => {
        record('batch.resumed', { terms: helm.terms });
        helm.signal({ type: 'RESUME' });
      };
    default:
      throw new OrcaError(
        `${batch.id} is a batch, which cannot take \`${message.type}\`. \`orca ps ${batch.id}\` lists its tasks.`,
      );
  }
}

function taskNamed(batch: BatchSnapshot, { task: name }: { task?: string }): BatchTask {
  const task = name === undefined ? undefined : batch.tasks.get(name);
  if (!task) throw new OrcaError(`Name a task, as ${batch.id}/TASK. \`orca ps ${batch.id}\` lists them.`);
  // Only the branch can tell whether a landing that was cut short took place, and a resume looks there.
  if (openParts(task).some((part) => mayHaveLanded(batch, part)))
    throw new OrcaError(`${task.name} was landing when the batch stopped. First: orca resume ${batch.id}`);
  return task;
}

function mayHaveLanded({ queue, state }: BatchSnapshot, { name, commit }: BatchTask): boolean {
  const wasLanding = queue.landing.some(({ commits }) => commits.some(({ task }) => task === name));
  return commit !== undefined || (wasLanding && state !== 'running');
}

/** A batch at rest is set going. Skipped tasks look again at what they are after, which may now land. */
function steer({ batch, terms, record, signal }: Helm, tasks: BatchTask[], added: string[] = []): void {
  if (batch.atRest || terms !== batch.terms) record('batch.resumed', { terms });
  const skipped = batch.inState('skipped').filter(({ amends }) => amends === undefined);
  signal({ type: 'STEER', tasks: [...new Set([...tasks, ...skipped].map(({ name }) => name))], added });
}

function add(helm: Helm, specs: Added[], then?: () => void): Obey {
  checkTasks([...helm.batch.tasks.values(), ...specs]);
  const names = specs.map(({ name }) => name);
  return () => {
    for (const spec of specs) helm.record('task.added', spec);
    then?.();
    steer(helm, [], names);
    return names;
  };
}

/** The first few of `stem+1`, `stem+2` and so on that no task has. */
function freeNames({ tasks }: BatchSnapshot, stem: string, count = 1): string[] {
  const names: string[] = [];
  for (let n = 1; names.length < count; n++) if (!tasks.has(`${stem}+${n}`)) names.push(`${stem}+${n}`);
  return names;
}

function checkBudget({ id, costUsd, terms }: BatchSnapshot): void {
  if (costUsd >= terms.max_cost_usd)
    throw new OrcaError(
      `Batch ${id} has spent its cap of ${formatCost(terms.max_cost_usd)}. First: orca resume ${id} --max-batch-cost-usd USD`,
    );
}

/** With no names, every held task. */
function approve(helm: Helm, names: string[]): Obey {
  const { batch, record } = helm;
  const held = batch.inState('held');
  const nameOf = ({ name, amends = name }: BatchTask): string => amends;
  const others = names.filter((name) => !held.some((task) => nameOf(task) === name));
  if (held.length === 0) throw new OrcaError(`No task of batch ${batch.id} is held for review.`);
  if (others.length > 0) throw new OrcaError(`${listed(others)} is not held. These are: ${listed(held.map(nameOf))}.`);
  const chosen = held.filter((task) => names.length === 0 || names.includes(nameOf(task)));
  return () => {
    for (const task of chosen)
      record('task.approved', { task: task.name, cautions: openCautions(task).map(({ message }) => message) });
    if (batch.atRest) record('batch.resumed', { terms: batch.terms });
    helm.signal({ type: 'APPROVE', tasks: chosen.map(({ name }) => name) });
    return chosen.map(nameOf);
  };
}

/** With no names, all of them. A proposal is a model's, so it gets none of its task's allowances. */
function acceptProposals(helm: Helm, names: string[]): Obey {
  const { batch } = helm;
  const proposed = ownTasks(batch).flatMap((task) =>
    proposalsOf(batch, task).map((proposal): Added => ({ ...proposal, after: [task.name] })),
  );
  const others = names.filter((name) => !proposed.some((each) => each.name === name));
  if (proposed.length === 0) throw new OrcaError(`No task of batch ${batch.id} has proposed a follow-up.`);
  if (others.length > 0) throw new OrcaError(`No task has proposed ${listed(others)}.`);
  checkBudget(batch);
  return add(
    helm,
    proposed.filter(({ name }) => names.length === 0 || names.includes(name)),
  );
}

/** What has not landed takes the message itself. For what has, it is the start of a follow-up. */
function send(helm: Helm, task: BatchTask, { id, text, flags }: Message<'send'>): Obey {
  const { batch, record } = helm;
  if (!text.trim()) throw new OrcaError('The message is empty.');
  checkBudget(batch);
  const open = openParts(task)[0] ?? (task.state === 'dropped' ? task : undefined);
  if (open?.state === 'running' && movesEndpoint(flags ?? {}, batch.terms.flags))
    throw new OrcaError(`${task.name} is in a turn, so its endpoint cannot change now.`);
  const post = (name: string): void => record('task.messaged', { task: name, id, text, flags });
  if (open)
    return () => {
      post(open.name);
      steer(helm, [open]);
    };
  const [name = ''] = freeNames(batch, task.name);
  const { verify, agent, allow } = task;
  const after = [task, ...task.amendments].filter(({ commit }) => commit).map((part) => part.name);
  return add(helm, [{ name, prompt: text, after, verify, agent, allow, amends: task.name }], () => post(name));
}

/** Each commit of the task is reverted, the latest first. An earlier try that did not land gives way. */
function undo(helm: Helm, task: BatchTask): Obey {
  const { batch } = helm;
  const address = `${batch.id}/${task.name}`;
  const parts = landedParts(task).reverse();
  const open = openParts(task);
  if (parts.length === 0)
    throw new OrcaError(
      open.length > 0
        ? `${task.name} has not landed. To take it out of the batch: orca cancel ${address}`
        : `${task.name} is not on the branch.`,
    );
  if (open.some(({ state }) => state === 'running' || state === 'queued'))
    throw new OrcaError(`A change to ${task.name} is under way. Wait for it, or first: orca cancel ${address}`);
  const names = freeNames(batch, task.name, parts.length);
  const reverts = parts.map(
    (part, at): Added => ({
      name: names[at] as string,
      prompt: `Revert "${titleOf(part)}"\n\nThe user wants that change taken out again, and all else kept.`,
      after: [part.name, ...names.slice(Math.max(0, at - 1), at)],
      allow: UNQUESTIONED,
      amends: task.name,
      reverts: part.name,
    }),
  );
  return add(helm, reverts, () => {
    for (const { name } of open) helm.record('task.dropped', { task: name, by: 'user' });
  });
}

function drop({ batch, record, signal }: Helm, task: BatchTask): Obey {
  const open = openParts(task);
  if (open.length === 0 && landedParts(task).length > 0)
    throw new OrcaError(`${task.name} has landed. To take it off the branch: orca undo ${batch.id}/${task.name}`);
  return () => {
    for (const { name } of open) record('task.dropped', { task: name, by: 'user' });
    if (open.length > 0) signal({ type: 'DROP', tasks: open.map(({ name }) => name) });
  };
}

function retry(helm: Helm, task: BatchTask): Obey {
  const parts = task.state === 'dropped' ? [task] : openParts(task);
  if (parts.length === 0)
    throw new OrcaError(`${task.name} has finished. Give it more to do: orca send ${helm.batch.id}/${task.name} TEXT`);
  return () => {
    if (task.droppedBy) helm.record('task.dropped', { task: task.name, by: null });
    steer(helm, parts);
  };
}

function update(helm: Helm, { backlog }: Message<'update'>): Obey {
  const { batch, record } = helm;
  const { changes, tasks } = planUpdate(batch, backlog.tasks);
  return () => {
    const added = changes.added.filter((name) => !batch.tasks.has(name));
    record('batch.updated', { ...backlog, tasks });
    for (const name of changes.added) if (!added.includes(name)) record('task.dropped', { task: name, by: null });
    for (const name of changes.dropped) record('task.dropped', { task: name, by: 'backlog' });
    if (tasks.length > 0) steer(helm, [], added);
    if (changes.dropped.length > 0) helm.signal({ type: 'DROP', tasks: changes.dropped });
    return changes;
  };
}

/** An earlier try at it that has not landed gives way, since the user's branch may have moved again. */
function catchUp(helm: Helm, { into, start, commit }: Message<'catch_up'>): Obey {
  const { batch, record } = helm;
  const earlier = [...batch.tasks.values()].filter(({ merges }) => merges).flatMap(openParts);
  const busy = earlier.find(({ state }) => state === 'running' || state === 'queued');
  if (busy) throw new OrcaError(`${into} is already being brought in. Next: orca wait ${batch.id}`);
  const [name = ''] = freeNames(batch, 'merge');
  const prompt = `Merge ${into} into ${batch.header.worktree.branch}\n\nKeep the intent of both branches.`;
  const merges = { start, commit, empty: false, merges: commit };
  return add(helm, [{ name, prompt, after: [], allow: UNQUESTIONED, merges }], () => {
    for (const task of earlier) record('task.dropped', { task: task.name, by: 'user' });
  });
}
