import { arrows, isEscape, routeName, type State, type Statechart, shortName } from './statechart.ts';

/** The chart as a Mermaid state diagram. Parallel routes share an arrow, and escapes are listed in notes. */
export function toMermaid(chart: Statechart): string {
  const lines = [
    ...declare(chart, null, chart.initial),
    ...arrows(chart).map(({ from, to, routes }) => {
      const label = [...new Set(routes.map(routeName))].join(', ');
      const alone = label === 'else' && !chart.states.find(({ id }) => id === from)?.routes.some(({ guard }) => guard);
      return `${key(from)} --> ${key(to)}${alone ? '' : `: ${label}`}`;
    }),
    ...escapeNotes(chart.states),
  ];
  return ['stateDiagram-v2', ...indent(lines)].join('\n');
}

function declare(chart: Statechart, parent: string | null, initial: string): string[] {
  const states = chart.states.filter((state) => state.parent === parent);
  const lines = states.flatMap(({ id, initial, effect }) =>
    initial
      ? [`state ${key(id)} {`, ...indent(declare(chart, id, initial)), '}']
      : [`state "${shortName(id)}${effect ? ` / ${effect}` : ''}" as ${key(id)}`],
  );
  return [...lines, `[*] --> ${key(initial)}`];
}

function escapeNotes(states: State[]): string[] {
  const sources = new Map<string, Set<string>>();
  for (const { id, routes } of states) {
    for (const { event, to } of routes.filter(isEscape)) {
      const note = `note right of ${key(to)}: ${event.endsWith('.error') ? 'on an error in' : `on ${event} from`}`;
      sources.set(note, (sources.get(note) ?? new Set()).add(shortName(id)));
    }
  }
  return [...sources].map(([note, ids]) => `${note} ${[...ids].join(', ')}`);
}

function key(id: string): string {
  return id.replaceAll('.', '_');
}

function indent(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
