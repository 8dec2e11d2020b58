export { commandToCatchUp } from './catch-up.ts';
export { type Inquiry, inquiries } from './registries.ts';
export { askForRegistries, type Failure, runStep } from './steps.ts';
export { type Dependencies, dependenciesForSession, supplyDependencies, withoutActiveEnvironment } from './supply.ts';
