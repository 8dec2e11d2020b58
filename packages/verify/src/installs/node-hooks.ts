// The scripts of a project's own packages that its package manager would run at the end of an install.
import { posix } from 'node:path';
import { shellWord } from '@orca/base';
import { inFolder } from './recipe.ts';

export interface Package {
  folder: string;
  manifest: Record<string, unknown>;
  scripts: Record<string, string>;
  /** Its dependencies of every kind, with their ranges. */
  needs: Record<string, string>;
  /** It has a binding.gyp. */
  native: boolean;
  /** The files that its `bin` names and the tree lacks, so that a hook must build them. */
  unbuiltPrograms: string[];
  /** Those that the tree has without the executable bit, which an install would set. */
  plainPrograms: string[];
}

export const HOOKS = ['preinstall', 'install', 'postinstall', 'prepublish', 'preprepare', 'prepare', 'postprepare'];

/** A package comes after those that it needs, and the root comes last. */
function inBuildOrder([root, ...others]: Package[]): Package[] {
  const byName = new Map(others.map((each) => [each.manifest.name, each]));
  const [seen, order] = [new Set<Package>(), [] as Package[]];
  const visit = (each: Package | undefined): void => {
    if (!each || seen.has(each)) return;
    seen.add(each);
    for (const name of Object.keys(each.needs)) visit(byName.get(name));
    order.push(each);
  };
  for (const each of [...others, root]) visit(each);
  return order;
}

function commandsOf(manager: string, { scripts, native }: Package, isRoot: boolean): string[] {
  const run = (names: string[]): string[] =>
    names.filter((name) => scripts[name]).map((name) => `${manager === 'berry' ? 'yarn' : manager} run ${name}`);
  const compile = native && !scripts.install && !scripts.preinstall ? ["npm exec --offline -c 'node-gyp rebuild'"] : [];
  if (manager === 'berry') return [...compile, ...run(['preinstall', 'install', 'postinstall'])];
  // Running `install` runs the scripts before and after it too.
  const installing = run(scripts.install ? ['install'] : ['preinstall', 'postinstall']);
  return [...compile, ...installing, ...run(isRoot && manager !== 'pnpm' ? ['prepublish', 'prepare'] : ['prepare'])];
}

/** One command, to run in `folder`. `packages` starts with the root. Undefined if there is nothing to do. */
export function hookCommands(manager: string, folder: string, packages: Package[]): string | undefined {
  const linked = packages.slice(1);
  const plain = linked.flatMap(({ plainPrograms }) => plainPrograms.map((path) => posix.relative(folder, path)));
  const hooks = inBuildOrder(packages).flatMap((each) => {
    const commands = commandsOf(manager, each, each === packages[0]);
    if (commands.length === 0) return [];
    // npm links no program that does not exist yet.
    const relink = manager === 'npm' && each !== packages[0] && each.unbuiltPrograms.length > 0;
    const there = inFolder(posix.relative(folder, each.folder) || '.', commands.join(' && '));
    return relink ? [there, 'npm rebuild --ignore-scripts'] : [there];
  });
  const disabled = manager === 'berry' ? 'false' : `[ "$(${manager} config get ignore-scripts)" = true ]`;
  const steps = [
    ...(plain.length > 0 && manager !== 'berry' ? [`chmod +x -- ${plain.map(shellWord).join(' ')}`] : []),
    ...(hooks.length > 0 ? [`{ ${disabled} || { ${hooks.join(' && ')}; }; }`] : []),
  ];
  return steps.join(' && ') || undefined;
}
