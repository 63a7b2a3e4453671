import type { Rows } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import { isRefusal } from '../../errors.js';
import { BaseCatalog } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Catalog, Makeup, TableName } from '../api/index.js';
import type { ColumnDefinition } from './driver-hook.js';
import { withTrueLabels } from './labels.js';
import { ACCESS_DENIED, type MysqlSession } from './session.js';
import { isTable, literal, qualified, quote } from './sql.js';
import { mysqlColumn } from './types.js';

export interface TableFacts {
  kind: string;
  estimatedRows: number | undefined;
  estimatedBytes: number;
  nextId: string | undefined;
  transactional: boolean;
}

export interface Index {
  name: string;
  unique: boolean;
  columns: string[];
}

export class MysqlCatalog extends BaseCatalog<MysqlSession> implements Catalog {
  get defaultSchema(): string | undefined {
    return this.session.database || undefined;
  }

  queryIfAllowed(sql: string): Promise<Rows | undefined> {
    return this.session.queryIfAllowed(sql);
  }

  findSchemas(name: string): Promise<string[]> {
    return this.session.values(
      `SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE LOWER(SCHEMA_NAME) = LOWER(${literal(name)})`,
    );
  }

  listTables(schema: string, prefix: string): Promise<string[]> {
    return this.session.values(`SELECT TABLE_NAME FROM information_schema.TABLES
      WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') AND TABLE_SCHEMA = ${literal(schema)} 
        AND LOCATE(${literal(prefix)}, TABLE_NAME) = 1`);
  }

  async findTables(name: string, schema = this.session.database): Promise<TableName[]> {
    const names = await this.session.values(`SELECT TABLE_NAME FROM information_schema.TABLES
      WHERE TABLE_SCHEMA = ${literal(schema)} AND LOWER(TABLE_NAME) = LOWER(${literal(name)})`);
    return names.map((found) => ({ schema, name: found }));
  }

  protected async tableFacts(table: TableName): Promise<TableFacts> {
    const [[kind, rows, bytes, nextId, transactions]] = await this.query(`
      SELECT TABLE_TYPE, TABLE_ROWS, DATA_LENGTH, AUTO_INCREMENT,
        (SELECT TRANSACTIONS FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE)
      FROM information_schema.TABLES t WHERE ${isTable(table)}`);
    return {
      kind: kind!,
      estimatedRows: rows === null ? undefined : Number(rows),
      estimatedBytes: Number(bytes),
      nextId: nextId ?? undefined,
      transactional: transactions === 'YES',
    };
  }

  protected async tableDetails(table: TableName): Promise<TableFacts & { indexes: Index[]; columns: Column[] }> {
    const [facts, indexes, columns] = await together(
      this,
      () => this.tableFacts(table),
      () => this.indexes(table),
      () => this.#tableColumns(table),
    );
    const counted = columns.map((column) => ({
      ...column,
      counter: column.counter && (facts.nextId ?? column.counter),
    }));
    return { ...facts, indexes, columns: counted };
  }

  async #tableColumns(table: TableName): Promise<Column[]> {
    const rows = await this.query(`
      SELECT COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, COLUMN_COMMENT, IS_NULLABLE, EXTRA, COLUMN_DEFAULT,
        GENERATION_EXPRESSION
      FROM information_schema.COLUMNS WHERE ${isTable(table)} ORDER BY ORDINAL_POSITION`);
    const longTexts = rows.filter(([, type]) => type === 'longtext').map(([name]) => name!);
    const json = await this.#jsonColumns(table, longTexts);
    const printed = rows.map(([name, type, charset, collation, comment, nullable, extra, byDefault, expression]) => ({
      ...mysqlColumn(name!, {
        type: json.includes(name!) ? 'json' : type!,
        charset: charset ?? undefined,
        collation: collation ?? undefined,
        comment: comment ?? undefined,
        isMariaDb: this.session.isMariaDb,
      }),
      nullable: nullable === 'YES' && !extra!.includes('auto_increment'),
      generated: /(VIRTUAL|STORED) GENERATED|ROW (START|END)/.test(extra!),
      expression: /(VIRTUAL|STORED) GENERATED/.test(extra!) ? this.#exactExpression(expression!) : undefined,
      // MariaDB prints the word NULL where MySQL has no default.
      hasDefault: (byDefault !== null && byDefault !== 'NULL') || extra!.includes('auto_increment'),
      needsValue: nullable === 'NO' && byDefault === null && !/auto_increment|GENERATED|ROW /.test(extra!),
      counter: extra!.includes('auto_increment') ? '1' : undefined,
    }));
    const columns: Column[] = [];
    for (const column of printed) {
      const feedsGenerated = printed.some(({ expression }) => expression?.includes(quote(column.name)));
      columns.push({ ...(await withTrueLabels(this.session, table, column)), feedsGenerated });
    }
    return columns;
  }

  /** The catalog prints a question mark for each byte of a character past U+FFFF, and MySQL escapes the quotes. */
  #exactExpression(printed: string): string | undefined {
    if (printed.includes('????')) return undefined;
    return this.session.isMariaDb ? printed : printed.replace(/\\(['\\])/g, '$1');
  }

  /**
   * In MariaDB, JSON is LONGTEXT with a check constraint. The catalog hides checks from an account that may only read,
   * but a result's metadata shows which columns are JSON.
   */
  async #jsonColumns(table: TableName, candidates: string[]): Promise<string[]> {
    if (!this.session.isMariaDb || candidates.length === 0) return [];
    try {
      const fields = await this.fieldsOf(`SELECT ${candidates.map(quote).join(', ')} FROM ${qualified(table)}`);
      return candidates.filter((_, i) => fields[i].extendedFormat === 'json');
    } catch (error) {
      if (isRefusal(error, ...ACCESS_DENIED)) return [];
      throw error;
    }
  }

  /** Gives a statement's columns, without running it. */
  protected async fieldsOf(sql: string): Promise<ColumnDefinition[]> {
    const statement = await this.session.prepare(sql);
    statement.close();
    return statement.columns;
  }

  protected async indexes(table: TableName): Promise<Index[]> {
    const parts = await this.query(`SELECT INDEX_NAME, NON_UNIQUE, COLUMN_NAME FROM information_schema.STATISTICS
      WHERE ${isTable(table)} ORDER BY INDEX_NAME, SEQ_IN_INDEX`);
    return [...new Set(parts.map(([name]) => name!))].map((name) => {
      const own = parts.filter(([index]) => index === name);
      return { name, unique: own[0][1] === '0', columns: own.flatMap(([, , column]) => column ?? []) };
    });
  }

  /** The catalog has a view's SELECT only for its definer, and for an account with SHOW VIEW. */
  async madeOf(table: TableName): Promise<Makeup | undefined> {
    const [[select, engine]] = await this
      .query(`SELECT (SELECT VIEW_DEFINITION FROM information_schema.VIEWS WHERE ${isTable(table)}),
      (SELECT ENGINE FROM information_schema.TABLES WHERE ${isTable(table)})`);
    if (select) return { select };
    if (engine?.toUpperCase() !== 'MRG_MYISAM') return undefined;
    const definition = (await this.session.queryIfAllowed(`SHOW CREATE TABLE ${qualified(table)}`))?.[0][1];
    const members = / UNION=\((.*)\)/.exec(definition ?? '')?.[1] ?? '';
    return [...members.matchAll(/(?:`((?:[^`]|``)+)`\.)?`((?:[^`]|``)+)`/g)].map(([, schema, name]) => ({
      schema: schema?.replaceAll('``', '`') ?? table.schema,
      name: name.replaceAll('``', '`'),
    }));
  }
}
