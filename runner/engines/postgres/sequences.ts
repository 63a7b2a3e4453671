import { notNull } from '../../codec/index.js';
import type { Column } from '../../types/index.js';
import type { TableName } from '../api/index.js';
import { SEQUENCE_OF_ATTRIBUTE } from './catalog.js';
import type { PostgresSession } from './session.js';
import { literal, oidOf, qualified, quote } from './sql.js';

/**
 * `setval` is not undone by a rollback, so a sequence is only ever moved forward. Returns a warning for each sequence
 * that the account may not move.
 */
export async function advanceSequences(
  session: PostgresSession,
  table: TableName,
  columns: Column[],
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
    if (column?.type.kind !== 'integer' && column?.type.kind !== 'decimal') continue;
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
    const [furthest, clamped, past] =
      ascending === 't'
        ? [`greatest(max(${quote(name)}), ${sourceLast})`, `least(used, ${max})`, '>']
        : [`min(${quote(name)})`, `greatest(used, ${min})`, '<'];
    await session.run(`SELECT setval(${literal(sequence)}, ${clamped}::bigint)
      FROM (SELECT ${furthest} AS used FROM ${qualified(table)}) AS t, ${sequence} AS s
      WHERE used ${past} last_value OR (used = last_value AND NOT is_called)`);
  }
  return stuck;
}
