// A batch at rest with a task in each state that a user must tell apart, and names that are hard to draw.
import { batches } from '../../cli/e2e/batches.ts';
import { call, until, write } from '../../cli/e2e/harness.ts';

export const CHINESE = ['为购物车添加折扣码并更新所有相关的文档', '为购物车添加折扣码并修复税率的计算错误'];
export const ALIKE = ['reader', 'writer'].map((end) => `migrate-the-billing-service-to-the-new-ledger-api-${end}`);

export async function mixedBatch() {
  const w = await batches(
    {
      asks: [call('ask_user', { question: 'Which currency?' })],
      held: [write('held.lock', 'mine\n')],
      fails: [write('fails.uses', 'missing\n')],
    },
    { config: 'protected = ["*.lock"]' },
  );
  const waiting = [...CHINESE, ...ALIKE].map((name) => `${name} after asks`);
  const id = await w.batch(
    ['base', 'asks after base', 'top after base, asks', 'held', 'fails', ...waiting],
    ['--mode', 'auto-edit'],
  );
  await until(async () => {
    const { tasks } = await w.summary(id);
    return tasks.filter(({ needs_user }) => needs_user).length === 3;
  });
  return { w, id };
}
