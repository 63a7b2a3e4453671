/*
 * The statements of a swap are written by the server, from its own catalog. Each part of the swap is a query that gives
 * rows of a phase, a place within that part, and a statement. It can read the table's `pg_class` row as `c`.
 */

/** The phases, in the order in which they run. */
export type Phase =
  /** After the shadow table is created, and before it is loaded. */
  | 'prepare'
  /** Before the table's exclusive lock is taken. */
  | 'lock'
  /** Once the shadow table has the table's name, and while the old table still exists. */
  | 'adopt'
  /** Once the old table is gone, and the indexes have their names. */
  | 'restore';

/** The tables' names, each as an SQL literal that holds the quoted name. */
export interface Names {
  table: string;
  shadow: string;
  /** The shadow table's bare name, with which temporary names start. */
  prefix: string;
}

export type Part = (names: Names) => string[];

/** `from` follows the select list. `place` is a number that orders the statements of one query. */
export function statements(phase: Phase, text: string, from = '', place = '0'): string {
  return `SELECT '${phase}' AS phase, (${place})::bigint AS place, ${text} AS statement ${from}`;
}

/** Spells an array of storage options as SET takes it. It is NULL for none. */
export function optionList(options: string, prefix = ''): string {
  return `(SELECT string_agg(format('${prefix}%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(${options}))`;
}

export const roleName = (oid: string): string =>
  `CASE ${oid} WHEN 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(${oid})) END`;

/** A FROM item for the table's columns, as `a`. */
export const COLUMNS = '(SELECT * FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a';

/** A FROM item for the table's indexes, as `i`, with their `pg_index` rows as `x`. */
export const INDEXES = '(SELECT * FROM pg_index WHERE indrelid = c.oid) x JOIN pg_class i ON i.oid = x.indexrelid';

/**
 * A FROM item for the sequences that the table's columns own, as `s`. `deptype` is i for an identity, and a otherwise.
 */
export const SEQUENCES = `(SELECT s.*, deptype, attname, attidentity, attnum,
      format('%s.%I', relnamespace::regnamespace, relname) AS full_name
    FROM pg_depend JOIN pg_class s ON s.oid = objid JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = c.oid
      AND relkind = 'S' AND deptype IN ('a', 'i')) s`;
