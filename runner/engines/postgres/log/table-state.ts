import type { TableName } from '../../api/index.js';
import type { PostgresSession } from '../session.js';
import { literal } from '../sql.js';

/*
 * Reads the catalog's state of a pipeline's tables. It uses one statement, so it sees one snapshot, and it locks no
 * table.
 */

export interface Attribute {
  name: string;
  number: number;
  type: number;
  typmod: number;
  /** A hash of the labels or the fields of a user's type. */
  inner: string | null;
  /**
   * A hash like `inner` that covers nested types at any depth. It also changes when a label is renamed and renamed
   * back.
   */
  innerVersion?: string | null;
  /** The transaction that last changed the column's definition. */
  version: string;
  generated: boolean;
  largeObject: boolean;
}

/** The table itself, a partition at any depth, or an inheritance child. */
export interface Member extends TableName {
  oid: number;
  parent: number | null;
  kind: string;
  logged: boolean;
  file: number;
  /** The oids of its TOAST table and its tablespace, or 0. */
  toast: number;
  space: number;
  /** Whether TRUNCATE created its current file. */
  truncated: boolean;
  /** The transactions that joined it and its ancestors to the table. */
  link: string;
  /** Whether it has been a partition of its parent ever since it was created. */
  born: boolean;
  full: boolean;
  /** The columns of its replica identity, if that is an index. */
  identity: string[] | null;
}

export interface TableState {
  oid: number;
  owned: boolean;
  hidesRows: boolean;
  /** Every transaction before this one had ended when the catalog was read. */
  horizon: string;
  /** Changes whenever the table leaves the publication, or the publication's options change. */
  published: string | null;
  columns: Attribute[];
  /** The unique keys that are enforced after each row's change, with the primary key first. */
  uniqueKeys: { primary: boolean; columns: string[] }[];
  hasDeferrableKey: boolean;
  /** Parents come before their partitions. */
  members: Member[];
}

const INDEX_COLUMNS = `ARRAY(SELECT attname FROM unnest(indkey) WITH ORDINALITY AS k(attnum, place)
  JOIN pg_attribute USING (attnum) WHERE attrelid = indrelid AND place <= indnkeyatts ORDER BY place)`;

/** Follows arrays, domains, fields and ranges. Older servers lack `rngmultitypid`, so that is read through JSON. */
const INNER_VERSION = `WITH RECURSIVE used(oid) AS (SELECT t.oid UNION SELECT part FROM used JOIN pg_type u USING (oid), LATERAL (
    VALUES (u.typelem), (u.typbasetype) UNION ALL SELECT f.atttypid FROM pg_attribute f WHERE f.attrelid = u.typrelid
    UNION ALL SELECT rngsubtype FROM pg_range g WHERE u.oid IN (rngtypid, (to_json(g)->>'rngmultitypid')::oid)) AS p(part))
  SELECT md5(string_agg(fact, ',' ORDER BY fact COLLATE "C")) FROM (
    SELECT e.oid || ' ' || e.xmin FROM used JOIN pg_enum e ON enumtypid = used.oid
    UNION ALL SELECT concat_ws(' ', f.attrelid, f.attnum, f.atttypid) FROM used JOIN pg_type u USING (oid)
      JOIN pg_attribute f ON f.attrelid = u.typrelid) AS facts(fact)`;

const COLUMNS = `SELECT coalesce(json_agg(a ORDER BY number), '[]') FROM (
  SELECT attname AS name, attnum AS number, atttypid::int8 AS type, atttypmod AS typmod, a.xmin::text AS version,
    attgenerated <> '' AS generated, atttypid IN (TABLE lo) AS "largeObject",
    CASE WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN (${INNER_VERSION}) END AS "innerVersion",
    CASE WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN md5(coalesce(
      (SELECT string_agg(enumlabel, ',' ORDER BY oid) FROM pg_enum WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype)),
      (SELECT string_agg(f.attnum || ' ' || f.atttypid, ',' ORDER BY f.attnum) FROM pg_type p
       JOIN pg_attribute f ON f.attrelid = p.typrelid WHERE p.oid IN (t.oid, t.typelem, t.typbasetype)))) END AS inner
  FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS a`;

