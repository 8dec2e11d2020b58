// Which ignored files a build or an install can make again. A name that is missing here costs a copy, or a folder
// that commands cannot write. One that is wrongly here costs the user's files, so a vague name needs its tool beside it.
import { closeSync, existsSync, openSync, readdirSync, readSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { onDisk } from '../git/names.ts';

const FOLDER =
  /^(?:node_modules|bower_components|jspm_packages|Pods|Carthage|DerivedData|site-packages|__py(?:cache|packages)__|.*\.(?:egg-info|dist-info)|dist(?:-(?:ssr|electron|newstyle))?|_?build|cmake-build-.*|CMakeFiles|target|zig-out|_site|storybook-static|coverage|htmlcov|test-results|playwright-report|\.?cache|\.?[\w.-]+[_-]cache|\.(?:angular|astro|build|cxx|dart_tool|deps|direnv|docusaurus|eggs|elixir_ls|expo|gradle|hypothesis|kotlin|libs|next|nox|nuxt|nx|nyc_output|output|pixi|pnpm-store|stack-work|svelte-kit|tap|terraform|tox|turbo|vite|vs|yarn))$/;
const FOLDER_BESIDE: [folder: RegExp, manifest: RegExp][] = [
  [/^vendor$/, /^(?:composer\.json|go\.mod|Gemfile|Cargo\.toml)$/],
  [/^deps$/, /^(?:mix\.exs|rebar\.config)$/],
  [/^(?:bin|obj)$/, /\.(?:cs|fs|vb|vcx)proj$|^\.classpath$/],
  [/^out$/, /^(?:tsconfig\.json|next\.config\.\w+|BUILD\.gn|foundry\.toml|build\.(?:mill|sc)|.*\.iml)$/],
  [/^(?:lib|esm?|cjs)$/, /^tsconfig\.json$/],
  [/^(?:Library|Temp)$/, /^ProjectSettings$/],
];
/** Tools mark their folders with these: any cache, a Python or conda environment, a CMake or Meson build. */
const MARKERS = ['CACHEDIR.TAG', 'pyvenv.cfg', 'conda-meta', 'CMakeCache.txt', 'meson-info'];
const FILE =
  /\.(?:py[co]|[oa]|lo|so|dylib|dll|exe|class|rlib|gc(?:da|no|h)|tsbuildinfo|(?:[cm]?js|css|ts)\.map|pid)$|^\.(?:DS_Store|.*\.sw[m-p]|\w+cache|coverage|pnp\..*)$/;
const OUTPUT = /(?:^|\/)(?:dist|_?build|out)(?:\/|$)/;
const BUILT = /\.(?:[cm]?js|d\.[cm]?ts|css|html|wasm|jar|whl|gz|zip|bin|lock|d|py|doctree|pickle)$/;
/** Git puts these in every new repository. */
const SAMPLE_HOOK = /\/\.git\/hooks\/[^/]+\.sample$/;
/** ELF, and Mach-O for one or several processors. */
const PROGRAM = /^(?:7f454c46|cffaedfe|cafebabe)$/;

/** `name` is ignored, and relative to `root`. */
export function isRegenerable(root: string, name: string, stats: Stats): boolean {
  const base = posix.basename(name);
  if (stats.isFile())
    return FILE.test(base) || SAMPLE_HOOK.test(name) || ((stats.mode & 0o100) !== 0 && isProgram(onDisk(root, name)));
  if (!stats.isDirectory()) return base === 'node_modules';
  if (FOLDER.test(base) || isMarked(root, name)) return true;
  const manifest = FOLDER_BESIDE.find(([folder]) => folder.test(base))?.[1];
  return !!manifest && readdirSync(onDisk(root, posix.dirname(name))).some((sibling) => manifest.test(sibling));
}

/** Whether a name is, or lies in, a folder of build output in which people also keep files of their own. */
export function isInOutput(name: string): boolean {
  return OUTPUT.test(name);
}

/** Whether a file in such a folder is of a kind that a build writes over. */
export function looksBuilt(name: string): boolean {
  return isInOutput(name) && BUILT.test(name);
}

/** Whether a tool has marked this folder as its own, which holds even if the user forgot to ignore it. */
export function isMarked(root: string, folder: string): boolean {
  return MARKERS.some((marker) => existsSync(onDisk(root, `${folder}/${marker}`)));
}

function isProgram(path: Buffer): boolean {
  const [file, magic] = [openSync(path, 'r'), Buffer.alloc(4)];
  try {
    readSync(file, magic);
    return PROGRAM.test(magic.toString('hex'));
  } finally {
    closeSync(file);
  }
}
