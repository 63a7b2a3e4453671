import type { TableName } from '../../api/index.js';
import type { PostgresSession } from '../session.js';
import { oidOf } from '../sql.js';
import { rightsOn } from './privileges.js';
import { COLUMNS, INDEXES, SEQUENCES } from './statements.js';
import { VIEWS } from './views.js';

/*
 * All that the catalog says of a table, without the ids that a swap replaces. It is read before and after the swap, in
 * the publishing transaction, so whatever the plan has missed or the server has changed is seen before the commit.
 */

/** The fields of a parse tree that name an operator, a function, a collation or a table, or that hold a constant. */
const RESOLVED = String.raw`:(?:opno|funcid|aggfnoid|winfnoid|eqop|sortop|inputcollid|relid) \d+|:opnos \([^)]*\)|:constvalue [^}]*`;

/**
 * A swap makes views, indexes and policies again from the SQL that the server prints for them. That SQL cannot name the
 * operator behind USING, NULLIF, IS DISTINCT FROM or a simple CASE, so the parser may choose another the second time.
 * This is a digest of the choices in a stored parse tree. Column numbers and positions in the text are left out.
 */
function meaningOf(tree: string): string {
  return `(SELECT md5(string_agg(field[1], ' ' ORDER BY position))
    FROM regexp_matches(${tree}, $$${RESOLVED}$$, 'g') WITH ORDINALITY AS found(field, position)
    WHERE field[1] <> ':relid ' || c.oid)`;
}

/**
 * The server prints `varchar IN (...)` with one cast of the array, and after reading that back, with a cast of each
 * item.
 */
const printed = (definition: string): string => `regexp_replace(${definition}, '::text([[][]])?|[()]', '', 'g')`;

const sorted = (array: string): string => `ARRAY(SELECT item::text FROM unnest(${array}) item ORDER BY 1)`;

const rights = (acl: string): string => `ARRAY(SELECT item::text FROM aclexplode(${acl}) item ORDER BY 1)`;

/** A catalog row with all of its fields but some, so that those of a later release are compared too. */
const allBut = (alias: string, fields: string): string => `to_jsonb(${alias}) - '{${fields}}'::text[]`;

/** What tables, indexes and sequences have in common. */
const relation = (alias: string): string =>
  `${alias}.relowner, ${alias}.relpersistence, ${alias}.reltablespace, ${alias}.relam, ${sorted(`${alias}.reloptions`)},
    obj_description(${alias}.oid, 'pg_class')`;

/** Each query gives a name for messages, the object's settings, and what its expressions mean. */
const OBJECTS: [name: string, settings: string, meaning: string, from: string][] = [
  [
    "'its owner, storage or row security'",
    `${relation('c')}, c.relrowsecurity, c.relforcerowsecurity, c.relreplident,
      ${sorted('(SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid)')}`,
    'NULL',
    '',
  ],
  ["'its grants'", rights(rightsOn('c')), 'NULL', ''],
  [
    "format('column %I', attname)",
    `rank() OVER (ORDER BY attnum), pg_get_expr(adbin, adrelid), col_description(c.oid, attnum), ${rights('attacl')},
      ${allBut('a', 'attrelid, attnum, attacl, attndims, attcacheoff, atthasmissing, attmissingval')}`,
    'NULL',
    `FROM ${COLUMNS} LEFT JOIN pg_attrdef ON (adrelid, adnum) = (c.oid, attnum)`,
  ],
  [
    "format('constraint %I', conname)",
    `${printed('pg_get_constraintdef(k.oid)')}, obj_description(k.oid, 'pg_constraint')`,
    'conexclop::text',
    'FROM pg_constraint k WHERE conrelid = c.oid',
  ],
  [
    "'index ' || i.oid::regclass",
    `${relation('i')}, ${printed('pg_get_indexdef(i.oid)')}, indisclustered, indisreplident,
      ARRAY(SELECT attstattarget FROM pg_attribute WHERE attrelid = i.oid ORDER BY attnum)`,
    `concat_ws(';', indclass, indcollation, ${meaningOf('concat(indexprs, indpred)')})`,
    `FROM ${INDEXES}`,
  ],
  [
    "'sequence ' || full_name",
    `${relation('s')}, deptype, attname, ${rights(rightsOn('s'))}, ${allBut('q', 'seqrelid')}`,
    'NULL',
    `FROM ${SEQUENCES} JOIN pg_sequence q ON seqrelid = s.oid`,
  ],
  [
    "format('policy %I', polname)",
    `${allBut('p', 'oid, polrelid, polqual, polwithcheck')}, ${printed('pg_get_expr(polqual, polrelid)')},
      ${printed('pg_get_expr(polwithcheck, polrelid)')}, obj_description(p.oid, 'pg_policy')`,
    meaningOf('concat(polqual, polwithcheck)'),
    'FROM pg_policy p WHERE polrelid = c.oid',
  ],
  [
    "format('statistics object %s.%I', stxnamespace::regnamespace, stxname)",
    `${allBut('e', 'oid, stxrelid, stxkeys, stxexprs')}, ${printed('pg_get_statisticsobjdef(e.oid)')},
      obj_description(e.oid, 'pg_statistic_ext')`,
    meaningOf("to_jsonb(e) ->> 'stxexprs'"),
    'FROM pg_statistic_ext e WHERE stxrelid = c.oid',
  ],
  [
    "'view ' || ev_class::regclass",
    'NULL',
    meaningOf('ev_action::text'),
    `FROM pg_rewrite WHERE ev_type = '1' AND ev_class IN (${VIEWS})`,
  ],
];

export type CatalogState = Map<string | null, { settings: string | null; meaning: string | null }>;

export async function catalogStateOf(session: PostgresSession, table: TableName): Promise<CatalogState> {
  const queries = OBJECTS.map(
    ([name, settings, meaning, from]) => `SELECT ${name}, ROW(${settings})::text, ${meaning} ${from}`,
  );
  const rows = await session.query(
    `SELECT objects.* FROM pg_class c, LATERAL (${queries.join(' UNION ALL ')}) objects WHERE c.oid = ${oidOf(table)}`,
  );
  return new Map(rows.map(([name, settings, meaning]) => [name, { settings, meaning }]));
}

/** Says what the swap has changed, if anything. */
export function differenceBetween(before: CatalogState, after: CatalogState): string | undefined {
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const [old, now] = [before.get(name), after.get(name)];
    if (old && now && old.meaning !== now.meaning) return `${name} would not mean the same if it were defined anew`;
    if (old?.settings !== now?.settings) return `a swap would change ${name}`;
  }
}
