import { expect, test } from 'vitest';
import { coverage } from './coverage.ts';

test.for([
  ['cargo test', 'cargo test --workspace --no-fail-fast'],
  ['npm test', 'npm test -- --reporter=default --reporter=junit --outputFile.junit="${ORCA_REPORTS:-/tmp}/vitest.xml"'],
  ['yarn test', 'yarn test --json --outputFile="${ORCA_REPORTS:-/tmp}/jest.json"'],
])('a failed `%s` is cleared by the verifier that `orca init` proposes', ([failed, verifier]) => {
  expect(coverage([{ name: failed, passed: false }], [{ name: verifier, passed: true }])).toEqual({
    cleared: [failed],
  });
});
