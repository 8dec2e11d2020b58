import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { secretsInText } from './recognize.ts';
import { Secrets } from './secrets.ts';

const LONG = 'dummy0Qx7Lm2Vb9Tz4Kp1Wd8Rc5';
type Files = Record<string, string | Buffer>;

/** `files` are relative to the project, and the home is `../home`. */
function project({ env = {}, files = {}, tracked }: { env?: Record<string, string>; files?: Files; tracked?: Files }) {
  const top = mkdtempSync(join(tmpdir(), 'orca-secrets-'));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const [root, home] = [join(top, 'project'), join(top, 'home')];
  const base = { PATH: process.env.PATH, HOME: home };
  const put = (more: Files) => {
    for (const [path, content] of Object.entries(more)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    }
  };
  mkdirSync(root);
  if (tracked) {
    put(tracked);
    const commit = 'git init -q && git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm start';
    execFileSync('sh', ['-c', commit], { cwd: root, env: base });
  }
  put(files);
  return { root, put, secrets: new Secrets({ apiKeys: [], env: { ...base, ...env }, home, root }) };
}

describe('a secret', () => {
  test.each(['base64', 'base64url', 'hex'])('is masked in %s, wherever it starts', (encoding) => {
    const { secrets } = project({ files: { '.env': `API_TOKEN=${LONG}???>>>\n` } });
    for (const user of ['a:', 'me:', 'you:']) {
      const encoded = Buffer.from(`${user}${LONG}???>>>\n`).toString(encoding);
      const masked = secrets.mask(`Authorization: Basic ${encoded}`);
      expect(masked).toMatch(/^Authorization: Basic \S{0,8}\[secret hidden: encoded API_TOKEN[ \d]*\]\S{0,5}$/);
      expect(secrets.unmask(masked)).toBe(`Authorization: Basic ${encoded}`);
    }
  });
  test.each([
    ['GITHUB_TOKEN', LONG],
    ['AWS_SECRET_ACCESS_KEY', `/${LONG}`],
    ['PGPASSWORD', LONG],
    ['MYSQL_PWD', LONG],
    ['SECRET_KEY_BASE', LONG],
    ['STRIPE_KEY', LONG],
    ['TF_TOKEN_app_example_test', LONG],
    ['npm_config__auth', LONG],
    ['ORG_GRADLE_PROJECT_signingKey', LONG],
    ['BUNDLE_GEMS__EXAMPLE__TEST', `me:${LONG}`],
    ['ANYTHING', `ghp_${LONG}`],
    ['DATABASE_URL', `postgres://app:${LONG}@db.test/app`],
    ['https_proxy', `http://me:p@${LONG}@proxy.test:3128`],
    ['SENTRY_DSN', `https://${LONG}@sentry.test/1`],
    ['FEED', `https://a.test/feed?user=me&token=${LONG}&page=1`],
    ['SLACK_WEBHOOK_URL', `https://hooks.test/services/${LONG}`],
    ['CONNECTION', `Server=db;Password=${LONG};Pooling=true`],
    ['MAVEN_OPTS', `-Xmx1g -Drepo.password=${LONG} -q`],
    ['COMPOSER_AUTH', `{"http-basic":{"a.test":{"username":"me","password":"${LONG}"}}}`],
    ['DEPLOY_PRIVATE_KEY', `-----BEGIN PRIVATE KEY-----\n${LONG}\nAAAA\n-----END PRIVATE KEY-----`],
  ])('in the variable %s is masked', (name, value) => {
    const { secrets } = project({ env: { [name]: value } });
    expect(secrets.mask(`${name}=${value}\nfailed with ${value}.`)).not.toContain(LONG);
  });

  test.each([
    ['.env', `export API_TOKEN="${LONG}" # live\n`],
    ['.env', `\ufeffAPI_TOKEN = ${LONG} # live\r\n`],
    ['.env', `# OLD_TOKEN=${LONG}\n`],
    ['.env', `STRIPE=${LONG}\n`],
    ['.env', `SIGNING_KEY="first line\n${LONG}\nlast"\n`],
    ['.env', Buffer.from(`\ufeffAPI_TOKEN=${LONG}\r\n`, 'utf16le')],
    ['apps/api/.env.local', `api_token='${LONG}'`],
    ['config/master.key', `${LONG}\n`],
    ['certs/dev.pem', `-----BEGIN RSA PRIVATE KEY-----\n${LONG}\n-----END RSA PRIVATE KEY-----\n`],
    ['.mcp.json', `{"mcpServers":{"a":{"headers":{"Authorization":"Bearer ${LONG}"}}}}`],
    ['.git/config', `[remote "origin"]\n\turl = https://me:${LONG}@git.test/r.git\n`],
    ['.git/config', `[http]\n\textraheader = AUTHORIZATION: basic ${LONG}\n`],
    ['../home/.npmrc', `//registry.test/:_authToken=${LONG}\n`],
    ['../home/.npmrc', `//registry.test/:_password="${LONG}"\n`],
    ['../home/.yarnrc', `"//registry.test/:_authToken" "${LONG}"\n`],
    ['../home/.yarnrc.yml', `npmScopes:\n  a:\n    npmAuthToken: ${LONG}\n`],
    ['../home/.m2/settings.xml', `<server><id>a</id><password>${LONG}</password></server>`],
    ['../home/.m2/settings.xml', `<server>\n<password>\n  ${LONG}\n</password></server>`],
    ['../home/.m2/settings.xml', `<property><name>Private-Token</name><value>${LONG}</value></property>`],
    ['../home/.m2/settings-security.xml', `<settingsSecurity><master>{${LONG}=}</master></settingsSecurity>`],
    ['../home/.gradle/gradle.properties', `org.gradle.daemon=true\nrepoPassword=${LONG}\n`],
    ['../home/.gradle/gradle.properties', `gpr.key=${LONG}\n`],
    ['../home/.config/pip/pip.conf', `[global]\nindex-url = https://me:${LONG}@index.test/simple\n`],
    ['../home/.gem/credentials', `---\n:rubygems_api_key: ${LONG}\n`],
    ['../home/.gem/credentials', `---\n:github: Bearer ${LONG}\n`],
    ['../home/.gem/credentials', `---\nhttps://gems.test/private: ${LONG}\n`],
    ['../home/.bundle/config', `---\nBUNDLE_GEMS__TEST: "me:${LONG}"\n`],
    ['../home/.cargo/credentials', `[registry]\ntoken = "${LONG}"\n`],
    ['../home/.nuget/NuGet/NuGet.Config', `<add key="ClearTextPassword" value="${LONG}" />`],
    ['../home/.docker/config.json', `{"auths":{"a.test":{"auth":"${LONG}"}}}`],
    ['../home/.netrc', `machine a.test login me password ${LONG}\n`],
    ['../home/.pgpass', `db:5432:*:me:${LONG}\n`],
  ])('in %s is masked: %#', (path, content) => {
    const { secrets } = project({ files: { [path]: content } });
    expect(secrets.mask(typeof content === 'string' ? content : `is ${LONG}`)).not.toContain(LONG);
  });

  test('is masked as JSON and a URL spell it, and when a tool has cut it', () => {
    const value = `a"b/${LONG}`;
    const { secrets } = project({ env: { A_TOKEN: value } });
    expect(secrets.mask(JSON.stringify({ value }) + encodeURIComponent(value))).not.toMatch(/dummy|a%22|a\\/);
    expect(secrets.mask(`${value.slice(0, 12)}\n[... 9 bytes omitted ...]\n${value.slice(-9)}`)).toMatch(
      /^\[secret hidden: part of A_TOKEN\]\n.*\n\[secret hidden: part of A_TOKEN\]$/,
    );
  });

  test('is learnt from a new file, a deep one, a named one and a URL in output', async () => {
    const filler = Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`d${i}/a`, '']));
    const { secrets, root, put } = project({ files: { ...filler, 'z/y/x/.env': `TOKEN=deep${LONG}` } });
    secrets.mask('');
    put({ '.env': `TOKEN=new${LONG}`, '../other/.env': `TOKEN=other${LONG}` });
    await secrets.survey(1);
    secrets.refresh(root, 'cat ../other/.env');
    secrets.notice(`url: mysql://me:seen${LONG}@db.test or mysql://user:password@host`);
    expect(secrets.mask(['deep', 'new', 'other', 'seen'].map((word) => word + LONG).join(' '))).not.toContain(LONG);
    expect(secrets.mask('mysql://user:password@host')).toBe('mysql://user:password@host');
  });
});

