/** `BATCH/TASK`, as the user can paste it into a shell. */
export function addressOf({ batch, task }: { batch: string; task: { name: string } }): string {
  const address = `${batch}/${task.name}`;
  return /^[\p{L}\p{N}_./+@:,-]+$/u.test(address) ? address : `'${address.replaceAll("'", String.raw`'\''`)}'`;
}
