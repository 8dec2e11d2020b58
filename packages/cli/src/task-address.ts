import { shellWord } from '@orca/base';

/** `BATCH/TASK`, as the user can paste it into a shell. */
export function addressOf({ batch, task }: { batch: string; task: { name: string } }): string {
  return shellWord(`${batch}/${task.name}`);
}
