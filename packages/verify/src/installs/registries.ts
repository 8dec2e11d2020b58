// Asks each package manager where it downloads from. The commands run in a sandbox that refuses every host, so no
// registry is contacted, and a manager that cannot print its registry gives it away by trying to reach it.

/** Shell commands. Every URL that they print, and every host that they are refused, is one that downloads need. */
export interface Inquiry {
  command: string;
  /** Runs next, given the hosts found so far. */
  next?: (hosts: string[]) => string;
}

/** So that a registry on loopback is tried through the proxy too. */
const NO_BYPASS = 'export no_proxy= NO_PROXY=';

/** The default index keeps its files on a second host, which pip knows. */
const PIP = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
urls = [options.index_url, *options.extra_index_urls, *options.find_links]
print(*urls, "https://" + PyPI.file_storage_domain if any(PyPI.netloc in url for url in urls) else "")`;

/** Prints the default index's hosts. With the hosts found so far, it does so only if they include that index. */
const PYPI = `
import sys
from pip._internal.models.index import PyPI
if not sys.argv[1:] or PyPI.netloc in sys.argv: print(PyPI.url, "https://" + PyPI.file_storage_domain)`;

/** An environment that uv or Poetry made has no pip, and on Debian neither may the machine's Python. */
function withPip(python: string, script: string, args = ''): string {
  return `${python} -c '${script}' ${args} || { env=$(mktemp -d); python3 -m venv $env && $env/bin/python -c '${script}' ${args}; }`;
}

const CRATE = `[package]
name = "probe"
version = "0.0.0"
[lib]
path = "lib.rs"
[dependencies]
orca-registry-probe = "*"`;

const GRADLE = `
def show = { repositories -> repositories.each { if (it.hasProperty("url")) println "repository " + it.url } }
settingsEvaluated { settings ->
  ["pluginManagement", "dependencyResolutionManagement"].each { if (settings.hasProperty(it)) show(settings[it].repositories) }
}
allprojects { afterEvaluate { show(it.repositories); show(it.buildscript.repositories) } }`;

export const inquiries = {
  npm: (program: string): Inquiry => ({
    // npm will not print a registry that holds a password, and pnpm lists one for @jsr in every project.
    command: `${NO_BYPASS} npm_config_noproxy=
      ${program} config get registry || npm_config_fetch_retries=0 ${program} ping >/dev/null
      ${program} config list | grep -E '^ *"?@[^ ]+:registry' | grep -v @jsr:
      grep -ohE '"resolved": "https?://[^/"]+' package-lock.json npm-shrinkwrap.json | sort -u`,
  }),
  yarn: {
    command: `for key in registry npmRegistryServer; do yarn config get $key | grep ^http; done
      yarn config get npmScopes --json | grep -o '"npmRegistryServer":"[^"]*'; grep '^  resolved ' yarn.lock | cut -d/ -f1-3 | sort -u`,
  },
  pip: (python: string): Inquiry => ({
    command: `${withPip(python, PIP)}; grep -hE '^(-i|--(extra-)?index-url)' *requirements*.txt requirements/*.txt`,
  }),
  poetry: {
    // Any primary source takes the place of the default index.
    command: `sources=$(poetry source show --no-ansi); echo "$sources"
      if ! echo "$sources" | grep -q 'priority.*primary' || echo "$sources" | grep -qi 'name.*: pypi *$'; then ${withPip('python3', PYPI)}; fi`,
  },
  uv: {
    command: `${NO_BYPASS}; echo orca-registry-probe | UV_HTTP_RETRIES=0 uv pip compile --no-cache - >/dev/null
      grep -oE '(registry|url) = "https?://[^/"]+' uv.lock | sort -u`,
    next: (hosts) => `[ -e uv.lock ] || { ${withPip('python3', PYPI, hosts.map((host) => `'${host}'`).join(' '))}; }`,
  },
  go: {
    command: `export GOTOOLCHAIN=local; go env GOPROXY | tr ',|' '  '
      go env GOSUMDB | sed -E '/^off$/d; s|.* ||; s|[+].*||; /:\\/\\//!s|^|https://|'`,
  },
  cargo: {
    command: `${NO_BYPASS} CARGO_NET_RETRY=0; crate=$(mktemp -d); echo '${CRATE}' >"$crate/Cargo.toml"
      cargo generate-lockfile --manifest-path "$crate/Cargo.toml"; cargo update --dry-run`,
    // An index names the host of its crates, and cargo keeps a copy of that.
    next: (hosts) =>
      `for host in ${hosts.map((host) => `'${host.replace(/:\d+$/, '')}'`).join(' ')}; do
        grep -ho '"dl": *"[^"]*' "\${CARGO_HOME:-$HOME/.cargo}/registry/index/$host"-*/config.json; done`,
  },
  maven: (program: string): Inquiry => ({
    // A blocked repository has a mirror at 0.0.0.0.
    command: `${program} -B -o -X validate | grep -E 'Repositories \\(|Cannot access' | grep -oE '\\(https?://[^,) ]+' | grep -v //0.0.0.0 | sort -u`,
  }),
  gradle: (program: string): Inquiry => ({
    command: `script=$(mktemp -d)/init.gradle; echo '${GRADLE}' >"$script"
      ${program} --offline --no-daemon -q -I "$script" help | grep '^repository ' | sort -u`,
  }),
} satisfies Record<string, Inquiry | ((program: string) => Inquiry)>;
