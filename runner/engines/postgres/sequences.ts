import { notNull } from '../../codec/index.js';
import type { Column } from '../../types/index.js';
import type { TableName } from '../api/index.js';
import { SEQUENCE_OF_ATTRIBUTE } from './catalog.js';
import type { PostgresSession } from './session.js';
import { literal, oidOf, qualified, quote } from './sql.js';

/** The lowest and the highest value of each column, by its name. */
export type Extremes = Map<string, (string | null)[]>;

const isNumber = ({ type }: Column): boolean => type.kind === 'integer' || type.kind === 'decimal';

export async function extremesOf(session: PostgresSession, table: TableName, columns: Column[]): Promise<Extremes> {
  const names = columns.filter(isNumber).map(({ name }) => name);
  if (names.length === 0) return new Map();
  const pairs = names.map((name) => `min(${quote(name)}), max(${quote(name)})`);
  const [row] = await session.queryInTransaction(`SELECT ${pairs.join(', ')} FROM ${qualified(table)}`);
  return new Map(names.map((name, i) => [name, row.slice(2 * i, 2 * i + 2)]));
}

/**
 * `setval` is not undone by a rollback, so a sequence is only ever moved forward. Returns a warning for each sequence
 * that the account may not move. The table is scanned for each column that is not among the `known`.
 */
export async function advanceSequences(
  session: PostgresSession,
  table: TableName,
  columns: Column[],
  known?: Extremes,
): Promise<string[]> {
  const sequences = notNull(
    await session.query(`
    SELECT attname, seqrelid::regclass, seqincrement > 0, seqmin, seqmax, has_column_privilege(attrelid, attnum, 'SELECT')
      AND has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT')
    FROM pg_attribute a JOIN pg_sequence ON seqrelid = ${SEQUENCE_OF_ATTRIBUTE}
    WHERE attrelid = ${oidOf(table)} AND attnum > 0 AND NOT attisdropped`),
  );
  const stuck: string[] = [];
  for (const [name, sequence, ascending, min, max, allowed] of sequences) {
    const column = columns.find((candidate) => candidate.name === name);
    if (!column || !isNumber(column)) continue;
    if (allowed === 'f') {
      const user = quote(session.user);
      stuck.push(
        `Sequence ${sequence} may now be behind column ${name}. To have it moved: ` +
          `GRANT SELECT, UPDATE ON SEQUENCE ${sequence} TO ${user}; GRANT SELECT ON ${qualified(table)} TO ${user}`,
      );
      continue;
    }
    // The source's counter is ignored if it is past this sequence's maximum, because it would exhaust the sequence.
    const { counter } = column;
    const sourceLast = counter !== undefined && BigInt(counter) < BigInt(max) ? String(BigInt(counter) - 1n) : 'NULL';
    const [lowest, highest] =
      known?.get(name)?.map((value) => `${value === null ? 'NULL' : literal(value)}::numeric`) ??
      ['min', 'max'].map((extreme) => `(SELECT ${extreme}(${quote(name)}) FROM ${qualified(table)})`);
    const [furthest, clamped, past] =
      ascending === 't'
        ? [`greatest(${highest}, ${sourceLast})`, `least(used, ${max})`, '>']
        : [lowest, `greatest(used, ${min})`, '<'];
    await session.run(`SELECT setval(${literal(sequence)}, ${clamped}::bigint)
      FROM (SELECT ${furthest} AS used) AS t, ${sequence} AS s
      WHERE used ${past} last_value OR (used = last_value AND NOT is_called)`);
  }
  return stuck;
}
