export * from './snapshots.ts';
export * from './store.ts';
export { TooLarge } from './survey.ts';
export * from './tally.ts';
export * from './undo.ts';
export { type FileChange, TICK_MS } from './version.ts';
