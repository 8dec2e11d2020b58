// Runs a verifier's command once, in a room or in someone's own folder, and reads what it said of each test.
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellQuote } from '@orca/base';
import { type CommandResult, type Confinement, clip, plainText } from '@orca/tools';
import { removeFolder } from '@orca/workspace/repository';
import { MAX_FILE_BYTES, readRunFile } from '../results/files.ts';
import { readTestReport, reportingVariables, withoutPassingTests } from '../results/index.ts';
import { endsInFailure } from '../results/summaries.ts';
import { RoomError } from '../room/room-error.ts';
import type { Place } from '../room/room.ts';
import { withStrictPipes } from './pipes.ts';
import { failuresOf, type Verdict } from './verdict.ts';

export const MAX_OUTPUT_BYTES = 20_000;

export interface CommandTerms {
  confinement: Confinement;
  timeoutSeconds: number;
  /** Patterns for the JUnit XML that it writes. */
  reports: string[];
  signal?: AbortSignal;
}

function exportsOf(variables: Record<string, string>): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`);
  return `export ${assignments.join(' ')}; `;
}

/** The lines for passing tests go before a long output is cut to its two ends, or they would crowd out its failures. */
async function shownOutput({ output, log }: CommandResult): Promise<string> {
  const all = (log?.complete && (await readRunFile(log.path, MAX_FILE_BYTES))?.text) || '';
  const shown = withoutPassingTests(all);
  return shown === all ? withoutPassingTests(output) : clip(plainText(shown), MAX_OUTPUT_BYTES);
}

/** The verdict names no tree, and is not clean: only a room's caller can say otherwise. */
export async function runCommand(place: Place, command: string, terms: CommandTerms): Promise<Verdict> {
  const { confinement, timeoutSeconds, reports: patterns, signal } = terms;
  await mkdir(place.scratch, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(place.scratch, 'verifier-'));
  try {
    const [reportsFolder, since] = [join(folder, 'reports'), Date.now()];
    await mkdir(reportsFolder);
    const variables = reportingVariables(place.env, { command, root: await place.readableFolder(), reportsFolder });
    const script = exportsOf(variables) + withStrictPipes(command);
    const result = await place.shell.run(script, { confinement, timeoutSeconds, signal, maxBytes: MAX_OUTPUT_BYTES });
    signal?.throwIfAborted();
    const { code, timedOut, log, startError } = result;
    if (startError) throw new RoomError(`The verifier could not start. ${startError}`);
    // `mvn clean verify` fails once on a mounted target folder, which is no fault of the code.
    if (code !== 0 && (await place.removeEmptiedMounts())) return await runCommand(place, command, terms);

    const outputFile = log?.path ?? join(folder, 'output');
    if (!log) await writeFile(outputFile, result.output, { flag: 'wx' });
    const root = await place.readableFolder();
    const tests = await readTestReport({ root, reportsFolder, outputFile, patterns, since });
    if (tests && (timedOut || log?.complete === false)) tests.complete = false;
    const output = await shownOutput(result);
    const passed = code === 0 && !timedOut && failuresOf({ tests }).length === 0 && !endsInFailure(output);
    return { tree: '', command, passed, clean: false, tests, output, exitCode: code, ...(timedOut && { timedOut }) };
  } finally {
    await removeFolder(folder);
  }
}
