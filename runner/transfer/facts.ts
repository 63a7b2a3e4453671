import type { TableName } from '../engines/api/index.js';
import type { EarlierWork, ExistingTable, Increment, Linkage, TargetClaim, TargetPlan } from './model.js';
import type { TransferSpec } from './spec.js';

/** A question for the target's server, which is asked only if the decision comes to depend on the answer. */
export type Probe<Answer> = (context: ProbeContext) => Promise<Answer>;

export interface ProbeContext extends Pick<TargetClaim, 'target' | 'endpoint' | 'dialect' | 'ledger'> {
  readonly plan: TargetPlan;
  /** The name that a shadow table would have. */
  readonly shadowName: TableName;
}

/** What the target's engine can do. */
export interface ServerFacts {
  readonly hasTransactions: boolean;
  /** DDL, TRUNCATE included, rolls back with the transaction. */
  readonly transactionalDdl: boolean;
  /** Several writers would be no faster than one. */
  readonly writesAlone: boolean;
  /** Several writers are known to be faster than one, even with the rows of one reader. */
  readonly gainsFromWriters: boolean;
  /** When the rows that the server refuses can be found, if at all. */
  readonly isolatesRows?: 'while writing' | 'while publishing';
}

/** All that the choice of a strategy depends on, apart from the spec. */
export interface Facts {
  readonly table: TableName;
  /** Absent when the table is to be created. */
  readonly existing?: ExistingTable;
  readonly increment?: Increment;
  readonly server: ServerFacts;
  /** The source is so large that building indexes afterwards gains more than a swap costs. */
  readonly isLarge: boolean;
  /** The source is a stored table that is known to be read in a moment. */
  readonly isTiny?: boolean;
  readonly readers: number;
  /** The target has refused a second session. */
  readonly targetIsFull: boolean;
  /** One connection to the target carries rows more slowly than its session could take them. */
  readonly hasSlowTarget: boolean;
  readonly cores: number;
  /** The target has an identity column that is not loaded, and so numbers the rows in the order of their arrival. */
  readonly assignsIds: boolean;
  readonly refersToItself: boolean;
  /** The source is on the target's server, and so might read the target. */
  readonly sharesServer: boolean;
  /** Other tables are read from the same snapshot, which stays open. */
  readonly sharesSnapshot: boolean;
  readonly linkage?: Linkage;
  readonly earlier?: EarlierWork;
  /** The name for a shadow table, which is in the target's schema, and the name for any other work table. */
  readonly workNames: { shadow: TableName; staging: TableName };
  readonly answer: <Answer>(probe: Probe<Answer>) => Answer;
}

/** The facts and the spec together, as the rules of the decision take them. */
export type Situation = Facts & TransferSpec;

/** The same for a table that exists. */
export type Reload = Situation & { readonly existing: ExistingTable };

/**
 * When the rows that the server refuses can be found, if the load sets bad rows aside and its table can undo a
 * statement.
 */
export function rowIsolationIn({ write, existing, server }: Situation): ServerFacts['isolatesRows'] {
  return write.rejects && existing?.transactional !== false ? server.isolatesRows : undefined;
}
