import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '../../batch/index.js';
import { notNull } from '../../codec/index.js';
import { Failure, isRefusal } from '../../errors.js';
import { displayName, readerOf } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Source, SourceTable, TableName } from '../api/index.js';
import { OracleCatalog } from './catalog.js';
import { readRows } from './reader.js';
import { isTable, literal, qualified, quote } from './sql.js';

const DEFINITION_CHANGED = 'ORA-01466';
/**
 * Oracle knows a snapshot's time only to within some seconds, and refuses a snapshot that may be older than a table's
 * last DDL. Opening one is therefore retried.
 */
const SNAPSHOT_TRIES = 10;
const PAUSE_BETWEEN_TRIES_MS = 1000;

const USERS = `SELECT username FROM all_users WHERE oracle_maintained = 'N'`;
const CURRENT_SCN = 'SYS.DBMS_FLASHBACK.GET_SYSTEM_CHANGE_NUMBER';

function hiddenRows(policies: string[], table: TableName): Failure {
  return new Failure(
    'HIDDEN_DATA',
    `The policy ${policies.join(', ')} may hide rows of ${displayName(table)}. Use an account with EXEMPT ACCESS ` +
      'POLICY, or add --allow rowsecurity to read only the visible rows.',
    { side: 'source', table: displayName(table) },
  );
}

export class OracleSource extends OracleCatalog implements Source {
  readonly needsMainThread = false;
  readonly keepsSnapshot = false;

  /**
   * An unqualified name may also be a synonym for a table of the same name. The account's own synonym takes precedence
   * over a public one.
   */
  override async findTables(name: string, schema?: string): Promise<TableName[]> {
    const found = await super.findTables(name, schema);
    if (found.length > 0 || schema !== undefined) return found;
    const [owner] = await this.session.values(`SELECT table_owner FROM all_synonyms
      WHERE owner IN (${literal(this.defaultSchema)}, 'PUBLIC') AND db_link IS NULL AND table_name = synonym_name
        AND UPPER(synonym_name) = UPPER(${literal(name)}) ORDER BY DECODE(owner, 'PUBLIC', 1, 0)`);
    return owner ? super.findTables(name, owner) : [];
  }

  async describeTable(table: TableName): Promise<SourceTable> {
    const policies = this.session.endpoint.visibleRowsOnly ? [] : await this.policiesOn(table, 'sel');
    if (policies.length > 0) throw hiddenRows(policies, table);
    const { kind, estimatedRows } = await this.tableFacts(table);
    if (kind === 'view') await this.refuseHiddenData(qualified(table));
    // A key that is not validated may hold NULLs and duplicates, so it is ignored.
    const primaryKey = await this.session.values(`SELECT c.column_name FROM all_constraints k
      JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
      WHERE ${isTable(table, 'k.owner', 'k.table_name')} AND k.constraint_type = 'P' AND k.validated = 'VALIDATED'
      ORDER BY c.position`);
    const columns = await this.tableColumns(table, await this.identityOf(table));
    return { columns, primaryKey, estimatedRows, addressable: kind === 'heap', isView: kind === 'view' };
  }

  /** A policy on a table also applies through each view and synonym that depends on the table. */
  async refuseHiddenData(query: string): Promise<void> {
    if (this.session.endpoint.visibleRowsOnly) return;
    const policies = notNull(
      await this.query(`SELECT object_owner, object_name, policy_name FROM all_policies
      WHERE enable = 'YES' AND sel = 'YES' AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT ACCESS POLICY')
        AND object_owner IN (${USERS})`),
    );
    if (policies.length === 0) return;
    const uses = await this.query(`SELECT owner, name, referenced_owner, referenced_name FROM all_dependencies
      WHERE type IN ('VIEW', 'SYNONYM') AND referenced_owner IN (${USERS})`);
    const isRead = readerOf(query, [this.defaultSchema, 'PUBLIC'], uses);
    for (const [schema, name, policy] of policies)
      if (isRead({ schema, name })) throw hiddenRows([policy], { schema, name });
  }

  grantToRead(table: TableName): string {
    return `GRANT SELECT ON ${qualified(table)} TO ${quote(this.session.user)}`;
  }

  /** Opens a snapshot, and opens a new one for as long as the queries fail because a table's definition changed. */
  async #settle<T>(selects: string[], open: () => Promise<T>, close: () => Promise<unknown>): Promise<T> {
    for (let tries = 1; ; tries++) {
      const opened = await open();
      try {
        for (const select of selects) await this.query(`SELECT 1 FROM (\n${select}\n) WHERE ROWNUM = 1`);
        return opened;
      } catch (error) {
        if (!isRefusal(error, DEFINITION_CHANGED) || tries === SNAPSHOT_TRIES) throw error;
      }
      await close();
      await sleep(PAUSE_BETWEEN_TRIES_MS);
    }
  }

  /**
   * Unlike AS OF SCN, DBMS_FLASHBACK applies to every table that the session reads, even through views and subqueries.
   */
  async #goBackTo(scn: string): Promise<string> {
    // Oracle refuses the call inside a transaction, and even parsing a query over a database link starts one.
    await this.session.run('ROLLBACK');
    await this.session.run(`BEGIN SYS.DBMS_FLASHBACK.ENABLE_AT_SYSTEM_CHANGE_NUMBER(${BigInt(scn)}); END;`);
    return scn;
  }

  async shareSnapshot(selects: string[], join: (token: string) => Promise<void>): Promise<string | undefined> {
    const { session } = this;
    if (session.user === 'SYS') return 'Oracle does not let SYS read at an SCN';
    if ((await session.evaluate(CURRENT_SCN)) === undefined)
      return `the account may not read at an SCN (GRANT EXECUTE ON SYS.DBMS_FLASHBACK TO ${quote(session.user)})`;
    const comeBack = (): Promise<unknown> => session.run('BEGIN SYS.DBMS_FLASHBACK.DISABLE; END;');
    const scn = await this.#settle(
      selects,
      async () => this.#goBackTo((await session.evaluate(CURRENT_SCN))!),
      comeBack,
    );
    await comeBack();
    await join(scn);
  }

  async openSnapshot(token: string | undefined, selects: string[]): Promise<void> {
    const { session } = this;
    if (token !== undefined) await this.#goBackTo(token);
    else
      await this.#settle(
        selects,
        () => session.run('SET TRANSACTION READ ONLY'),
        () => session.run('ROLLBACK'),
      );
  }

  read(select: string, columns: Column[], batch: Batch): AsyncIterable<Batch> {
    return readRows(this.session, select, columns, batch);
  }
}
