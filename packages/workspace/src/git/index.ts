export * from './git.ts';
export * from './names.ts';
export { ObjectReader } from './object-reader.ts';
export * from './output.ts';
