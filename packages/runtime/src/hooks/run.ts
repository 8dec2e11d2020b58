import { mkdtemp, open, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Shell } from '@orca/tools';
import { type HookAnswer, readAnswer } from './answer.ts';
import type { Hook } from './hook.ts';
import { pinScripts, shellQuote } from './scripts.ts';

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
    const command = pinScripts(hook, copy, projectDir, join(folder, 'trusted'));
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
    const complaint = await readStart(stderr, MAX_STDERR_BYTES);
    return { code: ran.code, answer: readAnswer(hook.event, ran.code, ran.output, complaint) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
