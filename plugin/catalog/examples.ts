import type { JobCommand } from '../../runner/job/index.js';

export interface Example {
  title: string;
  /** The id of the task. */
  id: string;
  /** A task's properties as a flow has them. Each connection is `{{ secret('NAME') }}`, and nothing else is an expression. */
  properties: Record<string, unknown>;
}

const source = "{{ secret('SHOP_URL') }}";
const target = "{{ secret('WAREHOUSE_URL') }}";

export const EXAMPLES: Record<JobCommand, Example[]> = {
  transfer: [
    {
      title: 'Copy a table, and create the copy if it is missing.',
      id: 'copy_orders',
      properties: { source, target, sourceTable: 'orders', loadMode: 'Create' },
    },
    {
      title: 'Merge the rows that have changed since the last run.',
      id: 'merge_orders',
      properties: { source, target, sourceTable: 'orders', loadMode: 'Merge', watermark: 'changed' },
    },
    {
      title: 'Load several tables, one of them with its own filter.',
      id: 'copy_tables',
      properties: {
        source,
        target,
        tables: ['customers', 'stock_*', { name: 'orders', where: 'total > 0' }],
        loadMode: 'Create',
      },
    },
  ],
  export: [
    {
      title: 'Write a table to a Parquet file.',
      id: 'export_orders',
      properties: { source, sourceTable: 'orders', fileOutput: 'orders.parquet' },
    },
    {
      title: 'Write a file for each month to S3.',
      id: 'export_months',
      properties: {
        source,
        sourceTable: 'orders',
        directory: 's3://lake/orders',
        fileOutput: 'orders.csv.gz',
        method: 'Timepartition',
        distributeKeyColumn: '(placed,year,month)',
      },
    },
  ],
  migrate: [
    {
      title: 'Copy a database with its keys and indexes, but without its scratch tables.',
      id: 'migrate_shop',
      properties: { source, target, excludeTables: ['tmp_%'] },
    },
  ],
  diff: [
    {
      title: 'Fail if a table differs from its copy.',
      id: 'check_orders',
      properties: { source, target, sourceTable: 'orders' },
    },
  ],
  replicate: [
    {
      title: 'Apply the changes since the last run, and stop.',
      id: 'catch_up',
      properties: { name: 'shop', source, target, tables: ['orders', 'customers'], until: 'caught-up' },
    },
  ],
  query: [
    {
      title: 'Count rows. The count is in the output `row`.',
      id: 'count_orders',
      properties: { target, sql: 'SELECT count(*) AS n FROM orders' },
    },
  ],
};
