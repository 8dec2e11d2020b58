import fc from 'fast-check';
import { parse } from 'smol-toml';
import { expect, it } from 'vitest';
import { settingsSchema } from './settings.ts';
import { bearingOnAccess, flatten, holdBack, unflatten } from './widening.ts';

const rule = (decision: string) => `permissions.rules = [{ tool = "bash", decision = "${decision}" }]`;
const server = (more: string) => `mcp_servers = [{ name = "a", command = "a"${more} }]`;
const compare = (before: string, now: string, user = '') =>
  holdBack(flatten(parse(now)), bearingOnAccess(flatten(parse(before))), settingsSchema.parse(parse(user)));

const WIDER: [before: string, now: string][] = [
  ['', 'mode = "Full-Auto"'],
  ['mode = "plan"', ''],
  ['', rule('Allow')],
  [rule('deny'), ''],
  ['sandbox.hidden = ["a"]', ''],
  ['protected = ["a"]', ''],
  ['', 'sandbox.network = ["a.test"]'],
  ['', 'sandbox.writable = ["~"]'],
  ['', 'worktree.copy = [".env"]'],
  ['worktree.setup = "make"', 'worktree.setup = "sh x"'],
  ['', 'notify = "sh x"'],
  ['', 'install = "sh x"'],
  ['', server('')],
  ['', 'budget.max_cost_usd = 500'],
  ['budget.max_tool_calls = 5', ''],
  ['', 'web_tools = "on"'],
  ['', 'prices.deepseek-flash.peak = { cache_hit = 0, cache_miss = 0, output = 0 }'],
];

it.each(WIDER)('from %j to %j, the trusted setting stays in force', (before, now) => {
  const { settings, widenings } = compare(before, now);
  expect(widenings).toHaveLength(1);
  expect(settingsSchema.parse(unflatten(settings))).toEqual(settingsSchema.parse(parse(before)));
});

it.each([
  ...WIDER.filter(([before]) => !before.includes('setup')).map(([before, now]) => [now, before]),
  [
    'verifier = "make"',
    'verifier = ["make test"]\nratchet = true\nverifier_reports = ["a.xml"]\nmodel = "deepseek-v4-pro"',
  ],
  ['', server(', tools = []')],
])('from %j to %j, the file counts at once', (before = '', now = '') => {
  expect(compare(before, now)).toEqual({ settings: flatten(parse(now)), widenings: [] });
});

it("measures a new setting against the user's own", () => {
  expect(compare('', 'mode = "auto-edit"', 'mode = "suggest"').widenings).toHaveLength(1);
  expect(compare('', 'mode = "auto-edit"', 'mode = "full-auto"').widenings).toEqual([]);
});

it('leaves nothing wider in what it lets through', () => {
  const config = fc
    .uniqueArray(fc.constantFrom(...WIDER.flat()), { selector: (line) => line.split(' ')[0] })
    .map((lines) => lines.join('\n'));
  fc.assert(
    fc.property(config, config, (before, now) => {
      const again = holdBack(compare(before, now).settings, flatten(parse(before)), settingsSchema.parse({}));
      expect(again.widenings).toEqual([]);
    }),
    { seed: 1 },
  );
});
