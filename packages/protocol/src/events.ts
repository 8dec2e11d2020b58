// Every event, and so every journal record. Import its types with `import type`: building these schemas takes
// time that only a reader of journals should pay.
import * as z from 'zod';
import { array, boolean, number, object, string } from 'zod';
import {
  type allowances,
  cautions,
  check,
  diffSize,
  finding,
  flagsSchema,
  hook,
  json,
  limits,
  notice,
  numbers,
  purpose,
  role,
  sender,
  setup,
  status,
  testEvidence,
  usage,
} from './event-parts.ts';
import { teamSchemas } from './team-events.ts';

export { flagsSchema };

export const payloadSchemas = {
  'session.started': setup
    .extend({
      journal_format: number(),
      title: string(),
      cwd: string(),
      worktree: object({
        repository: string(),
        source: string(),
        path: string(),
        branch: string(),
        base: string(),
      }).optional(),
      parent_id: string().optional(),
      // Its name in the team of the session that the user started.
      member: string().optional(),
      forked_from: object({ id: string(), step: number(), before_turn: number().optional() }).optional(),
      race: string().optional(),
      batch: string().optional(),
      // It began with the work of an earlier session in its files.
      carried_over: boolean().optional(),
      role: role.pick({ name: true, prompt: true, read_only: true, max_steps: true }).optional(),
      system: string(),
      tools: array(object({ name: string(), description: string(), parameters: json })),
      flags: flagsSchema,
    })
    .describe('The first record. It fixes the prefix of every request.'),
  'settings.changed': setup
    .extend({ flags: flagsSchema })
    .partial()
    .describe('The user, a fallback or the endpoint changed how requests are made.'),
  'message.received': object({ id: string(), sender, type: string() }).describe(
    'A message was taken in, and is not obeyed again. The records that follow are what came of it.',
  ),
  'turn.started': object({ turn: number(), prompt: string().nullable(), sender: sender.optional(), limits }).describe(
    'A turn began. `prompt` is null for a resume. `sender` is given unless that is the user.',
  ),
  'state.changed': object({
    from: string(),
    to: string(),
    event: string(),
    trigger: string().optional(),
    sender: string().optional(),
    guard: string().nullable(),
    numbers: numbers.optional(),
  }).describe(
    'The machine took a transition. `numbers` decided its guard, and `sender` is the actor that sent its event. If that is `always`, `trigger` is the event after which the guard held.',
  ),
  'steering.queued': object({ text: string(), sender: sender.optional() }).describe(
    'The user, or else `sender`, spoke during a turn.',
  ),
  'steering.taken': object({ count: number() }).describe('Queued steering entered the history.'),
  'prompt.revised': object({ prompt: string(), text: string().nullable() }).describe(
    'The model is sent `text` for this prompt, which named a command or a skill. Null: a hook refused it.',
  ),
  'steering.withdrawn': object({}).describe('The user took back all queued steering, which the model never saw.'),
  'user.command': object({ command: string(), exit_code: number().nullable(), output: string() }).describe(
    'The user ran a command of their own. The model is shown it with their next message.',
  ),
  'user.image': object({ name: string(), url: string() }).describe('The user attached an image to their next message.'),
  'session.renamed': object({ title: string() }).describe('The user gave the session a title.'),
  'note.added': object({ code: string(), text: string(), cleared: array(string()).optional() }).describe(
    'Orca told the model something. `cleared` are the checks that had timed out, and have since passed as jobs.',
  ),
  'hold.started': object({
    reason: z.enum(['setup', 'queued', 'off_peak', 'rate_limit', 'verifier', 'outage', 'balance']),
    until_ms: number().optional(),
    message: string().optional(),
  }).describe(
    'The next request waits for the worktree to be set up, for a free place, for off-peak hours, for a rate limit to ease, or for an outage or an empty balance to end, which `message` quotes; or the verifier waits for others to end.',
  ),
  'step.started': object({ step: number(), purpose, instruction: string().optional() }).describe(
    'A request was sent; again for each retry. `instruction` ends that request only.',
  ),
  'assistant.reasoning.delta': object({ text: string() }).describe('Live only.'),
  'assistant.message.delta': object({ text: string() }).describe('Live only.'),
  'step.failed': object({
    step: number(),
    code: string(),
    message: string(),
    retry_in_ms: number().optional(),
    usage: usage.optional(),
    cost_usd: number().optional(),
  }).describe('A request failed, and its deltas are void.'),
  'step.completed': object({
    step: number(),
    purpose,
    finish_reason: string(),
    kind: z.enum(['calls', 'answer', 'truncated', 'empty', 'reasoning_only', 'announcement', 'broken_markup']),
    usage,
    cost_usd: number(),
    context_tokens: number(),
    reply: object({
      reasoning: string(),
      text: string(),
      calls: array(object({ id: string(), name: string(), arguments: string() })),
      markup: string().optional(),
    }),
  }).describe('The raw reply. `kind` is how Orca read it.'),
  'tool.call.requested': object({
    id: string(),
    name: string(),
    arguments: json,
    repairs: array(string()),
    refusal: string().optional(),
  }).describe('A call after repair. With `refusal`, it will not run.'),
  'tool.call.started': object({ id: string() }).describe('The call is about to run.'),
  'tool.call.output': object({ id: string(), text: string() }).describe("Live only: a running command's output."),
  'tool.call.completed': object({
    id: string(),
    name: string(),
    status: z.enum(['success', 'error']),
    message: string(),
    data: string().optional(),
    details: object({
      diff: string().optional(),
      file: object({
        path: string(),
        hash: string(),
        unseen: array(z.tuple([number(), number()])).optional(),
      }).optional(),
      exit: object({ command: string(), code: number().nullable(), stages: array(number()).optional() }).optional(),
      empty: boolean().optional(),
      remembered: string().optional(),
    }).optional(),
    images: array(string()).optional(),
    cost_usd: number().optional(),
    checks: array(check).optional(),
    cleared: array(string()).optional(),
    unclear: array(string()).optional(),
    outdated: array(string()).optional(),
    stash: array(z.enum(['push', 'pop'])).optional(),
    fingerprint: object({
      call: string(),
      result: string(),
      exact: string().optional(),
      change: string().optional(),
      polls: boolean().optional(),
    }).optional(),
  }).describe(
    "A call's envelope. `checks` are the tests, builds and lints that it proved to pass or fail. Of the checks that were failing, its passes cover those in `cleared`, and may cover those in `unclear`. It started the builds in `outdated` again, with their results hidden. A failure with a `script` does not count if the session created that file. `stash` is what it did with `git stash`. `details.exit.stages` are the exit codes in a command's last pipe.",
  ),
  'plan.updated': object({
    plan: array(object({ step: string(), status: z.enum(['pending', 'in_progress', 'completed']) })),
    stale: boolean(),
  }).describe('`stale`: the latest `update_plan` failed, and this is the last good plan.'),
  'goal.updated': object({
    goal: string().nullable(),
    status: z.enum(['active', 'complete', 'blocked']),
    reason: string().optional(),
  }).describe('A goal was set or reopened, or the model called `update_goal`.'),
  'approval.requested': object({
    id: string(),
    call_id: string(),
    kind: z.enum(['approval', 'question']),
    tool: string(),
    reason: string(),
    detail: string(),
    always: array(string()),
    hosts: array(string()).optional(),
    teammate: object({ name: string(), request_id: string() }).optional(),
  }).describe(
    '`detail` is the exact command, diff or question; `always` lists the patterns that "always" would allow, and `hosts` the refused hosts that it would remember for the project. With `teammate`, a lead puts that member\'s request to the user.',
  ),
  'approval.resolved': object({
    id: string(),
    decision: z.enum(['once', 'always', 'deny', 'answer', 'withdrawn']),
    text: string().optional(),
  }).describe('`text` is the reason for a denial, or the answer to a question.'),
  'hook.started': hook.describe('A hook is about to run.'),
  'hook.completed': hook
    .extend({
      exit_code: number().nullable(),
      decision: z.enum(['allow', 'ask', 'block', 'halt']).optional(),
      reason: string().optional(),
      updated_input: json.optional(),
      problem: string().optional(),
    })
    .describe('A hook ended. With `problem`, it was broken, and decided nothing.'),
  'network.refused': object({ host: string(), name: string().optional() }).describe(
    'The proxy refused a connection. `host` is the entry that would allow it; `name` led to that private address.',
  ),
  'workspace.changed': object({
    files: array(string()),
    created: array(string()).optional(),
    deleted: array(string()).optional(),
    before: string().optional(),
    after: string().optional(),
    total: diffSize.optional(),
  }).describe(
    "A step changed these files, of which it `created` and `deleted` some. `before` and `after` name its snapshots; `total` is the session's whole diff.",
  ),
  'backup.changed': object({ files: array(string()), before: string(), after: string() }).describe(
    "Undo also covers these files, which are no part of the session's diff: they are ignored or large, or changed between steps while a job ran.",
  ),
  'history.changed': object({ before: string(), after: string(), lost: array(string()) }).describe(
    "A command changed the git history of the user's repository. `lost` names the refs that it deleted or set back, `index` if it dropped what was staged, and `objects` if it removed any.",
  ),
  'workspace.undone': object({
    restored: array(string()),
    refused: array(object({ path: string(), why: string() })),
    before: string(),
    after: string(),
    total: diffSize.optional(),
  }).describe('`orca undo` put files back.'),
  'worktree.ready': object({}).describe('Ignored files were copied in, and the setup command passed.'),
  'merge.started': object({ ours: string(), theirs: string() }).describe(
    'The session was handed a merge of these commits to finish.',
  ),
  'worktree.merged': object({ commit: string(), into: string() }).describe(
    "The session's work was merged into a branch.",
  ),
  'worktree.pruned': object({ merged: z.boolean() }).describe(
    "The session's worktree, caches and snapshots were freed. Its journal stays.",
  ),
  'child.spent': object({
    child_id: string(),
    steps: number().optional(),
    tool_calls: number().optional(),
    usage: usage.optional(),
    cost_usd: number().optional(),
  }).describe("A descendant used some of this session's budget."),
  ...teamSchemas,
  'verification.started': object({ command: string() }).describe('The verifier began.'),
  'verification.completed': object({
    command: string(),
    passed: boolean(),
    exit_code: number().nullable(),
    output: string(),
    cleared: array(string()).optional(),
    tree: string().optional(),
    clean: boolean().optional(),
    known_failures: array(string()).optional(),
    new_failures: array(string()).optional(),
    flaky: array(string()).optional(),
    no_tests: boolean().optional(),
    only_known: boolean().optional(),
  }).describe(
    'The verifier ended. `passed`: the work is accepted, which under a ratchet it can be with `known_failures`. `only_known`: it was refused for those alone. `tree` is what a clean room held. A pass covers the failing checks in `cleared`.',
  ),
  'reviewer.completed': object({
    child_id: string(),
    summary: string(),
    findings: array(finding),
    diff_hash: string().optional(),
  }).describe(
    "With `--review`, a fresh reviewer read the session's diff. Its findings go back to the model once. If one is `high`, they are checked again once the diff has changed.",
  ),
  'work.tested': object({
    tree: string(),
    evidence: testEvidence,
    cautions,
    checked_old_tests: boolean(),
    followed_files: array(string()).optional(),
  }).describe(
    "The work's tests were run on the old code, and the old tests on the work's `tree`. `followed_files` are the edited files whose tests the runner named.",
  ),
  'work.reviewed': object({ cautions }).describe(
    "The cautions changed. They name what weakens a pass in all of the session's unmerged work.",
  ),
  'compaction.completed': object({
    method: z.enum(['trim', 'summary', 'journal']),
    before_tokens: number(),
    after_tokens: number(),
    trimmed: array(z.tuple([number(), string()])),
    summary: object({ text: string(), keep_from: number() }).optional(),
  }).describe(
    'The history shrank: `trimmed` replaces results by index, then `summary` replaces all before `keep_from`.',
  ),
  'guardrail.tripped': notice
    .extend({ numbers, ends: status.optional() })
    .describe('A guard stepped in. With `ends`, it ends the turn with that status.'),
  warning: notice.describe('Something the user should know. The turn goes on.'),
  error: notice.describe('What ended the turn as `failed`.'),
  'session.completed': object({
    status,
    reason: string().optional(),
    report: string(),
    verified: boolean(),
    clean: boolean().optional(),
    known_failures: array(string()).optional(),
    unresolved_failures: array(object({ kind: z.enum(['check', 'call']), name: string(), message: string() })),
    files_changed: array(string()),
    ...testEvidence.shape,
    cautions: cautions.optional(),
    remembered: array(string()).optional(),
    open_tasks: array(string()).optional(),
    result: z.unknown().optional(),
    steps: number(),
    usage,
    cost_usd: number(),
  }).describe(
    "A turn's outcome. All but `report` and `result`, which fits the output schema, comes from the journal and not from the model.",
  ),
};

export type EventType = keyof typeof payloadSchemas;
export type Payload<Type extends EventType> = z.infer<(typeof payloadSchemas)[Type]>;

export type OrcaEvent<Type extends EventType = EventType> = {
  [Each in Type]: {
    version: '1';
    session_id: string;
    seq: number;
    timestamp_ms: number;
    type: Each;
    payload: Payload<Each>;
  };
}[Type];

/** What the user chose for a session. Those left out at a resume keep their earlier values. */
export type Flags = z.infer<typeof flagsSchema>;
export type Header = Payload<'session.started'>;
export type Worktree = NonNullable<Header['worktree']>;
export type DiffSize = z.infer<typeof diffSize>;
export type Outcome = Payload<'session.completed'>;
export type Status = Outcome['status'];
export type Caution = z.infer<typeof cautions>[number];
export type Allowance = z.infer<typeof allowances>[number];
export type TestEvidence = z.infer<typeof testEvidence>;
export type Role = z.infer<typeof role>;
export type ReviewFinding = z.infer<typeof finding>;
export type Check = z.infer<typeof check>;
export type Usage = z.infer<typeof usage>;
export type Approval = Payload<'approval.requested'>;
export type Plan = Payload<'plan.updated'>['plan'];
