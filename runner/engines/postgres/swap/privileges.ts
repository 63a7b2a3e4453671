import { COLUMNS, type Part, roleName, SEQUENCES, statements } from './statements.js';

/*
 * A new table or sequence starts with its creator's default privileges, which may be more or fewer than the old one
 * had. So all of those are revoked, and the old one's are granted again, each in its old order.
 */

/** A FROM item for the roles that default privileges would give rights on a new table (r) or sequence (S), as `d`. */
const defaultGrantees = (kind: 'r' | 'S'): string => `(SELECT defaclrole, grantee FROM pg_default_acl
    LEFT JOIN LATERAL aclexplode(defaclacl) ON true
    WHERE defaclobjtype = '${kind}' AND defaclnamespace IN (0, c.relnamespace)
      AND (defaclrole = c.relowner OR pg_get_userbyid(defaclrole) = current_user)) d`;

/** The roles that may hold rights on the new object, as a list. The owner is among them. */
const holders = (kind: 'r' | 'S'): string => `(SELECT string_agg(${roleName('role')}, ', ' ORDER BY role) FROM (
    SELECT grantee FROM ${defaultGrantees(kind)} WHERE grantee IS NOT NULL UNION SELECT c.relowner) roles(role))`;

const hasDefaults = (kind: 'r' | 'S'): string => `EXISTS (SELECT FROM ${defaultGrantees(kind)})`;

/** The rights on a table or a sequence. The catalog stores NULL while only the owner has any. */
export const rightsOn = (alias: string): string =>
  `coalesce(${alias}.relacl, acldefault(CASE ${alias}.relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", ${alias}.relowner))`;

/** `object` is an expression for what follows ON, and `columns` one for what follows the right. */
function grant(object: string, columns = "''"): string {
  return `format('GRANT %s%s ON %s TO %s%s', privilege_type, ${columns}, ${object}, ${roleName('grantee')},
    CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)`;
}

const exploded = (acl: string): string =>
  `aclexplode(${acl}) WITH ORDINALITY AS g(grantor, grantee, privilege_type, is_grantable, place)`;

export const ownerAndGrants: Part = ({ table, shadow }) => {
  const differs = `(c.relacl IS NOT NULL OR ${hasDefaults('r')})`;
  const sequenceDiffers = `deptype = 'i' AND (s.relacl IS NOT NULL OR ${hasDefaults('S')})`;
  const owner = roleName('c.relowner');
  return [
    // An index's expressions run as the table's owner, so the owner is set before any index is built.
    statements(
      'prepare',
      `format('ALTER TABLE %s OWNER TO %s', ${shadow}, ${owner})`,
      'WHERE pg_get_userbyid(c.relowner) <> current_user',
    ),
    // Until it is published, the shadow table is open to its owner alone.
    statements(
      'prepare',
      `format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s', ${shadow}, ${holders('r')}, ${owner})`,
      `WHERE ${hasDefaults('r')}`,
    ),
    // GRANT and REVOKE take no lock on a table. Rewriting a column's catalog row makes them wait, or fail, instead of
    // being lost.
    statements(
      'lock',
      `format('ALTER TABLE %s ALTER %I RESET (rowferry)', ${table}, attname)`,
      `FROM ${COLUMNS} WHERE attacl IS NOT NULL`,
      'attnum',
    ),

    statements('restore', `format('REVOKE ALL ON %s FROM %s', ${table}, ${holders('r')})`, `WHERE ${differs}`),
    statements('restore', grant(table), `FROM ${exploded(rightsOn('c'))} WHERE ${differs}`, 'place'),
    statements(
      'restore',
      grant(table, "format(' (%I)', attname)"),
      `FROM ${COLUMNS}, ${exploded('attacl')}`,
      'attnum::bigint << 32 | place',
    ),
    statements(
      'restore',
      `format('REVOKE ALL ON SEQUENCE %s FROM %s', full_name, ${holders('S')})`,
      `FROM ${SEQUENCES} WHERE ${sequenceDiffers}`,
      'attnum',
    ),
    statements(
      'restore',
      grant("'SEQUENCE ' || full_name"),
      `FROM ${SEQUENCES}, ${exploded(rightsOn('s'))} WHERE ${sequenceDiffers}`,
      'attnum::bigint << 32 | place',
    ),
  ];
};
