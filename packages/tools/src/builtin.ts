import { editFile } from './files/edit-file.ts';
import { readFile } from './files/read-file.ts';
import { writeFile } from './files/write-file.ts';
import { updateGoal, updatePlan } from './planning/index.ts';
import { glob } from './search/glob.ts';
import { grep } from './search/grep.ts';
import { awaitJob } from './shell/await-job.ts';
import { bash } from './shell/bash.ts';
import { stopJob } from './shell/stop-job.ts';
import type { Tool } from './tool.ts';

/** The toolset `shell`. Its descriptions name no tool that it lacks. */
export const shellTools: readonly Tool[] = [
  { ...bash, description: 'Runs a command in a fresh bash, without stdin. Use it to read and edit files too.' },
  awaitJob,
  stopJob,
  { ...updateGoal, description: 'Use when the goal is met and checked, or you cannot go on. Not because it is hard.' },
];

/** The order is part of every request's cached prefix. */
export const builtinTools: readonly Tool[] = [
  readFile,
  writeFile,
  editFile,
  bash,
  awaitJob,
  stopJob,
  glob,
  grep,
  updatePlan,
  updateGoal,
];
