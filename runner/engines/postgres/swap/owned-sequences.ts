import { type Part, SEQUENCES, statements } from './statements.js';

/*
 * A serial column's sequence is handed to the new table as it is. An identity column's sequence cannot be handed on, so
 * it is made again with the same name, settings and position.
 */

const IDENTITIES = `FROM ${SEQUENCES} JOIN pg_sequence q ON seqrelid = s.oid WHERE deptype = 'i'`;
const SERIALS = `FROM ${SEQUENCES} WHERE deptype = 'a'`;

/** The sequences that fill their columns when a row has no value. */
const DRAWN_FROM = `FROM ${SEQUENCES} LEFT JOIN pg_attrdef ON (adrelid, adnum) = (c.oid, attnum)
  WHERE (deptype = 'i' OR pg_get_expr(adbin, adrelid) = format('nextval(%L::regclass)', s.oid::regclass))`;

export const ownedSequences: Part = ({ table, shadow, prefix }) => {
  const retired = `format('%s_seq%s', ${prefix}, attnum)`;
  const retiredInFull = `format('%s.%I', s.relnamespace::regnamespace, ${retired})`;
  const retire = `format('ALTER SEQUENCE %s RENAME TO %I', full_name, ${retired})`;
  const own = `format('ALTER SEQUENCE %s OWNED BY %s.%I', full_name, ${table}, attname)`;
  const addIdentity = `format('ALTER TABLE %s ALTER %I DROP DEFAULT, ALTER %2$I ADD GENERATED %s AS IDENTITY '
    '(SEQUENCE NAME %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %s)', ${table}, attname,
    CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, full_name,
    seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END)`;
  return [
    // Rows that come without a value draw it from the table's own sequence. A name in text is looked up only when it is
    // used, so a shadow table that a killed run leaves behind does not keep anyone from dropping the table.
    statements(
      'prepare',
      `format('ALTER TABLE %s ALTER %I SET DEFAULT nextval(%L::text)', ${shadow}, attname, full_name)`,
      DRAWN_FROM,
      'attnum',
    ),
    // These change nothing, but wait for the transactions that have drawn a value, and keep others from drawing one.
    statements(
      'lock',
      `${retire} || format('; ALTER SEQUENCE %s RENAME TO %I', ${retiredInFull}, s.relname)`,
      IDENTITIES,
      'attnum',
    ),
    statements('lock', own, SERIALS, 's.oid'),

    statements('adopt', own, SERIALS, 's.oid'),
    statements(
      'adopt',
      `format('ALTER TABLE %s ALTER %I SET DEFAULT nextval(%L::regclass)', ${table}, attname, full_name)`,
      `${DRAWN_FROM} AND deptype = 'a'`,
      'attnum',
    ),
    statements('adopt', retire, IDENTITIES, 'attnum'),
    statements('adopt', addIdentity, IDENTITIES, 'attnum'),
    statements(
      'adopt',
      `format('SELECT setval(%L, last_value, is_called) FROM %s', full_name, ${retiredInFull})`,
      IDENTITIES,
      'attnum',
    ),
    statements(
      'adopt',
      `format('COMMENT ON SEQUENCE %s IS ', full_name) || quote_literal(obj_description(s.oid, 'pg_class'))`,
      IDENTITIES,
      'attnum',
    ),
  ];
};
