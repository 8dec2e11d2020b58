import { homeProblem, orcaHome } from '@orca/runtime';
import { inert } from '@orca/protocol';
import { messageOf } from '@orca/base';
import { createProgram } from './program.ts';

// A reader that has gone, such as `head`, is no reason to abandon work half done.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

// A full disk does not stop the work either, but a script must learn that the output was cut.
process.stdout.once('error', ({ code = '' }: NodeJS.ErrnoException) => {
  if (!['ENOSPC', 'EDQUOT', 'EFBIG'].includes(code)) return;
  process.stderr.write(`orca: The output is incomplete, since there is no room for it (${code}).\n`);
  process.on('exit', () => (process.exitCode ||= 1));
});

// A library's notice that a feature is experimental, as for a SOCKS proxy, is nothing that a user can act on.
const [printWarning] = process.listeners('warning');
process.removeAllListeners('warning').on('warning', (warning) => {
  if (warning.name !== 'ExperimentalWarning') printWarning?.(warning);
});

/** An unusable folder first shows as the failure of some call deep inside it, which names neither cause nor fix. */
function explain(error: unknown): string {
  if (process.env.ORCA_DEBUG && error instanceof Error && error.stack) return error.stack;
  const message = messageOf(error);
  if (/ENOENT.*uv_cwd/.test(message)) return 'The current folder has been deleted. Change to one that exists.';
  return (/\b(EACCES|EPERM|EROFS|ENOTDIR)\b/.test(message) && homeProblem(orcaHome(process.env))) || message;
}

createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    process.stderr.write(`orca: ${inert(explain(error))}\n`);
    process.exitCode = 1;
  });
