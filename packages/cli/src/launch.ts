// Runs the bundle with V8's code cache, which halves start-up. Node's own compile cache needs Node 22.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { writePrivateSync } from '@orca/base/files';
import { orcaHome, statePath } from '@orca/runtime/home';

/** A hash of the bundle. V8 itself checks only the source's length. */
declare const BUILD: string;

const bundle = join(__dirname, 'cli.cjs');
const name = `${BUILD}-${process.version}-${process.arch}.cache`;
// The build leaves a cache for the Node that ran it. Any other Node keeps its own in the home.
const own = statePath(orcaHome(process.env), 'cache', name);

function read(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}

function save(): void {
  try {
    writePrivateSync(own, script.createCachedData());
  } catch {
    // The next start is only slower.
  }
}

const cachedData = read(join(__dirname, name)) ?? read(own);
const script = new Script(`(function(require,__filename){${readFileSync(bundle, 'latin1')}\n})`, {
  filename: bundle,
  cachedData,
});
// The cache holds the functions that have run, and `exec` runs most of those that any command starts with.
if (!cachedData && process.argv[2] === 'exec') process.on('exit', save);
script.runInThisContext()(require, bundle);
