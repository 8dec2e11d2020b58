// Runs the commands that the guides print, as they are written.
import { execFile } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { fleet } from './background.ts';
import { BIN, call, KEY, lacks, write } from './harness.ts';
import { spawn, whoAsks } from './teams.ts';

const FILES = {
  'package.json': '{ "scripts": { "test": "node check.js" } }',
  'check.js': "require('node:assert').equal(require('./sum.js')(1, 2), 3);\n",
  'sum.js': 'module.exports = (a, b) => a - b;\n',
};
const FIXED = 'module.exports = (a, b) => a + b;\n';

function blocks(page: string, language: string) {
  const text = readFileSync(new URL(`../../../docs/${page}.md`, import.meta.url), 'utf8');
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, 'gm'))].map((match) => match[1]!);
}

function replies(prompt: string, member: string) {
  if (member === 'parser') return [write('parser.js', ''), { text: 'Parsed.' }, write('iso.js', '')];
  if (prompt.includes('calendar')) return [spawn('parser', 'Parse dates.')];
  if (prompt.includes('of product'))
    return [call('read_file', { path: 'product.js' }), write('product.js', FIXED.replace('+', '*'))];
  if (prompt.includes('failing test')) return [call('read_file', { path: 'sum.js' }), write('sum.js', FIXED)];
  if (prompt.includes('How many')) return [call('submit_result', { count: 3 })];
  return [write(prompt.includes('withTax') ? 'tax.js' : 'CHANGELOG.md', '// New\n')];
}

async function reader(files: Record<string, string> = {}) {
  const w = await fleet((prompt, step, request) => replies(prompt, whoAsks(request).name)[step], {
    files: { ...FILES, ...files },
    git: true,
  });
  w.put('../bin/orca', `#!/bin/sh\nexec node '${BIN}' "$@"\n`);
  chmodSync(`${w.root}/bin/orca`, 0o755);
  const env = { ...w.env, PATH: `${w.root}/bin:${w.env.PATH}` };
  function follow(script: string, input = '') {
    const running = promisify(execFile)('bash', ['-eo', 'pipefail', '-c', script], { cwd: w.cwd, env });
    running.child.stdin?.end(input);
    return running;
  }
  return { ...w, follow };
}

describe.skipIf(lacks('bwrap'))('the guide to', () => {
  it('a first task', async () => {
    const w = await reader();
    const { stdout, stderr } = await w.follow(blocks('first-task', 'sh').join(''));
    expect(stdout + stderr).toContain('verified');
    expect(w.git('show', 'HEAD:sum.js')).toBe(FIXED.trim());
    expect(w.exists('CHANGELOG.md')).toBe(false);
  });

  it('scripts', async () => {
    const w = await reader({ '.gitignore': 'report.txt\noutcome.json\nschema.json\ncount.json\n' });
    await w.follow(blocks('scripts', 'sh').join(''));
    expect(w.read('report.txt')).toBe('Done.\n');
    expect(JSON.parse(w.read('outcome.json'))).toMatchObject({
      type: 'session.completed',
      payload: { verified: true },
    });
    expect(JSON.parse(w.read('count.json'))).toEqual({ count: 3 });
    expect(w.git('show', 'HEAD:CHANGELOG.md')).toBe('// New');
  });

  it('a backlog', async () => {
    const w = await reader({ 'sum.js': FIXED, 'backlog.md': blocks('batches', 'markdown')[0]! });
    await w.follow(blocks('batches', 'sh')[0]!);
    expect(w.git('log', '--format=%(trailers:key=Orca-Task,valueonly,separator=)')).toMatch(/with-tax\nrename-total/);
  });

  it('a red suite', async () => {
    const tested = (name: string, result: number) =>
      `require('node:test')('${name}', () => require('node:assert').equal(require('./${name}.js')(2, 3), ${result}));\n`;
    const w = await reader({
      'product.js': FILES['sum.js'],
      'sum.test.js': tested('sum', 5),
      'product.test.js': tested('product', 6),
      'backlog.md': blocks('red-suite', 'markdown')[0]!,
    });
    const { stdout, stderr } = await w.follow(`${blocks('red-suite', 'sh')[0]}node --test`);
    expect(stdout + stderr).toContain('2 proven');
    expect(w.read('product.js')).toContain('a * b');
  });

  it('teams', async () => {
    const w = await reader();
    const { stdout } = await w.follow(blocks('teams', 'sh')[0]!);
    expect(stdout).toContain('parser');
    expect(w.git('ls-files')).toMatch(/iso\.js\n.*parser\.js/s);
  });

  it('coming from another agent', async () => {
    const w = await reader({ 'CLAUDE.md': 'Use tabs.\n' });
    const { stdout } = await w.follow(blocks('other-agents', 'sh')[0]!.replace('your-project', '.'));
    expect(stdout).toContain('CLAUDE.md');
  });

  it('hosts', async () => {
    const w = await reader();
    const { stdout } = await w.follow(`unset DEEPSEEK_API_KEY\n${blocks('hosts', 'sh')[0]}orca exec hello`, `${KEY}\n`);
    expect(stdout).toMatch(/Done\.\n$/);
  });

  it('a profile', async () => {
    const w = await reader();
    const profile = blocks('hosts', 'toml')[0]!.replace('http://127.0.0.1:8000', w.simulator.url);
    w.put(`${w.home}/config.toml`, `${profile}api_key = "${KEY}"\n`);
    const { stdout } = await w.follow(blocks('hosts', 'sh')[1]!);
    expect(stdout).toMatch(/Done\.\n$/);
    expect(w.simulator.requests.at(-1)?.body.model).toBe('deepseek-v4-flash');
  });
});
