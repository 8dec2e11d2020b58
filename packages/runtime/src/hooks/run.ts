import { mkdtemp, open, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellQuote } from '@orca/base';
import { clip, type Shell } from '@orca/tools';
import { type HookAnswer, neverStarted, readAnswer } from './answer.ts';
import type { Hook } from './hook.ts';
import { pinScripts } from './scripts.ts';

/** `updatedInput` may hold a whole file. */
const MAX_STDOUT_BYTES = 4 << 20;
const MAX_STDERR_BYTES = 1 << 20;

interface HookPlace {
  shell: Shell;
  /** A folder that the model's commands and tools cannot reach. */
  privateFolder: string;
  /** The project's root among the session's files, and that folder as commands see it. */
  copy: string;
  projectDir: string;
}

async function readStart(path: string, maxBytes: number): Promise<string> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(maxBytes, (await file.stat()).size)));
    return buffer.toString('utf8', 0, bytesRead);
  } finally {
    await file.close();
  }
}

/** Bash exits with 2 for a command that it cannot parse. It is asked again, since a hook may be quoting a linter. */
async function isUnreadable(command: string, complaint: string, shell: Shell): Promise<boolean> {
  if (!/syntax error|unexpected EOF/.test(complaint)) return false;
  const options = { timeoutSeconds: 10, maxBytes: 1000, confinement: 'none' } as const;
  return (await shell.run(`"$BASH" -n -c ${shellQuote(command)}`, options)).code === 2;
}

/** Such a hook has objected to nothing that the model could mend. But a guard must not just stop guarding. */
function cannotRun({ event, command }: Hook, complaint: string): HookAnswer {
  const problem = `cannot run: ${clip(complaint.trim(), 1000)}`;
  return event === 'PreToolUse' ? { problem, decision: 'ask', reason: `\`${command}\` ${problem}` } : { problem };
}

/** Runs one hook in the session's shell, so that it sees the session's files and cannot outlive it. */
export async function runHook(
  hook: Hook,
  input: object,
  { shell, privateFolder, copy, projectDir }: HookPlace,
  signal?: AbortSignal,
): Promise<{ code: number | null; answer: HookAnswer }> {
  const folder = await mkdtemp(join(privateFolder, 'hook-'));
  try {
    // The shell gives a command no input, and joins its two outputs.
    const [stdin, stderr] = [join(folder, 'stdin'), join(folder, 'stderr')];
    await Promise.all([writeFile(stdin, `${JSON.stringify(input)}\n`), writeFile(stderr, '')]);
    const spare = join(folder, 'trusted');
    const command = pinScripts(hook, copy, projectDir, spare);
    const script = `export CLAUDE_PROJECT_DIR=${shellQuote(projectDir)}; exec <${shellQuote(stdin)} 2>>${shellQuote(stderr)}\n${command}`;
    const { timeoutSeconds } = hook;
    const ran = await shell.run(script, {
      signal,
      timeoutSeconds,
      maxBytes: MAX_STDOUT_BYTES,
      confinement: 'none',
      raw: true,
    });
    if (ran.cancelled) return { code: null, answer: {} };
    if (ran.timedOut) return { code: null, answer: { problem: `was stopped after ${timeoutSeconds} s.` } };
    if (ran.startError) return { code: null, answer: { problem: `did not start: ${ran.startError}` } };
    const complaint = (await readStart(stderr, MAX_STDERR_BYTES)).replaceAll(spare, () => projectDir);
    const broken =
      ran.code === 2 &&
      (neverStarted(hook.command, ran.output, complaint) || (await isUnreadable(command, complaint, shell)));
    if (broken) return { code: 2, answer: cannotRun(hook, complaint) };
    return { code: ran.code, answer: readAnswer(hook.event, ran.code, ran.output, complaint) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
