// All but the schemas, which take time to build and so have entries of their own.
export * from './allowances.ts';
export * from './attention.ts';
export type * from './batch-events.ts';
export * from './batch-snapshot.ts';
export * from './batch-summary.ts';
export * from './choices.ts';
export type * from './events.ts';
export * from './format.ts';
export * from './outcome.ts';
export * from './snapshot.ts';
export * from './states.ts';
export * from './summary.ts';
export type { Summary } from './summary-schema.ts';
export * from './task-evidence.ts';
export * from './turn.ts';
export * from './verifier.ts';
export * from './wording.ts';
export * from './work.ts';
