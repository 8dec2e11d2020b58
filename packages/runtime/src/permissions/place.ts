/** What a rule's path is read against. */
export interface PathPlace {
  workspace: string;
  home: string;
  /** In a worktree, the tops of the user's checkout and of the session's copy. */
  alias?: { project: string; copy: string };
}

/** Rules are read against the session's copy, whichever of its two paths the model wrote. */
export function inCopy(path: string, alias: PathPlace['alias']): string {
  const { project, copy = '' } = alias ?? {};
  const moves = project && `${path}/`.startsWith(`${project}/`) && !`${path}/`.startsWith(`${copy}/`);
  return moves ? copy + path.slice(project.length) : path;
}
