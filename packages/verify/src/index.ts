export { causeOf, describeCaveats, describeEnding, describeFailures } from './judge/explain.ts';
export { Judge, type Question } from './judge/judge.ts';
export { type Ruling, ruleOn, ruleOnEach } from './judge/ruling.ts';
export { runCommand } from './judge/run-command.ts';
export type { Grade, Host } from './judge/trial.ts';
export { failuresOf, type Verdict } from './judge/verdict.ts';
export { type Project, storeOf } from './project.ts';
export { RoomError } from './room/room-error.ts';
export type { Place } from './room/room.ts';