const UNIQUE_KEYS = `SELECT coalesce(json_agg(k), '[]') FROM (
  SELECT indisprimary AS primary, ${INDEX_COLUMNS} AS columns FROM pg_index
  WHERE indrelid = c.oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL
  ORDER BY indisprimary DESC, indexrelid) AS k`;

/**
 * ATTACH PARTITION rewrites each column's pg_attribute row in the same command that writes row `i` of pg_inherits.
 * CREATE TABLE ... PARTITION OF writes the columns in an earlier command.
 */
const BORN = `i.xmax = 0 AND EXISTS (SELECT FROM pg_attribute a WHERE attrelid = inhrelid AND attnum > 0 AND NOT attisdropped
  AND a.xmin = i.xmin AND a.xmax = 0 AND a.cmin::text::int8 < i.cmin::text::int8)`;

/**
 * TRUNCATE numbers the new files of table `r`, its TOAST table and its indexes one after the other. A rewrite spends the
 * next two numbers on row types, and SET TABLESPACE leaves the indexes alone.
 */
const TRUNCATED = `SELECT bool_or(o.relfilenode::int8 = r.relfilenode::int8 + 1) AND bool_or(o.relkind = 'i')
  FROM pg_class o WHERE o.oid = ANY (r.reltoastrelid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = r.oid))
    AND o.xmin = r.xmin AND o.relfilenode > r.relfilenode`;

const MEMBERS = `WITH RECURSIVE tree(oid, parent, link, born) AS (
    SELECT c.oid, NULL::oid, '', true
    UNION ALL SELECT inhrelid, inhparent, link || '/' || i.xmin, ${BORN} FROM pg_inherits i JOIN tree ON inhparent = tree.oid)
  SELECT json_agg(m ORDER BY link COLLATE "C", oid) FROM (
    SELECT r.oid::int8, parent::int8, link, born, nspname AS schema, relname AS name, relkind AS kind,
      relpersistence = 'p' AS logged, relfilenode::int8 AS file, relreplident = 'f' AS full,
      reltoastrelid::int8 AS toast, reltablespace::int8 AS space,
      parent IS NOT NULL AND relfilenode <> r.oid AND coalesce((${TRUNCATED}), false) AS truncated,
      (SELECT ${INDEX_COLUMNS} FROM pg_index WHERE indrelid = r.oid AND indimmediate AND indisvalid
         AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) AS identity
    FROM tree JOIN pg_class r USING (oid) JOIN pg_namespace s ON s.oid = relnamespace) AS m`;

/** The result has undefined in the place of a table that does not exist. */
export async function readTableStates(
  session: PostgresSession,
  tables: TableName[],
  publication: string,
): Promise<(TableState | undefined)[]> {
  const names = literal(JSON.stringify(tables.map(({ schema, name }) => [schema, name])));
  const rows = await session.query(`
    WITH RECURSIVE lo(oid) AS (SELECT oid FROM pg_type WHERE typname = 'lo' AND typbasetype = 26
      UNION SELECT t.oid FROM pg_type t JOIN lo ON typbasetype = lo.oid)
    SELECT (
      SELECT json_build_object('oid', c.oid::int8, 'owned', pg_has_role(relowner, 'USAGE'),
        'horizon', pg_snapshot_xmin(pg_current_snapshot())::text,
        'hidesRows', row_security_active(c.oid), 'columns', (${COLUMNS}), 'uniqueKeys', (${UNIQUE_KEYS}),
        'hasDeferrableKey', EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate),
        'published', (SELECT r.oid || ' ' || p.xmin FROM pg_publication p JOIN pg_publication_rel r ON prpubid = p.oid
          WHERE pubname = ${literal(publication)} AND prrelid = c.oid),
        'members', (${MEMBERS}))
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE nspname = (wanted->>0)::name AND relname = (wanted->>1)::name)
    FROM json_array_elements(${names}) WITH ORDINALITY AS w(wanted, place) ORDER BY place`);
  return rows.map(([json]) => (json === null ? undefined : (JSON.parse(json) as TableState)));
}

export function holdsRows({ kind }: Member): boolean {
  return kind !== 'p';
}
