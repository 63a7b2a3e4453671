import type { TableName } from './catalog.js';

export interface Key {
  name: string;
  columns: string[];
  /** A deferrable key is checked when the statement ends (`immediate`), or when the transaction does (`deferred`). */
  deferrable?: 'immediate' | 'deferred';
}

export type KeyAction = 'NO ACTION' | 'RESTRICT' | 'CASCADE' | 'SET NULL' | 'SET DEFAULT';

export interface ForeignKey extends Key {
  table: TableName;
  parent: TableName;
  parentColumns: string[];
  onDelete: KeyAction;
  onUpdate: KeyAction;
  /** An `untrusted` key is checked for new rows, but older rows may break it. */
  mode: 'trusted' | 'untrusted' | 'disabled';
  /** The key's columns must be all NULL, or none of them. */
  matchFull?: boolean;
}
