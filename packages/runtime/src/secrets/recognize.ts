// Which values are secrets. A dozen formats hold them, and a parser of any would drop the commented-out lines and the
// spelling that `cat` shows, so one scanner looks for a name beside a value in all of them.

export interface NamedValue {
  name: string;
  value: string;
  /** Where a format has no names, as in a URL: the text that comes just before the value. */
  after?: string;
}

/** In a `private` file any random value is a secret, and in a file of `credentials` every value is. */
export type Privacy = 'ordinary' | 'private' | 'credentials';

const SECRET_NAME =
  /(?:token|secret|pass(?:word|wd|phrase)|credentials?|authorization)(?:_|$)|(?:^|_)(?:pass|pw|(?:api|access|private|master|signing|encryption|license)_?key|auth_ident)(?:_|$)|._pwd$|^_auth$|^bundle_.+__/;
/** These also name harmless things, such as `SORT_KEY`, so the value must have both letters and digits. */
const DOUBTFUL_NAME = /(?:^|_)(?:keys?|auth|pat|salt|cookie|secrets|tokens|session)(?:_\d+)?$|webhook/;
/** A fact about a secret, such as `TOKEN_TTL`, or a value that is meant to be seen. */
const HARMLESS_NAME =
  /_(?:ttl|file|path|dir|name|id|type|length|size|limit|count|days|seconds|ms|timeout|expiry|expires|expiration|lifetime|header|prefix|mode|method|provider|helper|store|backend|algorithm|policy|enabled|required|endpoint|host|user|username|version|sha|commit|env|cmd|command)$|(?:^|_)(?:public|publishable)_key$/;
