// Walks a finished command for its tests, builds and lints, and the exit code that belongs to each.
import { relative, resolve } from 'node:path';
import { type AndOr, type Command, type Pipeline, type PipelineNode, parse } from 'unbash';
import { type CheckKind, checkKind, spell } from './check-names.ts';

const LOOKS_ONLY =
  /^(?:ls|cat|echo|printf|pwd|cd|set|head|tail|wc|grep|rg|find|which|stat|file|tree|sleep|date|true|sort|diff|sed -n|git (?:status|diff|log|show|branch))(?= |$)/;
/** Any other reader may stop early, as `head` does, and so break the command that feeds it. */
const READS_ALL = /^(?:tail|tee|cat|sort|wc)$/;
/** These may stand beside a test runner, or show what one printed, but never are one. */
const PLUMBING =
  /^(?:git|gh|rm|cp|mv|mkdir|touch|chmod|tee|sed|awk|cut|jq|kill|wait|exit|export|source|\.|false|test|\[|(?:docker|kubectl)(?: compose)? logs)?(?= |$)/;
const MAX_PARTS = 200;

type Statement = ReturnType<typeof parse>['commands'][number];

/** How a part of a command ended. Empty where that is hidden, as on the left of `;` or `||`. */
export interface Exit {
  code?: number | null;
  /** The codes of a pipe's commands: all of them, or the first alone. */
  stages?: number[];
  /** The code may be that of a later command, as in `npm test && grep x`. */
  shared?: boolean;
}

export interface Found extends Exit {
  name: string;
  /** The name without its folder. */
  line: string;
  kind: CheckKind;
  folder: string;
  /** It ran while the changes were stashed, so it says nothing of them. */
  stashed?: boolean;
}

interface Findings {
  found: Found[];
  /** Every command that could be a test runner, whatever its name, in order. Those in `found` are among them. */
  programs: Found[];
  /** It did more than look and check, so it may have changed what a check finds. */
  acts: boolean;
  /** The output may lack the line that tells of a failure, and keep one that tells of a pass. */
  filtered: boolean;
}

/** Each time that a command puts changes away with `git stash`, or brings them back. */
export function stashMoves(command: string): ('push' | 'pop')[] {
  return [...command.matchAll(/\bgit stash\b(?: +(pop|apply|list|show|drop|clear)\b)?/g)].flatMap(([, verb]) =>
    verb === undefined ? 'push' : verb === 'pop' || verb === 'apply' ? 'pop' : [],
  );
}

interface Search {
  cwd: string;
  /** The folder that the command starts in. */
  start?: string;
  ended?: Exit;
  output?: string;
  /** Whether a command that is no well-known check is one all the same. */
  isKnown?: (name: string) => boolean;
}

export function findChecks(command: string, { cwd, start = cwd, ended = {}, output = '', isKnown }: Search): Findings {
  const result: Findings = { found: [], programs: [], acts: false, filtered: false };
  let shell = { folder: start, pipefail: false };
  let stashedFrom = 0;
  let parts = 0;

  function visit(node: PipelineNode | AndOr, exit: Exit): void {
    if (++parts > MAX_PARTS) {
      result.acts = true;
      return;
    }
    if (node.type === 'Command' || node.type === 'Redirected') result.acts ||= node.redirects.some(writesFile);
    if (node.type === 'AndOr') {
      node.commands.forEach((part, at) => visit(part, exitOfLink(node, at, exit)));
    } else if (node.type === 'Pipeline') {
      node.commands.forEach((part, at) => visit(part, exitOfStage(node, at, exit, shell.pipefail)));
    } else if (node.type === 'Redirected') {
      visit(node.command, exit);
    } else if (node.type === 'BraceGroup') {
      visitAll(node.body.commands, exit);
    } else if (node.type === 'Subshell') {
      visitApart(node.body.commands, exit);
    } else if (node.type === 'Command') {
      visitCommand(node, exit);
    } else {
      for (const list of listsIn(node)) visitAll(list, {});
      result.acts = true;
    }
  }

  function visitAll(statements: readonly Statement[], exit: Exit): void {
    statements.slice(0, MAX_PARTS + 1).forEach(({ command: part, background }, at) => {
      const next = statements[at + 1];
      visit(part, background ? {} : next ? echoedExit(next, output, at + 2 === statements.length) : exit);
    });
  }

  function visitApart(statements: readonly Statement[], exit: Exit): void {
    const outer = { ...shell };
    visitAll(statements, { ...exit, stages: undefined });
    shell = outer;
  }

  function visitCommand(node: Command, exit: Exit): void {
    const words = wordsOf(node);
    const { line, folder: named } = spell(words);
    if (/^bash -l?c /.test(line)) return visitApart(parse(words.at(-1) ?? '').commands, exit);
    if (line.startsWith('cd ')) shell.folder = resolve(shell.folder, line.slice(3));
    if (words[0] === 'set' && words.includes('pipefail')) shell.pipefail = !words.includes('+o');
    result.filtered ||= /^(?:head|grep|rg|sed|awk)\b/.test(line);
    const [move] = line.startsWith('git ') ? stashMoves(line) : [];
    if (move === 'pop') for (const check of result.programs.slice(stashedFrom)) check.stashed = true;
    if (move) stashedFrom = result.programs.length;

    const folder = resolve(shell.folder, named);
    const place = relative(cwd, folder);
    const name = place ? `cd ${place} && ${line}` : line;
    const kind = checkKind(line) ?? (isKnown?.(name) ? 'test' : undefined);
    result.acts ||= kind ? kind === 'build' || / --(?:fix|write)\b/.test(line) : !LOOKS_ONLY.test(line);
    if (!kind && (LOOKS_ONLY.test(line) || PLUMBING.test(line))) return;
    const program: Found = { ...exit, name, line, kind: kind ?? 'test', folder };
    result.programs.push(program);
    if (kind) result.found.push(program);
  }

  visitAll(parse(command).commands, ended);
  return result;
}

/** A branch may not have run, and a loop gives only its last round's code, so these are judged by output alone. */
function listsIn(node: PipelineNode): (readonly Statement[])[] {
  const parts = node.type === 'If' ? [node, ...node.elif].flatMap(({ clause, then }) => [clause, then]) : [];
  if (node.type === 'If' && node.else) parts.push(node.else);
  if (node.type === 'While') parts.push(node.clause, node.body);
  if (node.type === 'For' || node.type === 'ArithmeticFor') parts.push(node.body);
  return parts.map(({ commands }) => commands);
}

function wordsOf(node: PipelineNode | AndOr): string[] {
  if (node.type !== 'Command') return [''];
  return [node.name?.value ?? '', ...node.args.map((word) => (word.type === 'Word' ? word.value : word.text))];
}

function writesFile(redirect: Command['redirects'][number]): boolean {
  return redirect.type === 'Redirect' && /^&?>[>|]?$/.test(redirect.operator) && redirect.target?.value !== '/dev/null';
}

function exitOfLink({ commands, operators }: AndOr, at: number, exit: Exit): Exit {
  // Either side of `||` may have failed unseen, or never run.
  if (at > MAX_PARTS || operators.includes('||', Math.max(0, at - 1))) return {};
  if (at === commands.length - 1) return exit;
  const later = commands.slice(at + 1, MAX_PARTS);
  return { code: exit.code, shared: exit.shared || later.some((part) => wordsOf(part)[0] !== 'echo') };
}

function exitOfStage({ commands, prefixes }: Pipeline, at: number, exit: Exit, pipefail: boolean): Exit {
  if (at > MAX_PARTS || prefixes.some(({ type }) => type === 'Negation')) return {};
  const { stages = [], ...whole } = exit;
  const code = stages.length === 1 || stages.length === commands.length ? stages[at] : undefined;
  const readers = commands.slice(at + 1, MAX_PARTS);
  if (code === 0 || (code && readers.every((part) => READS_ALL.test(wordsOf(part)[0] ?? '')))) return { code };
  if (readers.length === 0) return whole;
  // A pipe that timed out has no part that passed.
  return pipefail || exit.code === null ? { code: exit.code } : {};
}

/** What `echo "exit=$?"` printed. Where several lines fit, only an echo that ends the command is sure of its own. */
function echoedExit({ command }: Statement, output: string, isLast: boolean): Exit {
  const [program, ...args] = wordsOf(command);
  const [before = '', variable, after] = args.join(' ').split(/(\$\?|\$\{PIPESTATUS\[0\]\})/);
  if (program !== 'echo' || after === undefined) return {};
  const codes = output
    .split('\n')
    .filter((line) => line.startsWith(before) && line.endsWith(after))
    .map((line) => line.slice(before.length, line.length - after.length))
    .filter((code) => /^\d{1,3}$/.test(code));
  if (codes.length === 0 || (codes.length > 1 && !isLast)) return {};
  const code = Number(codes.at(-1));
  return variable === '$?' ? { code } : { stages: [code] };
}
