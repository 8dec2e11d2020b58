// Each command gets a fresh shell. This finds one that was run only to set up the shell for the next.
import { type Command, parse, type SyntaxNode } from 'unbash';

/** A longer command does some work of its own. */
const MAX_CHARS = 2000;
const SETS_UP = /^(cd|pushd|export|unset|alias|source|\.|(conda|mamba|micromamba) activate|nvm use)(?= |$)/;
/** What follows such a step only to show that it worked. `cd src && ls` is real work, so `ls` is not among them. */
const CONFIRMS = /^(echo|printf|pwd|which|type|printenv|true|set|exit|command -v)( |$)|^\S+ (--version|-V)$/;

/** The simple commands of a list, in order. Undefined stands for anything else, such as a pipe or a loop. */
function stepsOf(node: SyntaxNode): (Command | undefined)[] {
  if (node.type === 'Script' || node.type === 'AndOr') return node.commands.flatMap(stepsOf);
  if (node.type === 'Statement' && !node.background) return stepsOf(node.command);
  return [node.type === 'Command' ? node : undefined];
}

/** Empty for a step that does work whatever its name: `echo a > b`, or `echo $(make)`. */
function lineOf(step: Command | undefined): string {
  if (!step?.name) return '';
  const line = [step.name, ...step.args].map(({ text }) => text).join(' ');
  return SETS_UP.test(line) || (step.redirects.length === 0 && !/\$\(|`/.test(line)) ? line : '';
}

/** For the model, if the command ends by changing its shell, and so nothing ran with the change. */
export function lostStateNote(command: string): string | undefined {
  if (command.length > MAX_CHARS || !/\b(cd|pushd|export|unset|alias|source|activate|nvm)\b|\. /.test(command)) return;
  const lines = stepsOf(parse(command)).map(lineOf);
  const lastWork = lines.findLastIndex((line) => !SETS_UP.test(line) && !CONFIRMS.test(line));
  const lost = new Set(
    lines.slice(lastWork + 1).flatMap((line) => SETS_UP.exec(line)?.[0].replace('.', 'source') ?? []),
  );
  // A last `cd ..` after real work is only tidiness.
  if (lastWork >= 0) lost.delete('cd');
  if (lost.size === 0) return undefined;
  const names = [...lost].map((name) => `\`${name}\``).join(' and ');
  return `The next command starts in a fresh shell, without this ${names}. Repeat it in each command that needs it.`;
}