const NO_VALUE =
  /^(?:true|false|yes|no|on|off|null|none|\d{0,3}|\W*|\$[A-Z_]+|<.*>|%\w+%|[|>][+-]?)$|\$[{(]|^\{\{|^(?:\.\.?|~)\//i;
const ISSUED =
  /^(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|npm_|pypi-|hf_|AIza|eyJ)(?=\D{0,200}\d)[\w.-]{20,}$/;

const NAME = /(?<![\w.-])([\w.-]{1,100})(?:" value=|["']?[ \t]{0,40}(=>|[=:>]))[ \t]{0,40}/g;
const QUOTED = /"((?:[^"\\]|\\[^]){0,8192})"|'([^']{0,8192})'|`([^`]{0,8192})`/y;
const ELEMENT = /([^<>]{0,8192})</y;
const LINE = /[^\r\n]{0,8192}/y;
const WORD = /([^\s;&"']{0,8192})/y;
const TOKEN = /["'{]?([\w+/.~-]{16,8192}={0,2})(?![^\s"'<,;}])/y;
const URL_LOGIN = /:\/\/([^\s/:@"'<>]{0,256})(?::([^\s/"'<>]{1,2048}))?@([\w.-]{1,100})/g;
const PRIVATE_KEY = /PRIVATE KEY-----((?:[\w+/=\s]|\\n){1,16384})/g;

const isMixed = (text: string): boolean => /\d/.test(text) && /[a-z]/i.test(text);

export function looksRandom(text: string): boolean {
  return (text.match(/[a-z\d+/]{16,}|[a-f\d-]{32,}/gi) ?? []).some(isMixed);
}

const snakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[.-]/g, '_')
    .toLowerCase();

function isSecret(name: string, value: string, privacy: Privacy): boolean {
  const words = snakeCase(name);
  if (NO_VALUE.test(value)) return false;
  if (ISSUED.test(value)) return true;
  // A URL's password is found by itself, and the rest is an address. Only a webhook's address is its key.
  if (/^[\w+]+:\/\//.test(value)) return words.includes('webhook') && looksRandom(value);
  if (HARMLESS_NAME.test(words)) return false;
  if (SECRET_NAME.test(words) || privacy === 'credentials') return true;
  if (DOUBTFUL_NAME.test(words)) return value.length >= 8 && isMixed(value);
  return privacy === 'private' && looksRandom(value) && !value.startsWith('/');
}

/** The forms in which a value is printed. Each line stands alone, since tools number lines and pick among them. */
function spellings(secret: NamedValue): NamedValue[] {
  const whole = secret.value.replace(/^(?:bearer|basic|token) +/i, '');
  const lines = [...whole.split(/\r?\n/), ...whole.split(/\r?\n|\\n/)].map((line) => line.trim());
  const forms = lines
    .filter((line) => line && !/^-----[A-Z ]+-----$/.test(line))
    .flatMap((line) => [line, JSON.stringify(line).slice(1, -1), encodeURIComponent(line.toWellFormed())]);
  return [...new Set(forms)].map((value) => ({ ...secret, value }));
}

/**
 * How a value looks inside base64 or hex, as in `Authorization: Basic` or a Kubernetes secret. Base64 has three
 * spellings, by where the value starts, and each leaves out the characters that also hold a neighbour's bits.
 */
export function encodings(value: string): string[] {
  const bytes = Buffer.from(value);
  const forms = [0, 1, 2].flatMap((shift) => {
    const shifted = Buffer.concat([Buffer.alloc(shift), bytes]);
    const [from, to] = [Math.ceil((shift * 4) / 3), Math.floor((shifted.length * 4) / 3)];
    return [shifted.toString('base64').slice(from, to), shifted.toString('base64url').slice(from, to)];
  });
  return [...new Set([...forms, bytes.toString('hex')])];
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Each is named after its host. A token may stand in the user's place. */
function urlPasswords(text: string): NamedValue[] {
  if (!text.includes('@')) return [];
  return [...text.matchAll(URL_LOGIN)].flatMap(([, user = '', password, host]) => {
    const name = `password for ${host}`;
    const token = looksRandom(user) || ISSUED.test(user) ? [{ name, value: user, after: '://' }] : [];
    if (!password || NO_VALUE.test(password) || /^[{$]/.test(password)) return token;
    const forms = [...new Set([password, decoded(password)])];
    return [...token, ...forms.map((value) => ({ name, value, after: `://${user}:` }))];
  });
}

/** Those in any text at all, where most are examples such as `user:password`. */
export function likelyUrlPasswords(text: string): NamedValue[] {
  return urlPasswords(text).filter(({ value }) => value.length >= 8 && isMixed(value));
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

export function secretsInText(text: string, privacy: Privacy): NamedValue[] {
  const found: NamedValue[] = [];
  let lineEnd = 0;
  for (let match = matchAt(NAME, text, 0); match; ) {
    const [{ length }, name = '', separator] = match;
    let next = match.index + length;
    const read = (pattern: RegExp): string | undefined => matchAt(pattern, text, next)?.slice(1).join('').trim();
    const words = snakeCase(name);
    const values: (string | undefined)[] = [];
    if (text.startsWith('//', next)) {
      // The name is a URL's scheme.
    } else if (privacy !== 'credentials' && !SECRET_NAME.test(words) && !DOUBTFUL_NAME.test(words)) {
      values.push(read(TOKEN));
    } else if (/["'`]/.test(text.charAt(next))) {
      values.push(read(QUOTED), read(QUOTED)?.replace(/\\(["\\$])/g, '$1'));
    } else if (separator === '>') {
      values.push(read(ELEMENT));
    } else {
      // An unquoted value ends at a space or with its line. Neither stretch is read twice, so the search stays linear.
      if (next >= lineEnd) {
        const line = matchAt(LINE, text, next)?.[0] ?? '';
        lineEnd = next + line.length;
        values.push(line.split(/\s#/, 1)[0]?.trim());
      }
      values.push(read(WORD));
      next += values.at(-1)?.length ?? 0;
    }
    for (const value of new Set(values)) if (value && isSecret(name, value, privacy)) found.push({ name, value });
    match = matchAt(NAME, text, next);
  }
  for (const [, value = ''] of text.matchAll(PRIVATE_KEY)) found.push({ name: 'private key', value });
  return [...found.flatMap(spellings), ...urlPasswords(text)];
}

/** A variable may also hold settings of its own, as a connection string and `MAVEN_OPTS` do. */
export function secretsInVariable(name: string, value: string): NamedValue[] {
  const own = isSecret(name, value.trim(), 'ordinary') ? spellings({ name, value }) : [];
  return /[=@"]/.test(value) ? [...own, ...secretsInText(value, 'ordinary')] : own;
}

/** `.netrc`, `.yarnrc` and `.pgpass` put no sign between a name and its value, and a key file holds only the value. */
export function secretsInFile(fileName: string, text: string, privacy: Privacy): NamedValue[] {
  const found = secretsInText(text, privacy);
  if (/^[._](?:net|yarn)rc$/.test(fileName)) {
    for (const [, name = '', value = ''] of text.matchAll(/(password|_authToken|_auth)"?\s+"?([^\s"]+)/g))
      found.push({ name, value });
  } else if (fileName === '.pgpass') {
    for (const [, after, value = ''] of text.matchAll(/^(?:[^:\n]*:){2}[^:\n]*(:[^:\n]*:)(.+)$/gm))
      found.push({ name: fileName, value, after });
  } else if (/(?:key|token|secret)$/.test(fileName) && /^\S{16,8192}\s*$/.test(text)) {
    found.push({ name: fileName, value: text.trim() });
  }
  return found;
}
