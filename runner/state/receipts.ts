import * as z from 'zod/mini';
import { digest } from '../digest/index.js';
import type { TableName } from '../engines/api/index.js';

/** The record that a load was published under an idempotency key. */
export const receiptSchema = z.object({ runId: z.string(), rows: z.number(), columns: z.number() });
export type Receipt = z.output<typeof receiptSchema>;

/** The key itself may hold secrets, so only a digest of it is stored. */
export const receiptId = ({ schema, name }: TableName, key: string): string => digest(schema, name, key);

/** The SQL condition that finds a receipt. */
export const receiptIs = (target: TableName, key: string): string => `receipt = '${receiptId(target, key)}'`;
