import type { TableName } from '../../api/index.js';
import type { PostgresSession } from '../session.js';
import { literal, qualified, quote } from '../sql.js';
import type { TableState } from './table-state.js';

/** Partitions are published under their own names, because the log would otherwise omit the TRUNCATE of a partition. */
const OPTIONS = "publish = 'insert, update, delete, truncate', publish_via_partition_root = false";

interface Facts {
  owned: boolean;
  ofAllTables: boolean;
  hasOurOptions: boolean;
  /** An entry is `whole` if it has no row filter and no column list. */
  entries: (TableName & { whole: boolean })[];
}

const listOf = (tables: TableName[]): string => tables.map((table) => `ONLY ${qualified(table)}`).join(', ');

const namesOf = (tables: TableName[]): Set<string> => new Set(tables.map(qualified));

/** The publication names the tables whose changes are decoded. Either rowferry or an administrator has created it. */
export class Publication {
  constructor(
    private readonly session: PostgresSession,
    readonly name: string,
  ) {}

  async exists(): Promise<boolean> {
    return (await this.#read()) !== undefined;
  }

  async tables(): Promise<TableName[] | undefined> {
    return (await this.#read())?.entries.map(({ schema, name }) => ({ schema, name }));
  }

  /** Lists the reasons why this account cannot publish the tables. */
  async faults(tables: TableState[]): Promise<string[]> {
    const facts = await this.#read();
    const names = tables.map(({ members }) => members[0]);
    const { statements, added } = this.#plan(facts, names);
    if (statements.length === 0) return [];
    const mayCreate = (await this.session.value("SELECT has_database_privilege(current_database(), 'CREATE')")) === 't';
    const adding = namesOf(added);
    const foreign = tables.find(({ owned, members }) => !owned && adding.has(qualified(members[0])));
    let lack = foreign && `does not own ${qualified(foreign.members[0])}`;
    if (facts && !facts.owned) lack = 'does not own the publication';
    else if ((!facts || facts.ofAllTables) && !mayCreate) lack = 'lacks CREATE on the database';
    if (!lack) return [];
    return [
      `The account cannot publish the tables, as it ${lack}. Have an administrator run: ${statements.join('; ')};`,
    ];
  }

  async publish(tables: TableName[]): Promise<void> {
    const { statements } = this.#plan(await this.#read(), tables);
    if (statements.length > 0) await this.session.run(statements.join('; '));
  }

  /** A publication that an administrator owns is not dropped. */
  async drop(): Promise<void> {
    if ((await this.#read())?.owned) await this.session.run(`DROP PUBLICATION IF EXISTS ${quote(this.name)}`);
  }

  /**
   * Changes only what is wrong, because the baseline check treats any change to the publication as a gap in the log.
   */
  #plan(facts: Facts | undefined, tables: TableName[]): { statements: string[]; added: TableName[] } {
    const name = quote(this.name);
    if (!facts || facts.ofAllTables) {
      const create = `CREATE PUBLICATION ${name}${tables.length > 0 ? ` FOR TABLE ${listOf(tables)}` : ''}`;
      return { statements: facts ? [`DROP PUBLICATION ${name}`, create] : [create], added: tables };
    }
    const wanted = namesOf(tables);
    const whole = namesOf(facts.entries.filter((entry) => entry.whole));
    const added = tables.filter((table) => !whole.has(qualified(table)));
    const removed = facts.entries.filter((entry) => (wanted.has(qualified(entry)) ? !entry.whole : facts.owned));
    const changes = [
      ...(facts.hasOurOptions ? [] : [`SET (${OPTIONS})`]),
      ...(removed.length > 0 ? [`DROP TABLE ${listOf(removed)}`] : []),
      ...(added.length > 0 ? [`ADD TABLE ${listOf(added)}`] : []),
    ];
    return { statements: changes.map((change) => `ALTER PUBLICATION ${name} ${change}`), added };
  }

  async #read(): Promise<Facts | undefined> {
    // Older servers lack `prqual` and `prattrs`, so those columns are read through JSON.
    const json = await this.session.value(`
      SELECT json_build_object('owned', pg_has_role(pubowner, 'USAGE'), 'ofAllTables', puballtables,
        'hasOurOptions', pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot,
        'entries', ARRAY(SELECT json_build_object('schema', nspname, 'name', relname,
            'whole', coalesce(to_json(r)->>'prqual', to_json(r)->>'prattrs') IS NULL)
          FROM pg_publication_rel r JOIN pg_class c ON c.oid = prrelid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE prpubid = p.oid))
      FROM pg_publication p WHERE pubname = ${literal(this.name)}`);
    return json === null ? undefined : (JSON.parse(json) as Facts);
  }
}
