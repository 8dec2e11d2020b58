export { builtinTools, shellTools } from './builtin.ts';
export { prepareCall } from './calls/prepare.ts';
export * from './envelope.ts';
export { hashFile } from './files/disk.ts';
export { showImage } from './files/image.ts';
export { type FileView, resolveRealPath } from './files/paths.ts';
export type { Masks, MaskStream } from './masks.ts';
export { coversHost, entryForUrl } from './network/hosts.ts';
export type { NetworkPolicy } from './network/route.ts';
export * from './planning/index.ts';
export { ripgrepPath } from './search/ripgrep.ts';
export { runTool } from './run-tool.ts';
export {
  type Boundary,
  type Confinement,
  classifyPath,
  findBoundary,
  hiddenFromSearch,
  type Sealed,
} from './sandbox/boundary.ts';
export { verifierDenial } from './sandbox/denial.ts';
export { sandboxProblem } from './sandbox/problem.ts';
export type { Location } from './sandbox/sandbox.ts';
export { filterSavedLog } from './shell/report.ts';
export { plainText } from './shell/output.ts';
export { type CommandResult, Shell, type ShellOptions } from './shell/shell.ts';
export { signalGroup } from './shell/processes.ts';
export { enterFolder } from './shell/spawn.ts';
export { clip, joinEnds } from './text/clip.ts';
export { decodeText, detectCodec } from './text/encoding.ts';
export * from './tool.ts';
