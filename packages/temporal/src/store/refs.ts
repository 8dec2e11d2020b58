// Where a session is kept on the remote. Its work is apart, so that following a journal fetches no project.

export function sessionRefs(id: string): string {
  return `refs/orca/sessions/${id}/`;
}

/** A chain of commits. The first line of each message is the state, and the rest are the records that it adds. */
export function journalRef(id: string): string {
  return `${sessionRefs(id)}journal`;
}

export function inboxRefs(id: string): string {
  return `${sessionRefs(id)}inbox/`;
}

export function workRef(id: string): string {
  return `refs/orca/work/${id}`;
}
