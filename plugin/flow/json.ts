const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Returns undefined if the text is not JSON. A number that a double would change, such as a long id, stays text. */
export function readJson(text: string): unknown {
  const exact = (token: string): string =>
    token.startsWith('"') || String(Number(token)) === token ? token : `"${token}"`;
  try {
    JSON.parse(text);
    return JSON.parse(text.replace(STRING_OR_NUMBER, exact));
  } catch {
    return undefined;
  }
}
