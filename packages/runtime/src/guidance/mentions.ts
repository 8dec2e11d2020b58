// The `@path` mentions in Markdown. A full parser takes quadratic time on some files, and only code must be told apart.
const FENCE = /^[\s>]*(?:[-*+] +|\d+\. +)?(`{3,}(?!`)(?!.*`)|~{3,})/;
/** A code span, the start of a comment, or a mention that is not the middle of an address or a URL. */
const TOKEN =
  /(?<!`)(`{1,3})(?!`).*?(?<!`)\1(?!`)|<!--.*?(?:-->|$)|(?<![A-Za-z\d/@\\.+=-])@((?:\\ |[^\s`"'<>()[\]*|#，。；：、）])+)/g;

/** The paths as written, in their order, without those in code or in comments. */
export function mentionsIn(text: string): string[] {
  const paths = new Set<string>();
  let [fence, inComment] = ['', false];
  for (let line of text.includes('@') ? text.split('\n') : []) {
    if (inComment) {
      inComment = !line.includes('-->');
      line = inComment ? '' : line.slice(line.indexOf('-->'));
    }
    const marks = FENCE.exec(line)?.[1];
    if (fence || marks) {
      if (!fence) fence = marks ?? '';
      else if (marks?.startsWith(fence) && line.trimEnd().endsWith(marks)) fence = '';
      continue;
    }
    for (const [token, , path] of line.matchAll(TOKEN)) {
      if (token.startsWith('<!--')) inComment = !token.endsWith('-->');
      if (path && path.length <= 1000) paths.add(path.replaceAll('\\ ', ' ').replace(/[.,;:!?_]+$/, ''));
    }
  }
  paths.delete('');
  return [...paths];
}
