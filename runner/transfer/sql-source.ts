import { Failure } from '../errors.js';
import { speaksSql } from '../runtime/index.js';
import type { Context, SqlContext, SqlTablePlan, TablePlan } from './model.js';

/** One table's transfer, with the types that only a SQL source has. */
export interface SqlTransfer {
  context: SqlContext;
  plan: SqlTablePlan;
}

export function asSql(context: Context, plan: TablePlan): SqlTransfer | undefined {
  if (!speaksSql(context.source) || plan.source.kind !== 'sql') return undefined;
  return { context: { ...context, source: context.source }, plan: { ...plan, source: plan.source } };
}

/** Another process can read the same chunks again only if they are ranges of a key, which takes SQL. */
export function requireSql(context: Context, plan: TablePlan): SqlTransfer {
  const sql = asSql(context, plan);
  if (sql) return sql;
  throw new Failure('USAGE', `${plan.source.label} can only be read in one run, without shards or --resumable.`, {
    side: 'source',
  });
}
