export const MODES = ['suggest', 'auto-edit', 'full-auto', 'plan'] as const;
export const TOOLSETS = ['standard', 'shell'] as const;
export const EFFORTS = ['low', 'high', 'max'] as const;
export type Mode = (typeof MODES)[number];
/** What a backlog's `allow:` line may name. */
export const ALLOWANCES = ['test-changes', 'no-change'] as const;
/** What running a task's tests on the old code showed, the strongest first. */
export const PROOFS = ['proven', 'exercised', 'unproven', 'untested'] as const;
