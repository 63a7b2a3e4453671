export const code = (text: string): string => `\`${text}\``;

/** Help is plain text, in which flags and addresses would be taken for Markdown. */
export const prose = (help: string): string =>
  help.replace(/(?<![\w-])--[a-z][\w-]*|\w+:\/\/(?:\w[^\s,]*)?|[\\*<]/g, (text) =>
    text.length > 1 ? code(text) : `\\${text}`,
  );

export function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(headings), `${'|---'.repeat(headings.length)}|`, ...rows.map(line)].join('\n');
}

/** Rows that differ only in their first cell become one. */
export function merged(rows: string[][]): string[][] {
  const byRest = new Map<string, string[]>();
  for (const [first, ...rest] of rows) {
    const earlier = byRest.get(JSON.stringify(rest));
    byRest.set(JSON.stringify(rest), [earlier ? `${earlier[0]}, ${first}` : first, ...rest]);
  }
  return [...byRest.values()];
}
