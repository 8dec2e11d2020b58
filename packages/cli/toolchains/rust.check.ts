import { checkToolchain } from './suite.ts';

function source(tax: string | number, old = true): string {
  return `${old ? 'pub use itoa;\n\n' : ''}pub fn total(price: u32) -> u32 {\n    price + ${tax}\n}\n`;
}

function manifest(name: string, major = 1): string {
  return `[package]\nname = "${name}"\nversion = "${major}.0.0"\nedition = "2021"\n`;
}

checkToolchain({
  name: 'Rust',
  programs: ['cargo', 'cc'],
  files: (registry) => ({
    // A library may ignore its lockfile, and cannot build offline without it.
    '.gitignore': 'target\nCargo.lock\n',
    '.cargo/config.toml': `[registries.tax]\nindex = "sparse+${registry}/"\n`,
    'Cargo.toml': `${manifest('shop')}\n[dependencies]\nitoa = "=1.0.15"\n`,
    'tests/total.rs':
      '#[test]\nfn total() {\n    let got = shop::total(100);\n    assert!(got == 120, "total is {got}");\n}\n',
  }),
  source: 'src/lib.rs',
  adding: source,
  usingRates: (name, old) => source(`rates::${name.toUpperCase()}`, old),
  rates: {
    files: (major, name) => ({
      [`rates-${major}.0.0/Cargo.toml`]: manifest('rates', major),
      [`rates-${major}.0.0/src/lib.rs`]: `pub const ${name.toUpperCase()}: u32 = 20;\n`,
    }),
    publish: `version=$MAJOR.0.0 && mkdir -p "$REGISTRY/ra/te" && tar czf "$REGISTRY/rates-$version.crate" rates-$version
      sum=$(shasum -a 256 "$REGISTRY/rates-$version.crate" | cut -c-64)
      echo '{"name": "rates", "vers": "'$version'", "deps": [], "features": {}, "cksum": "'$sum'"}' >>"$REGISTRY/ra/te/rates"
      echo '{"dl": "ORIGIN/{crate}-{version}.crate"}' >"$REGISTRY/config.json"`,
  },
  install: () => 'cargo fetch',
  addRates: 'cargo add --registry tax rates@1 && cargo fetch',
  upgradeRates: 'cargo add --registry tax rates@2 && cargo fetch',
  dropOld: 'cargo remove itoa',
  installClone: '',
  overTls: (_, certificate) => ({ CARGO_HTTP_CAINFO: certificate }),
  manifest: 'Cargo.toml',
  verifier: 'cargo test',
});
