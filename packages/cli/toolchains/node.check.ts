import type { Files } from './project.ts';
import { checkToolchain } from './suite.ts';

/** The app reaches the library through a link in node_modules. */
function files(registry: string, root: object, version: string): Files {
  const app = { name: 'app', type: 'module', dependencies: { '@shop/cart': version, uvu: '0.5.6' } };
  const cart = {
    name: '@shop/cart',
    version: '1.0.0',
    type: 'module',
    exports: './src/index.js',
    dependencies: { 'is-number': '7.0.0' },
  };
  const scripts = { test: 'uvu packages/app test' };
  return {
    '.gitignore': 'node_modules\n',
    '.npmrc': `@tax:registry=${registry}\naudit=false\nupdate-notifier=false\n`,
    'package.json': JSON.stringify({ private: true, scripts, devDependencies: { uvu: '0.5.6' }, ...root }),
    'packages/cart/package.json': JSON.stringify(cart),
    'packages/app/package.json': JSON.stringify(app),
    'packages/app/total.test.js': `import { total } from '@shop/cart';
import { test } from 'uvu';
import { is } from 'uvu/assert';
test('total', () => is(total(100), 120, 'total is ' + total(100)));
test.run();
`,
  };
}

const VERSIONS = ['1.0.0', '2.0.0'];
const PACKUMENT = {
  name: '@tax/rates',
  'dist-tags': { latest: '2.0.0' },
  time: Object.fromEntries(VERSIONS.map((version) => [version, '2024-01-01T00:00:00Z'])),
  versions: Object.fromEntries(
    VERSIONS.map((version) => [
      version,
      { name: '@tax/rates', version, dist: { tarball: `ORIGIN/rates-${version}.tgz` } },
    ]),
  ),
};

const SHARED = {
  source: 'packages/cart/src/index.js',
  adding: (tax: number) => `import 'is-number';\nexport const total = (price) => price + ${tax};\n`,
  usingRates: (name: string, old: boolean) =>
    `${old ? "import 'is-number';\n" : ''}import { ${name} } from '@tax/rates';\nexport const total = (price) => price + ${name};\n`,
  rates: {
    files: (major: number, name: string) => ({
      'package/package.json': `{"name": "@tax/rates", "version": "${major}.0.0"}`,
      'package/index.js': `exports.${name} = 20;\n`,
    }),
    publish: `mkdir -p "$REGISTRY/@tax" && tar czf "$REGISTRY/rates-$MAJOR.0.0.tgz" package
      echo '${JSON.stringify(PACKUMENT)}' >"$REGISTRY/@tax/rates"`,
  },
  overTls: (_: string, certificate: string) => ({ npm_config_cafile: certificate }),
  manifest: 'packages/cart/package.json',
};

checkToolchain({
  ...SHARED,
  name: 'npm workspaces',
  programs: ['npm'],
  files: (registry) => files(registry, { workspaces: ['packages/*'] }, '*'),
  install: () => 'npm install',
  addRates: 'npm install --workspace @shop/cart @tax/rates@1',
  upgradeRates: 'npm install --workspace @shop/cart @tax/rates@2',
  dropOld: 'npm uninstall --workspace @shop/cart is-number',
  installClone: 'npm ci',
  catchUp: 'npm install',
  verifier: 'npm test',
});

checkToolchain({
  ...SHARED,
  name: 'pnpm',
  programs: ['pnpm'],
  files: (registry) => ({ ...files(registry, {}, 'workspace:*'), 'pnpm-workspace.yaml': 'packages: [packages/*]\n' }),
  install: () => 'pnpm install',
  addRates: 'pnpm add --filter @shop/cart @tax/rates@1',
  upgradeRates: 'pnpm add --filter @shop/cart @tax/rates@2',
  dropOld: 'pnpm remove --filter @shop/cart is-number',
  installClone: 'pnpm install --frozen-lockfile',
  catchUp: 'pnpm install',
  verifier: 'pnpm test',
});

checkToolchain({
  ...SHARED,
  name: "Yarn with Plug'n'Play",
  programs: ['yarn'],
  files: (registry) => ({
    ...files(registry, { workspaces: ['packages/*'], scripts: { test: 'node packages/app/total.test.js' } }, '*'),
    '.gitignore': '.yarn\n.pnp.*\n',
    // Giving uvu a peer makes Yarn reach it through a virtual path.
    '.yarnrc.yml': `enableTelemetry: false
unsafeHttpWhitelist: [127.0.0.1]
npmMinimalAgeGate: 0
npmScopes: { tax: { npmRegistryServer: "${registry}" } }
packageExtensions: { "uvu@*": { peerDependencies: { is-number: "*" }, peerDependenciesMeta: { is-number: { optional: true } } } }
`,
  }),
  install: () => 'YARN_NPM_REGISTRY_SERVER=$(npm config get registry) yarn install',
  addRates: 'yarn workspace @shop/cart add @tax/rates@1',
  upgradeRates: 'yarn workspace @shop/cart add @tax/rates@2',
  dropOld: 'yarn workspace @shop/cart remove is-number',
  installClone: 'YARN_NPM_REGISTRY_SERVER=$(npm config get registry) yarn install --immutable',
  overTls: (_, certificate) => ({ YARN_HTTPS_CA_FILE_PATH: certificate }),
  catchUp: 'yarn install',
  verifier: 'yarn test',
});
