// All that a front end may know of sessions, beside `@orca/protocol`.
export { compactionThreshold, exportRequest, listCommands, newSessionId, runUserCommand } from '@orca/runtime';
export { hasStarted } from '@orca/runtime';
export type { Address, TaskAddress } from './addresses.ts';
export { isUnreported, markReported, markUnreported } from './awaited.ts';
export { DEFAULT_BATCH_COST_USD } from './batches.ts';
export { Client, type SpawnOptions } from './client.ts';
export { projectFilter } from './project.ts';
export { diagnoseRemote } from '../remote/remote.ts';
export { diagnoseDaemon } from './diagnose.ts';
