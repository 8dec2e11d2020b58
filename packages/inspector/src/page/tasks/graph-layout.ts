// Where a batch's tasks, and the arrows between them, go in its graph. ELK places the boxes and routes around them.
import type { ELK, ElkExtendedEdge, ElkNode } from 'elkjs/lib/elk-api.js';
import type { Box, Point } from '../../chart/drawing.ts';
import type { Size } from '../geometry.ts';

/** ELK's time grows with the arrows, and with the columns that they cross. Within these it takes a few seconds. */
const MAX_ARROWS = 1000;
const MAX_COLUMNS_CROSSED = 5000;
/** This many tasks that are all after the same so many others share a junction, as the phases of a backlog do. */
const SHARING_TASKS = 3;
const JUNCTION = { width: 10, height: 10 };

const OPTIONS = {
  'elk.algorithm': 'layered',
  'elk.edgeRouting': 'ORTHOGONAL',
  'elk.padding': '[top=2,left=2,bottom=2,right=2]',
  'elk.spacing.nodeNode': '12',
  'elk.spacing.componentComponent': '14',
  'elk.layered.spacing.nodeNodeBetweenLayers': '28',
  'elk.layered.spacing.edgeNodeBetweenLayers': '14',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '6',
  'elk.layered.nodePlacement.bk.fixedAlignment': 'BALANCED',
};

export interface Dependent {
  name: string;
  after: string[];
}

/** Each task in `to` is after each in `from`. An arrow to or from a junction has several on that side. */
interface Dependency {
  from: string[];
  to: string[];
}

export interface Arrow extends Dependency {
  points: Point[];
  endsAtJunction: boolean;
}

export interface GraphLayout extends Size {
  boxes: Map<string, Box>;
  junctions: Box[];
  arrows: Arrow[];
}

/** Between nodes, which are named by position, since a task's name can be anything. */
type Link = Dependency & { source: string; target: string };

export function canLayOut(tasks: Dependent[]): boolean {
  const links = linksOf(tasks);
  if (links.length > MAX_ARROWS) return false;
  const columns = new Map<string, number>();
  const columnOf = (node: string): number => {
    if (!columns.has(node)) {
      const sources = links.filter(({ target }) => target === node).map(({ source }) => columnOf(source));
      columns.set(node, 1 + Math.max(-1, ...sources));
    }
    return columns.get(node) as number;
  };
  return links.reduce((sum, { source, target }) => sum + columnOf(target) - columnOf(source), 0) <= MAX_COLUMNS_CROSSED;
}

/** A task with those directly before and after it, and only its own arrows. */
export function neighboursOf(tasks: Dependent[], { name, after }: Dependent): Dependent[] {
  const later = tasks.filter((task) => task.after.includes(name));
  return [
    ...after.map((earlier) => ({ name: earlier, after: [] })),
    { name, after },
    ...later.map((task) => ({ name: task.name, after: [name] })),
  ];
}

export async function layOutTasks(elk: ELK, tasks: Dependent[], sizeOf: (name: string) => Size): Promise<GraphLayout> {
  const links = linksOf(tasks);
  const junctions = new Set(links.map(({ target }) => target).filter(isJunction));
  const graph: ElkNode = await elk.layout({
    id: 'graph',
    layoutOptions: OPTIONS,
    children: [
      ...tasks.map(({ name }, at) => ({ id: `task ${at}`, ...sizeOf(name) })),
      ...[...junctions].map((id) => ({ id, ...JUNCTION })),
    ],
    edges: links.map(({ source, target }, at) => ({ id: `link ${at}`, sources: [source], targets: [target] })),
  });
  const boxes = (graph.children ?? []).map(({ x = 0, y = 0, width = 0, height = 0 }) => ({ x, y, width, height }));
  return {
    width: graph.width ?? 0,
    height: graph.height ?? 0,
    boxes: new Map(tasks.map(({ name }, at) => [name, boxes[at] as Box])),
    junctions: boxes.slice(tasks.length),
    arrows: links.map(({ from, to, target }, at) => ({
      from,
      to,
      points: routeOf(graph.edges?.[at]),
      endsAtJunction: isJunction(target),
    })),
  };
}

function linksOf(tasks: Dependent[]): Link[] {
  const nodes = new Map(tasks.map(({ name }, at) => [name, `task ${at}`]));
  const nodeOf = (name: string): string => nodes.get(name) as string;
  const alike = new Map<string, Dependency>();
  for (const { name, after } of tasks) {
    const from = [...new Set(after)].filter((earlier) => nodes.has(earlier)).sort();
    const key = from.map(nodeOf).join();
    if (!alike.get(key)?.to.push(name)) alike.set(key, { from, to: [name] });
  }
  return [...alike.values()].flatMap(({ from, to }, at): Link[] => {
    if (Math.min(from.length, to.length) < SHARING_TASKS)
      return from.flatMap((a) => to.map((b) => ({ from: [a], to: [b], source: nodeOf(a), target: nodeOf(b) })));
    const junction = `junction ${at}`;
    return [
      ...from.map((name) => ({ from: [name], to, source: nodeOf(name), target: junction })),
      ...to.map((name) => ({ from, to: [name], source: junction, target: nodeOf(name) })),
    ];
  });
}

function isJunction(node: string): boolean {
  return node.startsWith('junction');
}

function routeOf(edge?: ElkExtendedEdge): Point[] {
  return (edge?.sections ?? []).flatMap(({ startPoint, bendPoints = [], endPoint }) => [
    startPoint,
    ...bendPoints,
    endPoint,
  ]);
}
