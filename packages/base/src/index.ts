// What every package may use. It runs in a browser too, so what needs Node is in `@orca/base/{files,lock,repository}`.
export * from './errors.ts';
export * from './json-pointer.ts';
export * from './paths.ts';
export * from './proxy.ts';
export * from './queue.ts';
export * from './shell.ts';
export * from './values.ts';
export * from './wording.ts';

export type Environment = Record<string, string | undefined>;
