import type { Subject } from '../errors.js';

/** The subject of a failure in a file that is read. `line` counts from 1. */
export function inSourceFile(path: string, line?: number): Subject {
  return { side: 'source', table: path, ...(line !== undefined && { row: String(line) }) };
}

export const inTargetFile = (path: string): Subject => ({ side: 'target', table: path });
