import { ERROR_CODES, EXIT_CODES } from '../../runner/error-codes.js';
import { code, table } from './markdown.js';

export function errorCodeTable(): string {
  const rows = Object.entries(ERROR_CODES).map(([name, [kind, meaning]]) => [
    code(name),
    String(EXIT_CODES[kind]),
    meaning,
  ]);
  return table(['`code`', 'Exit code', 'Meaning'], rows);
}
