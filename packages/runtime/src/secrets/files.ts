// The files in which people keep secrets.
import { readFileSync, statSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import type { Environment } from '@orca/base';
import { entriesIn } from '@orca/base/files';
import { decodeText } from '@orca/tools';
import { type NamedValue, type Privacy, secretsInFile } from './recognize.ts';

const MAX_FILE_BYTES = 1 << 20;
const MAX_FOLDERS = 10_000;

const words = (list: string): string[] => list.trim().split(/\s+/);

const IN_HOME = words(`
  .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pypirc .pip/pip.conf .condarc
  .m2/settings.xml .m2/settings-security.xml .sbt/.credentials .ivy2/.credentials
  .gem/credentials .local/share/gem/credentials .gemrc .bundle/config
  .composer/auth.json .nuget/NuGet/NuGet.Config .terraformrc .terraform.d/credentials.tfrc.json
  .netrc .git-credentials .gitconfig .pgpass .my.cnf .vault-token
  .aws/credentials .docker/config.json .kube/config .cache/huggingface/token
  .env .bashrc .bash_profile .profile .zshrc .zshenv`);
const IN_CONFIG = words(`
  pip/pip.conf uv/uv.toml pypoetry/auth.toml pnpm/rc composer/auth.json go/env
  gh/hosts.yml git/credentials`);
const NAMED_BY = ['NPM_CONFIG_USERCONFIG', 'npm_config_userconfig', 'PIP_CONFIG_FILE', 'UV_CONFIG_FILE', 'NETRC'];

const DOTENV = /^(?:\.env(?:rc|[._-].*)?|.*\.env|\.dev\.vars)$/i;
const OTHER =
  /^(?:\.(?:npm|yarn|net|pypi)rc|\.yarnrc\.yml|\.mcp\.json|(?:gradle|local)\.properties|auth\.json|pip\.conf|nuget\.config|\.?(?:secrets?|credentials)(?:\.(?:json|toml|ya?ml|properties|ini))?|.*\.(?:pem|key|tfvars)|id_(?:rsa|ecdsa|ed25519))$/i;
const SAMPLE = /[._-](?:example|sample|template|dist)\b/i;
/** Other people's code and built output, where such files are samples or copies. */
const SKIPPED =
  /^(?:node_modules|site-packages|__pycache__|vendor|target|\.?venv|\.(?:git|hg|orca|cache|next|tox|gradle))$/;

export function mayHoldSecrets(fileName: string): boolean {
  return (DOTENV.test(fileName) || OTHER.test(fileName)) && !SAMPLE.test(fileName);
}

/** Where package managers and other tools keep a user's credentials. Most will not exist. */
export function userFiles(env: Environment, home: string): string[] {
  const config = env.XDG_CONFIG_HOME || join(home, '.config');
  const configs = process.platform === 'darwin' ? [config, join(home, 'Library/Application Support')] : [config];
  const cargo = env.CARGO_HOME || join(home, '.cargo');
  return [
    ...IN_HOME.map((name) => `${home}/${name}`),
    ...configs.flatMap((folder) => IN_CONFIG.map((name) => `${folder}/${name}`)),
    ...['credentials.toml', 'credentials', 'config.toml'].map((name) => `${cargo}/${name}`),
    `${env.GRADLE_USER_HOME || join(home, '.gradle')}/gradle.properties`,
    ...NAMED_BY.map((name) => env[name] ?? '').filter((path) => isAbsolute(path)),
  ];
}

/** The files that may hold secrets, a folder at a time and the shallowest first, with how many entries each cost. */
export function* walkProject(root: string): Generator<{ files: string[]; entries: number }> {
  const folders = [root];
  for (const folder of folders) {
    const entries = entriesIn(folder);
    const files: string[] = [];
    for (const entry of entries) {
      const { name } = entry;
      if (name === '.git' || name === '.bundle') files.push(join(folder, name, 'config'));
      if (!entry.isDirectory()) {
        if (mayHoldSecrets(name)) files.push(join(folder, name));
      } else if (folders.length < MAX_FOLDERS && !SKIPPED.test(name)) folders.push(join(folder, name));
    }
    yield { files, entries: entries.length };
  }
}

function privacyOf(path: string): Privacy {
  if (path.endsWith('gem/credentials')) return 'credentials';
  return DOTENV.test(basename(path)) || /secret|credential|^settings.*xml$/i.test(basename(path))
    ? 'private'
    : 'ordinary';
}

export function readSecrets(path: string): NamedValue[] {
  let bytes: Buffer;
  try {
    // Some password managers serve `.env` as a pipe, and reading that might never end.
    const info = statSync(path);
    if (!info.isFile() || info.size > MAX_FILE_BYTES) return [];
    bytes = readFileSync(path);
  } catch {
    // A command cannot read it either.
    return [];
  }
  return secretsInFile(basename(path), decodeText(bytes).replace(/\r\n?/g, '\n'), privacyOf(path));
}
