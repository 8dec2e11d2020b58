import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from 'unbash';
import { isDynamic, programOf, type ShellWord, unwrap } from './shell-wrappers.ts';

export const MAX_COMMAND_LENGTH = 256 * 1024;
const MAX_WRAPPERS = 8;
/** The parser's time grows with the square of nested substitutions. */
const MAX_SUBSTITUTIONS = 1000;
/** Nested text is read once for each level around it, and nested `eval` many times over. */
const MAX_CHARACTERS_READ = 8 * MAX_COMMAND_LENGTH;
/** Builtins that evaluate an array subscript, substitutions included, even inside single quotes. */
const EVALUATES_NAMES = /^(printf|test|\[|read|unset|wait)$/;
const SETS_VARIABLES = /^(export|declare|typeset|local|readonly|let|read|mapfile|readarray|getopts|hash|enable)$/;
/** A plain path below a variable that holds a folder, such as `$HOME/.cargo/bin/cargo`. It is no option or subcommand. */
const IN_KNOWN_FOLDER = /^\$\{?(HOME|PWD|TMPDIR|VIRTUAL_ENV|GOPATH|JAVA_HOME)\}?(\/[\w.@+-]+)+$/;

interface ShellReading {
  /** Every simple command. A wrapper and what it runs are one each. */
  segments: ShellWord[][];
  /** The redirections that open a file. */
  redirects: { operator: string; target: string }[];
  /** Why some program that it runs cannot be named. */
  unknown?: string;
  /** It does more than its segments show, so no rule may allow it. */
  sideEffects: boolean;
  charactersRead: number;
}

export function readShell(command: string): ShellReading {
  const reading: ShellReading = { segments: [], redirects: [], sideEffects: false, charactersRead: 0 };
  if (command.length > MAX_COMMAND_LENGTH) reading.unknown = `it is longer than ${MAX_COMMAND_LENGTH} characters`;
  else if (command.includes('\0')) reading.unknown = 'it contains a NUL character';
  else {
    try {
      readScript(command, reading, 0);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      reading.unknown = 'it is too intricate';
    }
  }
  return reading;
}

function charge(reading: ShellReading, characters: number): void {
  reading.charactersRead += characters;
  if (reading.charactersRead > MAX_CHARACTERS_READ) throw new RangeError('Too much nested text');
}

function readScript(script: string, reading: ShellReading, depth: number): void {
  if (script.split(/[$<>]\(|\$\{/).length - 1 > MAX_SUBSTITUTIONS) throw new RangeError('Too many substitutions');
  // The parser scans to the end for each substitution that is not closed.
  const unclosed = script.split(/[$<>]\(/).length - script.split(')').length;
  charge(reading, script.length * (1 + Math.max(0, unclosed)));
  visit(parse(script), reading, depth);
}

function visit(node: SyntaxNode, reading: ShellReading, depth: number): void {
  if (node.type === 'Word') charge(reading, node.text.length);
  if (node.type === 'Script' && node.errors?.[0]) reading.unknown ??= `it does not parse (${node.errors[0].message})`;
  if ((node.type === 'CommandExpansion' || node.type === 'ProcessSubstitution') && !node.script) {
    reading.unknown ??= 'it is nested too deeply';
  }
  if (node.type === 'Command' && node.name) {
    const words = [node.name, ...node.args].map((word) =>
      word.type === 'Word' ? readWord(word) : { source: word.text, value: word.text },
    );
    addSegment(words, inputOf(node), reading, depth);
  }
  if (node.type === 'Redirect' && node.target && opensFile(node))
    reading.redirects.push({ operator: node.operator, target: node.target.value });
  reading.sideEffects ||= hasSideEffects(node);
  forEachChild(node, (child) => visit(child, reading, depth));
}

function hasSideEffects(node: SyntaxNode): boolean {
  switch (node.type) {
    case 'Assignment':
    case 'CommandExpansion':
    case 'ProcessSubstitution':
    case 'FileDescriptorVariable':
    case 'Coproc':
    // Arithmetic evaluates the contents of variables, which can hold substitutions.
    case 'ArithmeticExpansion':
    case 'ArithmeticCommand':
    case 'ArithmeticFor':
      return true;
    case 'TestBinary':
    case 'TestUnary':
      return /^-(eq|ne|lt|le|gt|ge|v)$/.test(node.operator);
    case 'ParameterExpansion':
      return node.prefix === '!' || !!node.index || /^(:?=|:|@)$/.test(node.operation?.operator ?? '');
    case 'For':
    case 'Select':
      // `for PATH in ...` changes which programs run.
      return /^[A-Z_]{2}/.test(node.name.value);
    case 'Redirect':
      return opensFile(node);
    default:
      return false;
  }
}

function opensFile({ operator, target }: Redirect): boolean {
  if (target?.value === '/dev/null') return false;
  return !(operator.endsWith('&') && /^(\d+|-)$/.test(target?.value ?? ''));
}

function readWord(word: Word): ShellWord {
  const read = { source: word.text, value: word.value };
  if (IN_KNOWN_FOLDER.test(word.value) && word.parts) return { ...read, knownStart: '/' };
  let knownStart = '';
  for (const part of (word.parts ?? []).flatMap((part): readonly SyntaxNode[] =>
    part.type === 'DoubleQuoted' ? part.parts : [part],
  )) {
    if (part.type !== 'Literal' && part.type !== 'SingleQuoted' && part.type !== 'AnsiCQuoted') {
      return { ...read, knownStart };
    }
    // The shell drops what follows `$'\0'`.
    if (part.value.includes('\0')) return { ...read, knownStart };
    knownStart += part.value;
  }
  return read;
}

/** The text of a here-document or here-string that is the command's only input. */
function inputOf(command: Command): ShellWord | undefined {
  const [input, ...others] = command.redirects.filter(({ operator }) => operator.startsWith('<'));
  if (!input || input.descriptor || others.length > 0) return undefined;
  if (input.type === 'HereString') return input.target && readWord(input.target);
  if (input.type !== 'HereDoc') return undefined;
  const { text } = input.body;
  return { source: text, value: text, knownStart: input.delimiter?.quoted || !/[$`\\]/.test(text) ? undefined : '' };
}

function addSegment(words: ShellWord[], input: ShellWord | undefined, reading: ShellReading, depth: number): void {
  const [name] = words;
  if (!name) return;
  charge(
    reading,
    words.reduce((sum, { source }) => sum + source.length + 1, 0),
  );
  reading.segments.push(words);
  if (IN_KNOWN_FOLDER.test(name.value)) reading.sideEffects = true;
  else if (isDynamic(name)) reading.unknown ??= 'the name of a program is decided only when it runs';
  const program = programOf(words);
  reading.sideEffects ||=
    SETS_VARIABLES.test(program) ||
    (EVALUATES_NAMES.test(program) && words.slice(1).some(({ value }) => /^-v|^\w+\[/.test(value)));

  const wrapped = unwrap(words);
  if (!wrapped) return;
  if (depth >= MAX_WRAPPERS) {
    reading.unknown ??= 'it is nested too deeply';
    return;
  }
  const script = wrapped.readsScript && input ? [input] : wrapped.script;
  if (wrapped.unknown || (wrapped.readsScript && !input) || script?.some(isDynamic)) {
    reading.unknown ??= `what ${program} would run is decided only when it runs`;
  }
  reading.sideEffects ||= wrapped.setsVariables ?? false;
  if (script) readScript(script.map(({ value }) => value).join(' '), reading, depth + 1);
  for (const command of wrapped.commands ?? []) addSegment(command, input, reading, depth + 1);
}
