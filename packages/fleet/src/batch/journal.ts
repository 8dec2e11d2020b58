import type { Transition } from '@orca/actors/chart';
import type { BatchPayload } from '@orca/protocol';
import type { BatchDecision, BatchScope } from './scope.ts';

type Moved = Pick<BatchPayload<'state.changed'>, 'machine' | 'task' | 'trial' | 'from' | 'message'>;

/** Records a transition of any of a batch's machines. */
export function journal(
  { record }: BatchScope,
  moved: Moved,
  { decision, ...transition }: Transition<BatchDecision>,
): void {
  const { numbers = {}, ...words } = decision ?? {};
  record('state.changed', { ...moved, ...transition, ...(Object.keys(numbers).length > 0 && { numbers }), ...words });
}
