export { type Ignored, isInstalled, listIgnored } from './ignored.ts';
export { upperLayers } from './layers.ts';
export { isLent, isReplaced, loansOf } from './lent-layer.ts';
export { overlayProblem } from './namespace.ts';
export { type Layer, type LeftBehind, layerSchema, type ViewPlan } from './plan.ts';
export { poetryEnvironments } from './poetry.ts';
export { View } from './view.ts';
