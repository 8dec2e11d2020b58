import { estimateProbeCost, type Finding, runProbes } from '@orca/probes';
import { endpointOf, loadSettings, priceTable } from '@orca/runtime';
import { formatCost } from '@orca/protocol';
import { OrcaError } from '@orca/base';
import { flagsOf, type SessionOptions } from '../options.ts';
import { confirm, type Line, notify, print, printJson, warn } from '../output/terminal.ts';

interface ProbeOptions extends SessionOptions {
  runs: number;
  yes?: boolean;
  json?: boolean;
}

const MAX_RUNS = 1000;

export async function probe(given: string[], options: ProbeOptions): Promise<number> {
  const { env } = process;
  const { runs } = options;
  const names = given.map((name) => name.toLowerCase());
  if (runs > MAX_RUNS) throw new OrcaError(`--runs may be at most ${MAX_RUNS}.`);
  const { settings, warnings } = await loadSettings({ cwd: process.cwd(), env, flags: flagsOf(options) });
  warnings.forEach(warn);
  const { model, base_url: baseUrl } = settings;
  const cost = estimateProbeCost(names, { model, runs, prices: priceTable(settings) });
  const endpoint = endpointOf(settings, env);

  notify(
    `Probing ${model} at ${baseUrl} costs ${cost === null ? 'an unknown amount' : `at most about ${formatCost(cost)}`}.`,
  );
  if (!options.yes && !(await confirm('Go on?'))) {
    throw new OrcaError('Nothing was sent. Pass --yes to run the probes without this question.');
  }

  const findings: Finding[] = [];
  for await (const finding of runProbes(names, { endpoint, model, runs, signal: new AbortController().signal })) {
    findings.push(finding);
    if (!options.json) print(process.stdout, describe(finding));
  }
  if (options.json) printJson(findings, 2);
  // A difference is a finding. Only a probe that could not ask its question is an error.
  return findings.some(({ agrees }) => agrees === null) ? 1 : 0;
}

function describe({ name, assumes, seen, agrees, advice }: Finding): Line[] {
  const verdict: Line = agrees
    ? [`✓ ${name}: as assumed`, 'green']
    : agrees === null
      ? [`? ${name}: could not tell`, 'red']
      : [`! ${name}: differs`, 'yellow'];
  const field = (label: string, text: string): Line => [
    `  ${label.padEnd(8)} ${text.replaceAll('\n', `\n${' '.repeat(11)}`)}`,
  ];
  return [verdict, field('assumed', assumes), field('seen', seen), ...(advice ? [field('change', advice)] : []), ['']];
}
