import type { Batch } from '../../batch/index.js';
import { hasHiddenColumns } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Source, SourceTable, TableName } from '../api/index.js';
import { ClickhouseCatalog } from './catalog.js';
import { quote, unescaped } from './escapes.js';
import { describe, readRows } from './reader.js';
import { CODES } from './session.js';
import { qualified } from './sql.js';

const NO_SNAPSHOTS = 'each query to ClickHouse sees a moment of its own';

/** Returns the columns of the sorting key, if it consists only of columns that are not Nullable. */
function plainKey(sortingKey: string, columns: Column[]): string[] {
  const parts = sortingKey.match(/`(?:[^`\\]|\\[^])*`|[^,\s][^,]*/g) ?? [];
  const names = parts.map((part) => (part.startsWith('`') ? unescaped(part.slice(1, -1)) : part));
  return names.every((part) => columns.some(({ name, nullable }) => name === part && !nullable)) ? names : [];
}

export class ClickhouseSource extends ClickhouseCatalog implements Source {
  readonly needsMainThread = false;
  readonly keepsSnapshot = false;

  async describeTable(table: TableName): Promise<SourceTable> {
    const facts = await this.tableFacts(table);
    const columns = await this.tableColumns(table);
    const maySelect = async (list: string): Promise<boolean> =>
      (await this.session.queryUnless(CODES.denied, `SELECT ${list} FROM ${qualified(table)} LIMIT 0`)) !== undefined;
    return {
      columns,
      hidesColumns: await hasHiddenColumns(columns, quote, maySelect),
      isView: facts.engine.endsWith('View'),
      primaryKey: plainKey(facts.sortingKey, columns),
      estimatedRows: await this.estimateRows(table, facts),
    };
  }

  describeQuery(select: string): Promise<Column[]> {
    return describe(this.session, select);
  }

  grantToRead(table: TableName): string {
    return `GRANT SELECT ON ${qualified(table)} TO ${this.account}`;
  }

  shareSnapshot(): Promise<string> {
    return Promise.resolve(NO_SNAPSHOTS);
  }

  whyNoSnapshot(_: string[], chunks: number): Promise<string | undefined> {
    return Promise.resolve(chunks > 1 ? NO_SNAPSHOTS : undefined);
  }

  read(select: string, columns: Column[], batch: Batch): AsyncIterable<Batch> {
    return readRows(this.session, select, columns, batch);
  }
}
