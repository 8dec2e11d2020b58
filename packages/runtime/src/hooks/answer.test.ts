import { expect, it } from 'vitest';
import { neverStarted } from './answer.ts';

it.each([
  ['uv run stop.py', 'error: Failed to spawn: `stop.py`\n  cause: No such file or directory (os error 2)\n', true],
  ['uv run stop.py', 'error: Failed to fetch: `http://127.0.0.1:9/simple/a/`\n  cause: tcp connect error\n', true],
  ['uv run stop.py', 'error: No interpreter found for Python >=3.99 in virtual environments\n', true],
  ['uv run stop.py', 'error: two tests fail\n', false],
  ['./check.sh', 'error: Failed to spawn: `pytest`\n', false],
  ['sh gone.sh', 'sh: 0: cannot open gone.sh: No such file\n', true],
])('`%s` that exits 2 with %j never started: %s', (command, stderr, expected) => {
  expect(neverStarted(command, '', stderr)).toBe(expected);
});
