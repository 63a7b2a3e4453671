import type { TableName } from './catalog.js';

export interface Key {
  name: string;
  columns: string[];
  /** Checked when the statement or the transaction ends. */
  deferrable?: 'immediate' | 'deferred';
}

export type KeyAction = 'NO ACTION' | 'RESTRICT' | 'CASCADE' | 'SET NULL' | 'SET DEFAULT';

export interface ForeignKey extends Key {
  table: TableName;
  parent: TableName;
  parentColumns: string[];
  onDelete: KeyAction;
  onUpdate: KeyAction;
  /** `untrusted` guards new rows, and says nothing of older ones. */
  mode: 'trusted' | 'untrusted' | 'disabled';
  /** Its columns must be all NULL or none. */
  matchFull?: boolean;
}
