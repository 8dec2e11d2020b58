import { expect, it } from 'vitest';
import { lostStateNote } from './lost-state.ts';

it.each([
  ['cd tests', '`cd`'],
  ['cd /app && pwd', '`cd`'],
  ['cd ./src || exit; export A=1', '`cd` and `export`'],
  ['source .venv/bin/activate && cd tests', '`source` and `cd`'],
  ['python -m venv .venv && . .venv/bin/activate && which python && python --version', '`source`'],
  ['export PATH="$(npm bin):$PATH"\necho $PATH', '`export`'],
  ['conda activate ml', '`conda activate`'],
])('says what %j loses', (command, names) => {
  expect(lostStateNote(command)).toContain(`without this ${names}.`);
});

it.each([
  'cd /app && ls',
  'cd /app && make && cd ..',
  'cd /app && echo a > b',
  'cd /app && echo $(make)',
  'cd /app && git log | head',
  'cd /app && for f in *; do echo $f; done',
  'cd /app; ./serve &',
  '(cd /app)',
  'source .venv/bin/activate && pytest',
  "cat >> ~/.bashrc <<'END'\nexport A=1\nEND",
  'echo "cd x"',
])('says nothing of %j', (command) => {
  expect(lostStateNote(command)).toBeUndefined();
});
