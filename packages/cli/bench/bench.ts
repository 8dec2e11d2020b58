// npm run bench -- [--peers FOLDER] [--peer-node NODE] [--rounds N] [MEASURE...]
// npm run bench -- recorded FOLDER [--cases]
import { spawnSync } from 'node:child_process';
import { cpus, networkInterfaces } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { OrcaError } from '@orca/base';
import { table } from '../src/output/table.ts';
import { type Agent, findPeers, findTeamPeers, orca } from './agents.ts';
import { chain, changelog, failing } from './backlogs.ts';
import { batch } from './batch.ts';
import { changes, edits, hundred } from './changes.ts';
import { type Figures, launch, long, median, parallel, resume, steps, stored, thousand } from './measures.ts';
import { cargo, go, thirty } from './projects.ts';
import { harborSettings, recorded } from './recorded/recorded.ts';
import { cargoRoom, goBatch, mavenRoom, room } from './rooms.ts';
import { team } from './team.ts';
import { unmerged } from './unmerged.ts';

const SHARED = { launch, steps, changes, parallel, team };
const OWN = {
  long,
  edits,
  hundred,
  thousand,
  stored,
  unmerged,
  resume,
  thirty,
  go,
  cargo,
  room,
  cargoRoom,
  mavenRoom,
  goBatch,
  batch,
  failing,
  chain,
  changelog,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peers: { type: 'string' },
    'peer-node': { type: 'string', default: process.execPath },
    rounds: { type: 'string', default: '3' },
    cases: { type: 'boolean' },
  },
});

if (positionals[0] === 'recorded') {
  try {
    const [, folder, ...rest] = positionals;
    if (!folder || rest.length > 0) throw new OrcaError('Name one folder: npm run bench -- recorded FOLDER');
    const report = await recorded(resolve(process.env.INIT_CWD ?? '.', folder), harborSettings(), values.cases);
    await new Promise((written) => process.stdout.write(`${report}\n`, written));
    process.exit(0);
  } catch (error) {
    if (!(error instanceof OrcaError)) throw error;
    console.error(error.message);
    process.exit(1);
  }
}

const folder = values.peers && resolve(values.peers);
const peers = folder ? [findPeers, findTeamPeers].flatMap((find) => find(folder, values['peer-node'])) : [];

// A peer may call its makers' servers, so peers run only where there is nothing but loopback.
if (peers.length && Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
  const { status, error } = spawnSync('bwrap', ['--dev-bind', '/', '/', '--unshare-net', ...process.argv], {
    stdio: 'inherit',
  });
  if (error) console.error('Running the peers needs bubblewrap, to cut them off from the network.');
  process.exit(status ?? 1);
}

const agents = [orca, ...peers];
const samples = new Map<string, Map<Agent, number[]>>();
const measures: Record<string, (agent: Agent) => Promise<Figures>> = { ...SHARED, ...OWN };
for (const name of positionals.length ? positionals : Object.keys(measures)) {
  const measure = measures[name];
  if (!measure) throw new Error(`There is no measure ${name}. Use: ${Object.keys(measures).join(', ')}.`);
  // Agents take turns within each round, so that a drifting machine is unkind to all alike.
  for (let round = 1; round <= Number(values.rounds); round++) {
    for (const agent of name in SHARED ? agents : [orca]) {
      if (!((name === 'team' ? 'team' : 'command') in agent)) continue;
      console.error(`${name}: ${agent.name}, round ${round}`);
      for (const [label, value] of Object.entries(await measure(agent))) {
        const row = samples.get(label) ?? new Map<Agent, number[]>();
        samples.set(label, row.set(agent, [...(row.get(agent) ?? []), value]));
      }
    }
  }
}

const figure = (value: number): string => (Number.isNaN(value) ? '' : String(Number(value.toPrecision(3))));
const rows = [...samples].map(([label, row]) => {
  const [own = 0, ...others] = agents.map((agent) => median(row.get(agent) ?? []));
  return [label, figure(own), ...others.map(figure), ...others.map((other) => figure(own / other))];
});
console.log(
  `\nMedians of ${values.rounds} rounds; Node ${process.version}; ${cpus().length} cores, ${cpus()[0]?.model}\n`,
);
console.log(
  table([['', ...agents.map(({ name }) => name), ...peers.map(({ name }) => `orca/${name}`)], ...rows]).join('\n'),
);
