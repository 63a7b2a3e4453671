import { notNull } from '../../../codec/index.js';
import { quote } from '../../../sql/index.js';
import type { ShadowTable, TableName } from '../../api/index.js';
import { columnNaming } from '../identity.js';
import type { PostgresSession } from '../session.js';
import { literal, oidOf, qualified } from '../sql.js';
import { firstObstacle } from './obstacles.js';
import { ownedSequences } from './owned-sequences.js';
import { ownerAndGrants } from './privileges.js';
import { rowSecurity } from './row-security.js';
import { statisticsSettings, storageSettings } from './settings.js';
import { INDEXES, optionList, type Part, type Phase, SEQUENCES } from './statements.js';
import { views } from './views.js';

/** Within a phase, their statements run in this order. */
const PARTS: Part[] = [views, ownedSequences, ownerAndGrants, storageSettings, statisticsSettings, rowSecurity];

/**
 * A digest of all that LIKE copies. It goes into the plan as an SQL comment, so that DDL during the load changes the
 * plan.
 */
const DEFINITION = `md5(concat(
  (SELECT string_agg(concat_ws(' ', attname, atttypid, atttypmod, attnotnull, attcollation, attstorage,
     pg_get_expr(adbin, adrelid), col_description(attrelid, attnum)), ',' ORDER BY attnum)
   FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = c.oid),
  (SELECT string_agg(concat(oid, conname), ',' ORDER BY oid) FROM pg_constraint WHERE conrelid = c.oid)))`;

/** The relation's tablespace as `default_tablespace` spells it, unless a new relation would go there anyway. */
const tablespaceOf = (alias: string): string =>
  `nullif(coalesce((SELECT spcname::text FROM pg_tablespace WHERE oid = ${alias}.reltablespace), ''), current_setting('default_tablespace'))`;

interface IndexFacts {
  name: string;
  /** The definition of the constraint that the index belongs to, if any. */
  constraint: string | null;
  isUnique: boolean;
  /** All that follows the table's name in CREATE INDEX. */
  method: string;
  /** The storage options of a key's index, which the key's definition leaves out. */
  keyOptions: string | null;
  tablespace: string | null;
}

interface TableFacts {
  obstacle: string | null;
  comment: string | null;
  definition: string;
  tablespace: string | null;
  hasStatistics: boolean;
  identitySequences: string[];
  indexes: IndexFacts[];
}

async function describe(session: PostgresSession, table: TableName): Promise<TableFacts> {
  const [[facts]] = notNull(
    await session.query(`SELECT json_build_object(
      'obstacle', ${firstObstacle(session.versionNumber)},
      'comment', obj_description(c.oid, 'pg_class'), 'definition', ${DEFINITION}, 'tablespace', ${tablespaceOf('c')},
      'hasStatistics', EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = c.oid),
      'identitySequences', ARRAY(SELECT relname FROM ${SEQUENCES} WHERE deptype = 'i' ORDER BY attnum),
      'indexes', ARRAY(SELECT json_build_object(
          'name', i.relname, 'constraint', pg_get_constraintdef(k.oid), 'isUnique', indisunique,
          'method', substr(pg_get_indexdef(i.oid), 1 + length(format('CREATE %sINDEX %I ON %I.%I ',
            CASE WHEN indisunique THEN 'UNIQUE ' END, i.relname, n.nspname, c.relname))),
          'keyOptions', CASE WHEN contype <> 'x' THEN ${optionList('i.reloptions')} END, 'tablespace', ${tablespaceOf('i')})
        FROM ${INDEXES} LEFT JOIN pg_constraint k ON conindid = i.oid AND conrelid = c.oid AND contype IN ('p', 'u', 'x')
        ORDER BY i.oid))
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ${oidOf(table)}`),
  );
  return JSON.parse(facts) as TableFacts;
}

/** Says which column would be left holding an OID that the swap replaces. */
async function danglingOid(
  session: PostgresSession,
  table: TableName,
  sequences: string[],
): Promise<string | undefined> {
  const ofTable = await columnNaming(session, table);
  if (ofTable) return ofTable;
  for (const name of sequences) {
    const ofSequence = await columnNaming(session, { schema: table.schema, name });
    if (ofSequence) return `its sequence ${name} would be made again, and ${ofSequence}`;
  }
}

