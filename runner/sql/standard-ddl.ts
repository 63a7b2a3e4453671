import {
  ddl,
  type Ddl,
  type DdlWriter,
  type ForeignKey,
  type Index,
  type Key,
  type KeyAction,
  lacking,
  none,
  type Sequence,
  type Syntax,
  type TableDesign,
} from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import type { Column } from '../types/index.js';

type Names = Pick<Syntax, 'quote' | 'table' | 'literal' | 'dropTable'>;

export function columnIn({ columns }: TableDesign, name: string): Column {
  const found = columns.find((column) => column.name === name);
  if (found) return found;
  throw new Failure('INTERNAL_ERROR', `The table's design has no column ${quoted(name)}.`, { column: name });
}

export function keyColumns({ quote }: Pick<Syntax, 'quote'>, columns: string[]): string {
  return `(${columns.map((column) => quote(column)).join(', ')})`;
}

function deferral({ deferrable }: Key): string {
  return deferrable ? ` DEFERRABLE INITIALLY ${deferrable.toUpperCase()}` : '';
}

export function addKey(syntax: Names, { name }: TableDesign, kind: string, key: Key): Ddl {
  const clause = `${kind} ${keyColumns(syntax, key.columns)}${deferral(key)}`;
  return ddl(`ALTER TABLE ${syntax.table(name)} ADD CONSTRAINT ${syntax.quote(key.name)} ${clause}`);
}

export function foreignKeyClause(syntax: Names, key: ForeignKey): string {
  const on = (event: string, action: KeyAction): string => (action === 'NO ACTION' ? '' : ` ON ${event} ${action}`);
  return (
    `CONSTRAINT ${syntax.quote(key.name)} FOREIGN KEY ${keyColumns(syntax, key.columns)} ` +
    `REFERENCES ${syntax.table(key.parent)} ${keyColumns(syntax, key.parentColumns)}${key.matchFull ? ' MATCH FULL' : ''}` +
    `${on('DELETE', key.onDelete)}${on('UPDATE', key.onUpdate)}${deferral(key)}`
  );
}

export function indexParts({ quote }: Pick<Syntax, 'quote'>, { parts }: Pick<Index, 'parts'>): string {
  return `(${parts.map(({ column, descending }) => `${quote(column)}${descending ? ' DESC' : ''}`).join(', ')})`;
}

/**
 * Leaves out the actions that the engine does not have. RESTRICT forbids the same changes as NO ACTION, so leaving it
 * out needs no note.
 */
export function withActions(
  key: ForeignKey,
  has: Record<'onDelete' | 'onUpdate', KeyAction[]>,
  add: (key: ForeignKey) => Ddl,
): Ddl {
  const kept = { ...key, matchFull: false };
  const lost = (['onDelete', 'onUpdate'] as const).flatMap((event) => {
    if (has[event].includes(key[event])) return [];
    kept[event] = 'NO ACTION';
    return /NO ACTION|RESTRICT/.test(key[event]) ? [] : `ON ${event.slice(2).toUpperCase()} ${key[event]}`;
  });
  if (key.matchFull && key.columns.length > 1) lost.push('MATCH FULL');
  return lacking(add(kept), lost.length > 0 && `it has no ${lost.join(' or ')}`);
}

export function undeferred<K extends Key>(key: K, add: (key: K) => Ddl): Ddl {
  return lacking(add({ ...key, deferrable: undefined }), key.deferrable && 'it cannot be deferred');
}

/**
 * Adds an index on an engine that has no partial indexes, and whose foreign keys refer only to constraints. `add` is
 * given an index that needs neither feature. A unique prefix forbids more than a unique value does, so it becomes an
 * expression.
 */
export function wholeIndex(syntax: Names, index: Index, add: { index(index: Index): Ddl; unique(key: Key): Ddl }): Ddl {
  const { name, unique, kind, parts, where } = index;
  if (index.own) return add.index(index);
  if (where && unique) return none('the target has no partial indexes');
  if (where) return lacking(add.index({ ...index, where: undefined }), 'it covers all rows');
  if (!unique || kind !== 'sorted') return add.index(index);
  if (!parts.some(({ prefix }) => prefix)) return add.unique({ name, columns: parts.map(({ column }) => column) });
  const cut = parts.map(({ column, prefix }) =>
    prefix ? `(SUBSTR(${syntax.quote(column)}, 1, ${prefix}))` : syntax.quote(column),
  );
  return add.index({ ...index, own: `(${cut.join(', ')})` });
}

/** Some engines' sequences reach further than a BIGINT. */
const withinBigint = (bound: string): bigint =>
  BigInt(bound) === BigInt.asIntN(64, BigInt(bound))
    ? BigInt(bound)
    : bound.startsWith('-')
      ? -(2n ** 63n)
      : 2n ** 63n - 1n;

export function sequenceOptions({ next, increment, min, max, cycles }: Sequence): string {
  return `START WITH ${next} INCREMENT BY ${increment} MINVALUE ${withinBigint(min)} MAXVALUE ${withinBigint(max)}${cycles ? ' CYCLE' : ''}`;
}

/** The statements as the standard and most engines spell them. */
export function standardDdl(syntax: Names): Omit<DdlWriter, 'createTable' | 'addCounter'> {
  const quote = (name: string): string => syntax.quote(name);
  return {
    createSchema: (name) => ddl(`CREATE SCHEMA ${quote(name)}`),
    dropTable: (table) => ddl(syntax.dropTable(table)),
    addPrimaryKey: (table, key) => addKey(syntax, table, 'PRIMARY KEY', key),
    addUnique: (table, key) => addKey(syntax, table, 'UNIQUE', key),
    addIndex({ name }, index) {
      const opening = `CREATE ${index.unique ? 'UNIQUE ' : ''}INDEX ${quote(index.name)} ON ${syntax.table(name)}`;
      if (index.own) return ddl(`${opening} ${index.own}`);
      if (index.kind !== 'sorted') return none('the target has no such kind of index');
      return ddl(`${opening} ${indexParts(syntax, index)}${index.where ? ` WHERE ${index.where}` : ''}`);
    },
    setDefault({ name }, { column, sql, sequence }) {
      const value = sequence ? `nextval(${syntax.literal(syntax.table(sequence))})` : sql;
      if (value === undefined) return none('the target has no such default');
      return ddl(`ALTER TABLE ${syntax.table(name)} ALTER ${quote(column)} SET DEFAULT ${value}`);
    },
    addCheck: ({ name }, check) =>
      ddl(`ALTER TABLE ${syntax.table(name)} ADD CONSTRAINT ${quote(check.name)} CHECK (${check.sql})`),
    addForeignKey: (key) => ddl(`ALTER TABLE ${syntax.table(key.table)} ADD ${foreignKeyClause(syntax, key)}`),
    dropForeignKey: (key) => ddl(`ALTER TABLE ${syntax.table(key.table)} DROP CONSTRAINT ${quote(key.name)}`),
    putSequence: (sequence, exists) =>
      ddl(
        exists
          ? `ALTER SEQUENCE ${syntax.table(sequence.name)} RESTART WITH ${sequence.next}`
          : `CREATE SEQUENCE ${syntax.table(sequence.name)} ${sequenceOptions(sequence)}`,
      ),
  };
}
