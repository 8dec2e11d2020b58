export { type Ignored, isInstalled, listIgnored } from './ignored.ts';
export { upperLayers } from './layers.ts';
export { overlayProblem } from './namespace.ts';
export type { LeftBehind, ViewPlan } from './plan.ts';
export { View, type ViewOptions } from './view.ts';
