export * from './git.ts';
export * from './names.ts';
export { ObjectReader } from './object-reader.ts';
export * from './output.ts';
export { gitCure, gitVersion, OLDEST_GIT } from './version.ts';
