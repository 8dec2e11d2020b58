const OBJECT_ID = /^[\da-f]{40}(?:[\da-f]{24})?$/;
export const STASH = 'refs/stash';
/** Not a real file. In a mark, it lists the refs of a reftable, each as its name and its value. */
export const TABLE_REFS = 'reftable/.refs';

/** The small files of a git folder. */
export interface GitFiles {
  names: string[];
  text(name: string): string;
}

export function isObjectId(value: string | undefined): boolean {
  return OBJECT_ID.test(value ?? '');
}

/** Each ref's object id, or `ref: NAME` for a symbolic one. One that holds anything else is as good as gone. */
export function refsIn(mark: GitFiles): Map<string, string> {
  const packed = [...mark.text('packed-refs').matchAll(/^([\da-f]+) (refs\/\S+)$/gm)];
  const refs = new Map(packed.map(([, id = '', name = '']) => [name, id]));
  for (const name of mark.names.filter((each) => /^refs\/|^(?:worktrees\/[^/]+\/)?HEAD$/.test(each))) {
    const value = mark.text(name).trim();
    if (isObjectId(value) || value.startsWith('ref: refs/')) refs.set(name, value);
    else refs.delete(name);
  }
  for (const [, name = '', value = ''] of mark.text(TABLE_REFS).matchAll(/^([^ \n]+) (.+)$/gm)) refs.set(name, value);
  // A name becomes a path when it is put back.
  return new Map([...refs].filter(([name]) => !name.includes('..')));
}

export function commitAt(refs: Map<string, string>, head: string): string | undefined {
  const value = refs.get(head);
  return isObjectId(value) ? value : refs.get(value?.slice('ref: '.length) ?? '');
}
