import { posix } from 'node:path';
import { checkoutOf, declarationOf, differsFrom, type Reader } from './declaration.ts';
import { inFolder } from './recipe.ts';

/** What the user must run now that their checkout has moved from `before` to `after`. Undefined if nothing. */
export async function commandToCatchUp(reader: Reader, before: string, after: string): Promise<string | undefined> {
  const [was, is] = await Promise.all([declarationOf(reader, before), declarationOf(reader, after)]);
  if (was.key === is.key) return undefined;
  const commands = is.projects.flatMap((project) => {
    const command = differsFrom(was, project) && project.userCommand(checkoutOf(reader));
    return command ? [inFolder(posix.relative(reader.subfolder || '.', project.folder) || '.', command)] : [];
  });
  return reader.terms.install ?? (commands.join(' && ') || undefined);
}