describe('ordinary text', () => {
  test.each([
    'TOKEN_TTL=60',
    'MAX_TOKENS=4096000000000',
    'TOKENIZERS_PARALLELISM=false',
    'PASSWORD_MIN_LENGTH=12',
    'USE_TOKEN=true',
    'SORT_KEY=created_at_descending',
    'GIT_CONFIG_KEY_0=safe.directory',
    'SSH_AUTH_SOCK=/tmp/ssh-XXXXa1b2c3/agent.123',
    'OLDPWD=/somewhere/else/entirely',
    'TOKEN_URL=https://login.example.test/oauth/token',
    'SECRET_NAME=production-database',
    'GOOGLE_APPLICATION_CREDENTIALS=./keys/service-account.json',
    'NPM_TOKEN=${CI_JOB_TOKEN}',
    'GIT_SHA=8f917235c1d7a0b2e6f49d3a7c5b1e0f2a4d6c88',
    'MODEL=deepseek-v4-flash-20260424',
  ])('such as %s is left alone', (line) => {
    const [name = '', value = ''] = line.split('=');
    expect(project({ env: { [name]: value }, files: { '.env': line } }).secrets.mask(line)).toBe(line);
  });

  test('keeps a short or tracked value, except beside its name', () => {
    const { secrets } = project({
      tracked: { 'compose.yml': 'image: my-service-database\n' },
      files: { '.env': 'PASSWORD=postgres\nJWT_SECRET=my-service-database\nDB=postgres://postgres:postgres@db/a\n' },
    });
    const ordinary = 'image: postgres:postgres my-service-database PASSWORD=postgresql';
    expect(secrets.mask(ordinary)).toBe(ordinary);
    expect(secrets.mask(JSON.stringify({ password: 'postgres', env: 'A=1\nPASSWORD=postgres' }))).not.toContain(
      'postgres',
    );
    expect(secrets.mask('PASSWORD=postgres "JWT_SECRET": "my-service-database" postgres://postgres:postgres@db')).toBe(
      'PASSWORD=[secret hidden: PASSWORD] "JWT_SECRET": "[secret hidden: JWT_SECRET]" ' +
        'postgres://postgres:[secret hidden: password for db]@db',
    );
  });

  test('is not what a command has only just staged', () => {
    const { secrets, root } = project({ tracked: { a: 'a' }, files: { '.env': `TOKEN=${LONG}` } });
    execFileSync('git', ['add', '.env'], { cwd: root, env: { PATH: process.env.PATH } });
    expect(secrets.mask(LONG)).toBe('[secret hidden: TOKEN]');
  });
});

