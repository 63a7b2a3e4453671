import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import type { Described } from './messages.js';

/*
 * Loads only the native half of the odbc package. Its JavaScript half just adds promises, and takes longer to load than
 * Node takes to start, which would delay each connection. The version is pinned, and every ODBC test uses this module.
 */

const BINDING = 'odbc/lib/bindings/napi-v8/odbc.node';

export type NativeResult = unknown[][] & { count: number; columns: Described[] };

export function loadBinding(): object {
  return createRequire(import.meta.url)(BINDING) as object;
}

/** Calls a method of the binding, or of a connection or a cursor that it made. */
export function invoke<T>(native: object, method: string, ...args: unknown[]): Promise<T> {
  return promisify((native as Record<string, () => void>)[method]).apply(native, args as []) as Promise<T>;
}
