// Tells the model's experiments from the project's checks. An experiment often fails on purpose, and is never run again.
import { relative, resolve } from 'node:path';
import { isInside } from '@orca/base';
import { scriptIn } from './check-names.ts';
import type { Found } from './find-checks.ts';

/** Captures the entry of a temporary folder that a path is in. */
const TEMPORARY = /^(?:\/private)?\/(?:tmp|var\/tmp|var\/folders\/[^/]+\/[^/]+\/T)(?:\/([^/]+)|$)/;
const IN_SUITE = /(?:^|\/)(?:tests?|specs?|__tests__)\/|\.(?:test|spec)\.\w+$/;

export interface Folders {
  cwd: string;
  /** The session's own temporary folder. */
  scratch?: string;
}

function isTemporary(path: string, { cwd, scratch }: Folders): boolean {
  if (isInside(cwd, path)) return false;
  if (scratch && isInside(scratch, path)) return true;
  const entry = TEMPORARY.exec(path);
  // A project that is itself in /tmp may have its root above the working folder.
  return entry !== null && (entry[1] === undefined || entry[1] !== TEMPORARY.exec(cwd)?.[1]);
}

/**
 * Whether all the files that it names are in a temporary folder. A bare `make test` there may be the project's own, in a
 * build folder. So may the tests of a shell script, if a runner has `summarized` them.
 */
export function runsElsewhere({ line, folder }: Found, folders: Folders, summarized: boolean): boolean {
  const script = scriptIn(line);
  if (script?.endsWith('.sh') && summarized) return false;
  // A word after an option may be where a report goes, as in `--junitxml /tmp/out.xml`.
  const named = script
    ? [script]
    : (line.match(/(?<=(?:^| )[^-\s]\S* )[^-\s]\S*/g) ?? []).filter((word) => /[/.]/.test(word));
  const paths = named.map((word) => resolve(folder, word.replace(/^\$\{?TMPDIR\}?/, '/tmp')));
  return paths.length > 0 && paths.every((path) => isTemporary(path, folders));
}

/** The script that it runs, if that is no part of a test suite. It is an experiment if the session created it. */
export function looseScript({ line, folder }: Found, cwd: string, summarized: boolean): string | undefined {
  const script = scriptIn(line);
  const path = script && relative(cwd, resolve(folder, script));
  return path && !summarized && !IN_SUITE.test(path) ? path : undefined;
}
