import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';

const here = (path) => join(import.meta.dirname, path);

/** Lays out the machines as they are defined now. Node 20 cannot import TypeScript, hence the bundle. */
async function drawMachines() {
  const { outputFiles } = await build({
    stdin: {
      contents: `
        import { describeMachine, MACHINES } from './describe.ts';
        import { layOut } from './layout.ts';
        const drawings = {};
        for (const name of Object.keys(MACHINES)) drawings[name] = await layOut(describeMachine(name));
        export default drawings;`,
      resolveDir: here('src/chart'),
    },
    alias: { '@viz-js/viz': import.meta.resolve('@viz-js/viz') },
    external: ['file:*'],
    bundle: true,
    format: 'esm',
    platform: 'node',
    write: false,
  });
  return (await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`)).default;
}

export async function buildPage(outdir) {
  await build({
    entryPoints: [
      { in: here('src/page/main.tsx'), out: 'page' },
      { in: here('src/page/bridge/main.ts'), out: 'bridge' },
      { in: here('src/page/styles/index.css'), out: 'page' },
      ...['page.html', 'bridge.html', 'icon.svg'].map((name) => here(`src/page/${name}`)),
    ],
    outdir: join(outdir, 'inspector'),
    entryNames: '[name]',
    loader: { '.html': 'copy', '.svg': 'copy' },
    define: { DRAWINGS: JSON.stringify(await drawMachines()) },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    logLevel: 'warning',
  });
  // ELK lays out task graphs. It is shipped as its makers built it, with its own licence.
  for (const [from, to] of [
    ['lib/elk-worker.min.js', 'elk-worker.js'],
    ['LICENSE.md', 'elk-worker.LICENSE.md'],
  ])
    await copyFile(new URL(import.meta.resolve(`elkjs/${from}`)), join(outdir, 'inspector', to));
}
