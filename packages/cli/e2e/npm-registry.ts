// An npm registry on loopback, and the manifests of projects that use it.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** By name and version, as in `rates@1.0.0`: the package's files, besides its manifest. */
type Packages = Record<string, Record<string, string>>;

function pack(name: string, version: string, files: Record<string, string>): Buffer {
  const folder = mkdtempSync(join(tmpdir(), 'orca-package-'));
  mkdirSync(join(folder, 'package'));
  for (const [path, text] of Object.entries({ 'package.json': JSON.stringify({ name, version }), ...files }))
    writeFileSync(join(folder, 'package', path), text);
  const archive = execFileSync('tar', ['-czf', '-', 'package'], { cwd: folder });
  rmSync(folder, { recursive: true });
  return archive;
}

export async function npmRegistry(packages: Packages) {
  const state = { down: false, downloads: [] as string[] };
  const server = createServer(({ url = '' }, response) => {
    const named = published.filter(({ name }) => url === `/${name}`);
    const archive = published.find(({ dist }) => dist.tarball === origin + url);
    if (state.down) return void response.writeHead(503).end();
    if (archive) state.downloads.push(`${archive.name}@${archive.version}`);
    if (archive) return void response.end(archive.bytes);
    const versions = Object.fromEntries(named.map(({ name, version, dist }) => [version, { name, version, dist }]));
    response.writeHead(named.length > 0 ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ name: named[0]?.name, 'dist-tags': { latest: named.at(-1)?.version }, versions }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const origin = `http://${address}`;
  const published = Object.entries(packages).map(([id, files]) => {
    const [name = '', version = ''] = id.split('@');
    const bytes = pack(name, version, files);
    const integrity = `sha512-${createHash('sha512').update(bytes).digest('base64')}`;
    return { name, version, bytes, dist: { tarball: `${origin}/${name}-${version}.tgz`, integrity } };
  });

  /** A package.json and its lockfile. */
  function manifests(dependencies: Record<string, string>, more: object = {}): Record<string, string> {
    const locked = Object.entries(dependencies).map(([name, version]) => {
      const { dist } = published.find((each) => each.name === name && each.version === version) ?? {};
      const resolved = dist?.tarball ?? `${origin}/${name}-${version}.tgz`;
      return [`node_modules/${name}`, { version, resolved, integrity: dist?.integrity }];
    });
    const lockfile = { lockfileVersion: 3, packages: { '': { dependencies }, ...Object.fromEntries(locked) } };
    return {
      'package.json': `${JSON.stringify({ dependencies, ...more }, null, 2)}\n`,
      'package-lock.json': `${JSON.stringify(lockfile, null, 2)}\n`,
    };
  }
  return { address, state, manifests, npmrc: `registry=${origin}\naudit=false\nfund=false\n` };
}