describe('a mask', () => {
  test('turns back only where its secret already is', () => {
    const file = `TOKEN=${LONG}\n# TOKEN=old${LONG}\nPASSWORD=postgres\nPIN_PASSWORD=admin\n`;
    const { secrets } = project({
      tracked: { 'ci.yml': 'PASSWORD: postgres\nuser: admin\n' },
      files: { '.env': file },
    });
    const [token = '', , password = '', pin = ''] = secrets.mask(file).split('\n');
    expect(secrets.unmaskFor(file, secrets.mask(file))).toEqual({ text: file });
    expect(secrets.unmaskFor('', password)).toEqual({ text: 'PASSWORD=postgres' });
    expect(secrets.unmaskFor('', token).refused).toBe('[secret hidden: TOKEN]');
    expect(secrets.unmaskFor('', pin).refused).toBe('[secret hidden: PIN_PASSWORD]');
    expect(secrets.unmaskFor(file, '[secret hidden: RENAMED]').refused).toBe('[secret hidden: RENAMED]');
    expect(secrets.unmaskFor(`Shown as ${token}`, `${token}.`)).toEqual({ text: `${token}.` });
  });

  const env = { A_TOKEN: LONG, PASSWORD: 'hidden', B_SECRET: `pässwörd-${LONG.toUpperCase()}` };
  const words = fc.array(fc.constantFrom(...Object.values(env), 'PASSWORD=', 'dummy0', 'é', '"'), { maxLength: 12 });

  test('hides every secret, is the same when masked again, and can be undone', () => {
    const { secrets } = project({ env });
    fc.assert(
      fc.property(words, (parts) => {
        const text = parts.join(' ');
        const shown = secrets.mask(text);
        expect(shown).not.toMatch(/Qx7|PASSWORD= hidden/i);
        expect(secrets.mask(shown)).toBe(shown);
        expect(secrets.unmask(shown)).toBe(text);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('covers a secret however a stream of bytes is cut, and all other bytes arrive', () => {
    const { secrets } = project({ env });
    fc.assert(
      fc.property(words, fc.infiniteStream(fc.integer({ min: 1, max: 40 })), (parts, sizes) => {
        const bytes = Buffer.from(parts.join(' ')).toString('latin1');
        const stream = secrets.stream();
        let shown = '';
        for (let at = 0; at < bytes.length; ) shown += stream.push(bytes.slice(at, (at += sizes.next().value)));
        const pattern = secrets.mask(bytes).replace(/\[(secret.*?)\]/g, '.{0,3}\\[$1\\]');
        expect(shown + stream.end()).toMatch(new RegExp(`^${pattern}$`));
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

// A search that grew as the square would take minutes.
test.each(['token=', 'token= ', 'a=', 'a', ' ', 'token="', 'token={', '://a:', '://@', 'key>', 'PRIVATE KEY-----'])(
  'a file of 256 KiB that repeats %j is searched in one pass',
  (unit) => expect(secretsInText(`${unit.repeat((256 << 10) / unit.length)}@`, 'private').length).toBeLessThan(2e5),
);
