export {
  type Address,
  type Chart,
  chartKit,
  type Decision,
  type Guards,
  type Port,
  type Route,
  type System,
  type Transition,
} from './kit.ts';
export { type RunningChart, startChart } from './run.ts';
