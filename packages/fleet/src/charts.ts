// The charts alone, for whoever draws them.
import { raceChart } from './race/race-machine.ts';
import { batchChart } from './batch/batch-machine.ts';
import { queueChart } from './batch/queue-machine.ts';
import { taskChart } from './batch/task-machine.ts';
import { trialChart } from './batch/trial-machine.ts';

/** By the names that `state.changed` gives them. */
export const fleetCharts = {
  batch: batchChart,
  queue: queueChart,
  task: taskChart,
  trial: trialChart,
  race: raceChart,
};
