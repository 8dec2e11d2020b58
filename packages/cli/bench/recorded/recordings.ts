// Reads recorded runs: mini-swe-agent's, as llm-as-a-verifier publishes them, and those of `orca export --format atif`.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { isInside, isObject, messageOf, OrcaError } from '@orca/base';
import type { Payload } from '@orca/protocol';
import * as z from 'zod';
import { filesOf } from '../../../runtime/src/permissions/command-files.ts';
import { type Envelope, failure } from '../../../tools/src/envelope.ts';
import { reportExit } from '../../../tools/src/shell/report.ts';

export interface RecordedCall {
  name: string;
  arguments: object;
  result: Envelope;
  /** What the call did to the workspace. */
  changed: Payload<'workspace.changed'>[];
}

export interface Recording {
  prompt: string;
  workspace: string;
  /** Undefined: nobody judged the run. */
  solved?: boolean;
  /** The calls of each reply that had any. */
  steps: RecordedCall[][];
  /** Undefined: the run was cut off before the model had finished. */
  answer?: string;
}

const MAX_FILE_BYTES = 256 << 20;
/** Where Terminal-Bench's tasks keep their work. */
const BENCHMARK_WORKSPACE = '/app';
/** How mini-swe-agent's model says that it has finished. */
const SUBMITS = /^echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\s*$/;

const miniSweRun = z.object({
  reward: z.number().nullable(),
  trajectory: z.object({
    steps: z.array(
      z.object({
        message: z.string().nullish(),
        tool_calls: z.array(z.object({ arguments: z.object({ keystrokes: z.string() }) })).nullish(),
        observation: z.object({ results: z.array(z.object({ content: z.string() })) }).nullish(),
      }),
    ),
  }),
});
const miniSweResult = z.object({
  returncode: z.number(),
  output: z.string().optional(),
  output_head: z.string().optional(),
  output_tail: z.string().optional(),
});

const paths = z.array(z.string());
const change = z.object({
  files: paths,
  created: paths.optional(),
  deleted: paths.optional(),
  after: z.string().optional(),
});
const exit = z.object({ command: z.string(), code: z.number().nullable(), stages: z.array(z.number()).optional() });
const orcaExport = z.object({
  extra: z.object({ cwd: z.string() }),
  steps: z.array(
    z.object({
      source: z.string(),
      message: z.string(),
      tool_calls: z
        .array(z.object({ tool_call_id: z.string(), function_name: z.string(), arguments: z.looseObject({}) }))
        .optional(),
      observation: z
        .object({ results: z.array(z.object({ source_call_id: z.string(), content: z.string() })) })
        .optional(),
      extra: z
        .object({
          purpose: z.string().optional(),
          details: z.record(z.string(), z.object({ exit: exit.optional(), empty: z.boolean().optional() })).optional(),
          changed: z.array(change).optional(),
        })
        .optional(),
    }),
  ),
});

/** Undefined for a file of another kind, such as the settings that Harbor keeps beside a trajectory. */
export function readRecording(path: string): Recording | undefined {
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new Error('It is over 256 MiB.');
    const json: unknown = JSON.parse(new TextDecoder().decode(readFileSync(path)));
    if (!isObject(json)) return undefined;
    if ('trajectory' in json) return fromMiniSwe(miniSweRun.parse(json));
    return 'steps' in json ? { ...fromOrca(orcaExport.parse(json)), solved: harborVerdict(path) } : undefined;
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error).split('\n', 2).join('') : messageOf(error);
    throw new OrcaError(`${path} is not a recording that can be read. ${why}`);
  }
}

/** Harbor keeps a trial's trajectory in `agent/`, and its reward in `verifier/`. */
function harborVerdict(trajectory: string): boolean | undefined {
  const path = join(trajectory, '../../verifier/reward.txt');
  return existsSync(path) ? Number(readFileSync(path, 'utf8')) >= 1 : undefined;
}

function fromOrca({ steps, extra }: z.infer<typeof orcaExport>): Recording {
  const replies = steps.filter(({ source, extra }) => source === 'agent' && extra?.purpose === 'work');
  const callsOf = ({ tool_calls = [], observation, extra }: (typeof steps)[number]): RecordedCall[] =>
    tool_calls.map(({ tool_call_id: id, function_name: name, arguments: args }, at) => {
      const content = observation?.results.find(({ source_call_id }) => source_call_id === id)?.content ?? '';
      const [, status, message = 'No result was recorded.', data] = /^(\w+): ([^\n]*)\n?(.*)$/s.exec(content) ?? [];
      return {
        name,
        arguments: args,
        result: { status: status === 'success' ? status : 'error', message, data, details: extra?.details?.[id] },
        changed: at === tool_calls.length - 1 ? (extra?.changed ?? []) : [],
      };
    });
  const last = replies.at(-1);
  return {
    prompt: steps.find(({ source }) => source === 'user')?.message ?? '',
    workspace: extra.cwd,
    steps: replies.map(callsOf).filter((calls) => calls.length > 0),
    answer: last?.tool_calls ? undefined : last?.message,
  };
}

function fromMiniSwe({ reward, trajectory: { steps } }: z.infer<typeof miniSweRun>): Recording {
  const guessChanges = changeGuesser();
  let answer: string | undefined;
  const replies = steps.map(({ tool_calls, observation }) =>
    (tool_calls ?? []).flatMap(({ arguments: { keystrokes: command } }, at): RecordedCall[] => {
      if (SUBMITS.test(command)) {
        // The text beside this call was not written as a last reply, and often only announces the call.
        answer = 'Done.';
        return [];
      }
      const result = resultOf(command, observation?.results[at]?.content);
      return [{ name: 'bash', arguments: { command }, result, changed: guessChanges(command, result.data ?? '') }];
    }),
  );
  // Every task asks for work, and a program's own writes do not show in a command, so some file is taken to change.
  replies.flat()[0]?.changed.push({ files: ['(unknown)'] });
  return {
    prompt: steps[0]?.message ?? '',
    workspace: BENCHMARK_WORKSPACE,
    solved: reward === null ? undefined : reward >= 1,
    steps: replies.filter((calls) => calls.length > 0),
    answer,
  };
}

function resultOf(command: string, content: string | undefined): Envelope {
  if (!content?.startsWith('{')) return failure('No result was recorded.');
  const { returncode, output, output_head, output_tail } = miniSweResult.parse(JSON.parse(content));
  // -1 is the recorder's timeout, and any other negative code a signal.
  const code = returncode < 0 ? null : returncode;
  return reportExit(command, { code, output: output ?? `${output_head}\n${output_tail}` });
}

/**
 * These recordings hold no files, so a command is taken to change those that it plainly writes. It created one if
 * nothing earlier in the run had shown that name.
 */
function changeGuesser(): (command: string, output: string) => RecordedCall['changed'] {
  let seen = '';
  return (command, output) => {
    const { writes, folders } = filesOf(command, BENCHMARK_WORKSPACE, '/root');
    const staysInside = folders.every((folder) => isInside(BENCHMARK_WORKSPACE, folder));
    const files = writes
      .filter((path) => isInside(BENCHMARK_WORKSPACE, path) && (staysInside || command.includes(path)))
      .map((path) => relative(BENCHMARK_WORKSPACE, path));
    const created = files.filter((file) => !seen.includes(basename(file)));
    const removals = command.match(/\brm [^\n;&|]*/g)?.join(' ') ?? '';
    const deleted = files.filter((file) => removals.includes(basename(file)));
    seen += command + output;
    const after = createHash('sha1').update(command).digest('hex');
    return files.length > 0 ? [{ files, created, deleted, after }] : [];
  };
}
