// Makes a pipe fail when any command in it does: `npm test | tail` would otherwise exit as `tail` did.
import { forEachChild, type Pipeline, parse, type SyntaxNode } from 'unbash';

const SIGPIPE = 141;
/** These may stop reading early, which would end the tests before they could fail. */
const STOPS_EARLY = /^(?:head|grep|sed|awk)\s/;
/** These write until their reader goes away. */
const ENDLESS = /^(?:yes|tail)\b|\/dev\/(?:zero|u?random)|\s(?:-f|--follow)\b/;

/** A negated pipe or a condition asks about its last command on purpose, so those are left out. */
function pipelinesIn(node: SyntaxNode): Pipeline[] {
  if (node.type === 'Pipeline')
    return node.commands.length > 1 && !node.prefixes.some(({ type }) => type === 'Negation') ? [node] : [];
  const found: Pipeline[] = [];
  if (node.type === 'Command') return found;
  forEachChild(node, (child) => {
    if (!('clause' in node) || child !== node.clause) found.push(...pipelinesIn(child));
  });
  return found;
}

/** The same command, in which a pipe exits as its first command to fail did. A reader that leaves early is no failure. */
export function withStrictPipes(command: string): string {
  const script = parse(command);
  // A here-document's text follows its line, where no closing brace may be put.
  if (script.errors?.length || command.includes('<<'))
    return command.includes('|') ? `set -o pipefail; ${command}` : command;
  let result = command;
  for (const { commands } of pipelinesIn(script).reverse()) {
    const stages = commands.map(({ pos, end }) => command.slice(pos, end));
    const [start, last] = [commands[0]?.pos ?? 0, commands.at(-1) as SyntaxNode];
    const reader = stages.at(-1) as string;
    const drains = STOPS_EARLY.test(reader) && !stages.slice(0, -1).some((stage) => ENDLESS.test(stage));
    const end = drains ? `{ ${reader}; _orca=$?; cat >/dev/null; exit $_orca; }` : reader;
    const firstFailure = `for _orca in "\${PIPESTATUS[@]}"; do [ $_orca = 0 ] || [ $_orca = ${SIGPIPE} ] || exit $_orca; done`;
    const pipe = command.slice(start, last.pos) + end;
    result = `${result.slice(0, start)}( set +e; ${pipe}; ${firstFailure} )${result.slice(last.end)}`;
  }
  return result;
}
