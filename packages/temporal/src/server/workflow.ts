// One short workflow for each busy stretch of a session. It knows the session's id and nothing else: messages and
// records travel by git, so no prompt or key can enter Temporal's history.
import { continueAsNew, defineSignal, proxyActivities, setHandler, workflowInfo } from '@temporalio/workflow';

export interface Activities {
  /** Serves the session until it is at rest. False: the worker is stopping, and another must go on. */
  serveTurn(id: string): Promise<boolean>;
}

export async function orcaSession(id: string, takeoverSeconds: number): Promise<void> {
  const activities = proxyActivities<Activities>({
    startToCloseTimeout: '30 days',
    heartbeatTimeout: takeoverSeconds * 1000,
    // Attempts have no limit, since a frozen worker's open polls swallow some. Takeovers are counted on the remote.
    retry: { initialInterval: '1 second', maximumInterval: '10 seconds' },
  });
  let wanted = true;
  setHandler(defineSignal('wake'), () => void (wanted = true));
  while (wanted) {
    if (workflowInfo().continueAsNewSuggested) await continueAsNew(id, takeoverSeconds);
    wanted = false;
    if (!(await activities.serveTurn(id))) wanted = true;
  }
}
