import { expect, it } from 'vitest';
import { causeOutsideTree } from './failure.ts';

const PIP_FOUND_NONE = 'ERROR: No matching distribution found for rates';

it.for<[string, string]>([
  ['npm error code ECONNREFUSED', 'cannot be reached'],
  ['npm error code E503', 'cannot be reached'],
  ['npm error code E401', 'credentials'],
  ['npm error code ENOSPC', 'disk is full'],
  [`WARNING: Retrying after connection broken by 'ProxyError'\n${PIP_FOUND_NONE}`, 'cannot be reached'],
  ['error: Failed to fetch\n  Caused by: error sending request for url', 'cannot be reached'],
  ['The virtual environment was not created successfully because ensurepip is not\navailable.', 'venv module'],
])('%s lies outside the tree', ([output, cause]) => expect(causeOutsideTree(output, [])).toContain(cause));

it.for(['npm error code E404', 'npm error code EUSAGE', PIP_FOUND_NONE, 'error TS2304'])("%s is the tree's", (output) =>
  expect(causeOutsideTree(output, [])).toBeUndefined(),
);

it('names a refused host, unless the lockfile is at fault anyway', () => {
  expect(causeOutsideTree('npm error code E403', ['git.example.test'])).toContain('git.example.test');
  expect(causeOutsideTree('ERR_PNPM_OUTDATED_LOCKFILE', ['metrics.example.test'])).toBeUndefined();
});
