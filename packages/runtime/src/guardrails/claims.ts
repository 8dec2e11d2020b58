// Outside a batch nothing says whether a prompt wants a change, so these go by its words. They only decide a caution.

const QUESTION =
  /^(?:what|which|who|whose|why|when|where|how|is|are|was|were|does|did|should|explain|describe|summari[sz]e|tell|show|list|review|plan)\b|^(?:为什么|什么|如何|怎么|解释|总结)/i;
/** "Can you fix it?" asks for work. */
const POLITE = /^(?:please|(?:can|could|would|will) you)\s+|^请/i;
const EDITED =
  '(?:add|fix|chang|edit|updat|implement|remov|delet|renam|refactor|creat|replac|modifi|patch|mov)ed|(?:re)?wrote|(?:re)?written';
const CLAIM = new RegExp(
  `(?:^(?:done\\W+)?|\\bI(?:['’]ve| have)? (?:also |now )?)(?:${EDITED}) (?!no\\b|nothing\\b|none\\b)|(?:^|我)已经?(?:修改|修复|添加|更新|删除|实现)`,
  'i',
);

export function asksQuestion(prompt: string): boolean {
  const text = prompt.trim();
  return QUESTION.test(text.replace(POLITE, '')) || (!POLITE.test(text) && /^[^\n.!。]*[?？]$/.test(text));
}

export function claimsChange(report: string): boolean {
  return CLAIM.test(report.trim());
}
