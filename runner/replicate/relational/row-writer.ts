import { type Cell, type Payload, toBatches } from '../../codec/index.js';
import type {
  ChangeLog,
  Image,
  ReadBack,
  TableName,
  TransactionalTarget,
  WireFormat,
} from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { type ColumnPair, type Finding, mergeFindings, rowPath, type RowPath } from '../../read/index.js';
import type { Connected } from '../../runtime/index.js';
import { displayName } from '../../sql/index.js';
import { formatFor } from '../../transfer/index.js';
import type { ReplicatedTable } from '../pipeline.js';

const BATCH_ROWS = 1024;
/**
 * Each row path has buffers of its own, and updates may omit any combination of columns, so only this many are cached.
 */
const MOST_PATHS = 16;

/** A column that is written, with its place in the log's rows. */
export interface PlacedPair extends ColumnPair {
  place: number;
}

export interface WriterContext {
  target: Connected<TransactionalTarget>;
  changes: ChangeLog;
  openReadBack(): Promise<ReadBack>;
}

/** Takes a table's rows from the log through the same checks as those of its copy, and writes them. */
export class RowWriter {
  readonly #paths = new Map<string, { path: RowPath; format: WireFormat }>();
  #retired: Finding[] = [];
  #rows: Image[] = [];

  constructor(
    private readonly context: WriterContext,
    private readonly source: ReplicatedTable,
    private readonly table: TableName,
  ) {}

  get findings(): Finding[] {
    return mergeFindings([
      ...this.#retired,
      ...[...this.#paths.values()].flatMap(({ path }) => path.findings?.() ?? []),
    ]);
  }

  async #pathFor(pairs: PlacedPair[]): Promise<{ path: RowPath; format: WireFormat }> {
    const id = pairs.map(({ place, to }) => `${place} ${to.name}`).join();
    const known = this.#paths.get(id);
    if (known) return known;
    if (this.#paths.size === MOST_PATHS) {
      this.#retired = this.findings;
      this.#paths.clear();
    }
    const { target, changes } = this.context;
    const parsers = pairs.map(({ from }) => changes.parserFor(from));
    const isAll = pairs.length === this.source.columns.length && pairs.every(({ place }, i) => place === i);
    const cells = (): Image[] => (isAll ? this.#rows : this.#rows.map((row) => pairs.map(({ place }) => row[place])));
    const format = formatFor(target.session, pairs, true);
    const labels = { sourceLabel: displayName(this.source.name), targetLabel: displayName(this.table) };
    const path = await rowPath(
      { read: (_, columns, batch) => toBatches([cells() as (Cell | null)[][]], columns, batch, parsers) },
      {
        ...labels,
        pairs,
        primaryKey: this.source.key,
        checkOnly: false,
        sink: { target: target.endpoint, format },
        batchSize: BATCH_ROWS,
      },
      () => this.context.openReadBack(),
    );
    this.#paths.set(id, { path, format });
    return { path, format };
  }

  /** Writes the rows into the table itself, or into one of its work tables. */
  async write(pairs: PlacedPair[], rows: Image[], work?: TableName): Promise<number> {
    if (rows.length === 0) return 0;
    const { path, format } = await this.#pathFor(pairs);
    async function* payloads(): AsyncIterable<Payload> {
      for await (const batch of path.read('', '')) yield await path.payloadOf(batch);
    }
    this.#rows = rows;
    const columns = pairs.map(({ to }) => to);
    const destination = { table: work ?? this.table, columns, format, isWork: !!work, batchSize: Infinity };
    const written = await this.context.target.session.write(destination, payloads(), false);
    this.#rows = [];
    if (written === rows.length) return written;
    throw new Failure(
      'ROW_COUNT_MISMATCH',
      `${rows.length} rows were sent to ${displayName(destination.table)}, which took ${written}. Look for a trigger or a rule that drops rows.`,
      { side: 'target', table: displayName(this.table) },
    );
  }
}