async function statementsByPhase(
  session: PostgresSession,
  table: TableName,
  work: TableName,
): Promise<(phase: Phase) => string[]> {
  const names = { table: literal(qualified(table)), shadow: literal(qualified(work)), prefix: literal(work.name) };
  const queries = PARTS.flatMap((part) => part(names)).map((query, i) => `SELECT ${i}, * FROM (${query}) q`);
  // Printing a view or a policy locks all that it reads, which would keep other loads from swapping those tables.
  await session.begin();
  const rows = await session.query(`SAVEPOINT printing;
    SELECT phase, statement FROM pg_class c, LATERAL (${queries.join(' UNION ALL ')}) parts(query, phase, place, statement)
    WHERE c.oid = ${oidOf(table)} AND statement IS NOT NULL ORDER BY query, place`);
  await session.run('ROLLBACK TO printing; RELEASE printing');
  return (wanted) => notNull(rows).flatMap(([phase, statement]) => (phase === wanted ? statement : []));
}

/** A key and an index spell their tablespace in different places, but every statement heeds this setting. */
function inTablespace(tablespace: string | null, statement: string): string {
  if (tablespace === null) return statement;
  return `SET LOCAL default_tablespace = ${literal(tablespace)}; ${statement}; SET LOCAL default_tablespace TO DEFAULT`;
}

function buildIndex(shadow: string, name: string, { constraint, isUnique, method, keyOptions }: IndexFacts): string {
  if (constraint === null) return `CREATE ${isUnique ? 'UNIQUE ' : ''}INDEX ${name} ON ${shadow} ${method}`;
  const definition = keyOptions
    ? constraint.replace(/( DEFERRABLE( INITIALLY DEFERRED)?)?$/, (timing) => ` WITH (${keyOptions})${timing}`)
    : constraint;
  return `ALTER TABLE ${shadow} ADD CONSTRAINT ${name} ${definition}`;
}

/** The statements that build a shadow table and put it in the table's place, or what stands in the way of that. */
export async function planSwap(
  session: PostgresSession,
  table: TableName,
  work: TableName,
): Promise<ShadowTable | string> {
  const facts = await describe(session, table);
  const { comment, indexes, identitySequences } = facts;
  const obstacle = facts.obstacle ?? (await danglingOid(session, table, identitySequences));
  if (obstacle) return obstacle;

  const inPhase = await statementsByPhase(session, table, work);
  const shadow = qualified(work);
  const workIndex = (i: number): string => quote(`${work.name}_${i}`);
  const retired = { schema: table.schema, name: `${work.name}_old` };
  // LIKE would give these names that it derives from the shadow table's.
  const excluded = [
    'INDEXES',
    ...(identitySequences.length > 0 ? ['IDENTITY'] : []),
    ...(facts.hasStatistics ? ['STATISTICS'] : []),
  ];
  const like = `LIKE ${qualified(table)} INCLUDING ALL ${excluded.map((what) => `EXCLUDING ${what}`).join(' ')}`;
  const create = inTablespace(facts.tablespace, `CREATE TABLE ${shadow} (${like}) /* ${facts.definition} */`);
  return {
    create: [
      // These run as one transaction, so that nobody sees the table with the default privileges that it starts with.
      [create, ...inPhase('prepare')].join('; '),
      ...(comment === null ? [] : [`COMMENT ON TABLE ${shadow} IS ${literal(comment)}`]),
    ],
    finish: indexes.map((index, i) => inTablespace(index.tablespace, buildIndex(shadow, workIndex(i), index))),
    aliases: Object.fromEntries(indexes.map(({ name }, i) => [`${work.name}_${i}`, name])),
    locks: inPhase('lock'),
    install: [
      `ALTER TABLE ${qualified(table)} RENAME TO ${quote(retired.name)}`,
      `ALTER TABLE ${shadow} RENAME TO ${quote(table.name)}`,
      ...inPhase('adopt'),
      `DROP TABLE ${qualified(retired)}`,
      ...indexes.map(({ name }, i) => `ALTER INDEX ${quote(table.schema)}.${workIndex(i)} RENAME TO ${quote(name)}`),
      ...inPhase('restore'),
    ],
  };
}
