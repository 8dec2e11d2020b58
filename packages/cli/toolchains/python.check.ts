import { checkToolchain } from './suite.ts';

function pyproject(backend: string, requires: string, more = ''): string {
  return `[build-system]
requires = ["${requires}"]
build-backend = "${backend}"

[project]
name = "shop"
version = "1.0"
requires-python = ">=3.11"
dependencies = ["six"]
${more}`;
}

const FILES = {
  '.gitignore': '.venv\n__pycache__\n*.egg-info\n',
  'tests/test_total.py':
    'from shop import total\n\ndef test_total():\n    assert total(100) == 120, f"total is {total(100)}"\n',
};

// The registry mirrors the real packages too, since a resolver asks one index about all of them.
const PUBLISH = `
python3 -m zipfile -c rates-$MAJOR.0-py3-none-any.whl rates.py rates-$MAJOR.0.dist-info
[ $MAJOR = 2 ] || python3 -m pip download -q --disable-pip-version-check --only-binary :all: \\
  six==1.17.0 pytest==8.4.2 setuptools==80.9.0 hatchling==1.27.0 editables==0.5 colorama==0.4.6
for wheel in *.whl; do
  folder=$REGISTRY/$(echo "\${wheel%%-*}" | tr A-Z_ a-z-)
  mkdir -p "$folder" && mv "$wheel" "$folder"
  echo "<a href='$wheel'>$wheel</a>" >>"$folder/index.html"
done`;

const SHARED = {
  source: 'src/shop/__init__.py',
  adding: (tax: number) => `import six\n\ndef total(price):\n    return price + ${tax}\n`,
  usingRates: (name: string, old: boolean) =>
    `import rates${old ? ', six' : ''}\n\ndef total(price):\n    return price + rates.${name}\n`,
  rates: {
    files: (major: number, name: string) => ({
      'rates.py': `${name} = 20\n`,
      [`rates-${major}.0.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: rates\nVersion: ${major}.0\n`,
      [`rates-${major}.0.dist-info/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      [`rates-${major}.0.dist-info/RECORD`]: `rates.py,,\n${['METADATA', 'WHEEL', 'RECORD'].map((file) => `rates-${major}.0.dist-info/${file},,\n`).join('')}`,
    }),
    publish: PUBLISH,
  },
  manifest: 'pyproject.toml',
};

checkToolchain({
  ...SHARED,
  name: 'pip',
  programs: ['python3'],
  files: () => ({ ...FILES, 'pyproject.toml': pyproject('setuptools.build_meta', 'setuptools') }),
  install: (registry) => `python3 -m venv .venv
    .venv/bin/pip config set --user global.index-url ${registry}
    .venv/bin/pip install -e . pytest`,
  addRates: `perl -pi -e 's/"six"/"six", "rates==1.0"/' pyproject.toml && .venv/bin/pip install -e .`,
  upgradeRates: `perl -pi -e 's/rates==1/rates==2/' pyproject.toml && .venv/bin/pip install -e .`,
  dropOld: `perl -pi -e 's/"six", //' pyproject.toml`,
  installClone: 'python3 -m venv .venv && .venv/bin/pip install -e . pytest',
  overTls: (url, certificate) => ({ PIP_INDEX_URL: url, PIP_CERT: certificate }),
  catchUp: '.venv/bin/pip install -e .',
  verifier: '.venv/bin/pytest -q',
});

checkToolchain({
  ...SHARED,
  name: 'uv',
  programs: ['python3', 'uv'],
  files: (registry) => ({
    ...FILES,
    'pyproject.toml': pyproject(
      'hatchling.build',
      'hatchling',
      `\n[dependency-groups]\ndev = ["pytest"]\n\n[[tool.uv.index]]\nurl = "${registry}"\ndefault = true\n`,
    ),
  }),
  install: () => 'uv sync',
  addRates: 'uv add rates==1.0',
  upgradeRates: 'uv add rates==2.0',
  dropOld: 'uv remove six',
  installClone: 'uv sync --locked',
  overTls: (_, certificate) => ({ SSL_CERT_FILE: certificate }),
  catchUp: 'uv sync',
  verifier: 'uv run pytest -q',
});

checkToolchain({
  ...SHARED,
  name: 'Poetry',
  programs: ['python3', 'poetry'],
  files: (registry) => ({
    ...FILES,
    'pyproject.toml': pyproject(
      'poetry.core.masonry.api',
      'poetry-core',
      `\n[dependency-groups]\ndev = ["pytest"]\n\n[[tool.poetry.source]]\nname = "own"\nurl = "${registry}"\n`,
    ),
  }),
  install: () => 'poetry install',
  addRates: 'poetry add rates==1.0',
  upgradeRates: 'poetry add rates==2.0',
  dropOld: 'poetry remove six',
  installClone: 'poetry install',
  overTls: (_, certificate) => ({ REQUESTS_CA_BUNDLE: certificate }),
  catchUp: 'poetry install',
  verifier: 'poetry run pytest -q',
});
