// Which cautions a backlog's `allow:` line accepts in advance.
import type { Allowance, Caution } from './events.ts';

/** Every kind is listed, so that adding one means deciding this. Null: only the user can accept it. */
const ALLOWED_BY: Record<Caution['kind'], Allowance | null> = {
  test_changed: 'test-changes',
  test_lost: 'test-changes',
  test_deleted: 'test-changes',
  test_shrunk: 'test-changes',
  skip_added: 'test-changes',
  no_change: 'no-change',
  // A change to the verifier's own set-up could hide any failure, and not only that of a named test.
  runner_changed: null,
  protected_changed: null,
  not_measured: null,
  ignored_source: null,
  plan_unfinished: null,
  finding_open: null,
  work_dropped: null,
};

export function isAllowed({ kind }: Caution, allow: readonly Allowance[] = []): boolean {
  return allow.some((allowance) => allowance === ALLOWED_BY[kind]);
}
