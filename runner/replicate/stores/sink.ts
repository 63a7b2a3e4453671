import { Batch } from '../../batch/batch.js';
import type { Reader } from '../../engines/api/source.js';
import { Failure, quoted } from '../../errors.js';
import { type Summary, totalOf } from '../../log/summary.js';
import type { Share } from '../../read/shared-snapshot.js';
import { openReadable } from '../../runtime/connected.js';
import { selectRows } from '../../split/selection.js';
import { inCase } from '../../sql/names.js';
import type { Pipeline, Progress, Stored, Wanted } from '../pipeline.js';
import type { Applier, Copied, Copy, CopyRequest, FollowRequest, Sink, SinkContext, Trace } from '../sink.js';
import { StoreApplier } from './applier.js';
import { checkColumns, checkDrift, checkHomes, refuseCascades } from './checks.js';
import { stateFields, StateReader } from './state.js';
import { sizeOf, type Store, type Write } from './store.js';
import { StoredTable } from './table.js';

const COPIED_AT_ONCE_BYTES = 2 * 2 ** 20;
const DIFFERENCES_SHOWN = 10;

interface Scan {
  table: StoredTable;
  select: string;
}

/** A target that keeps each row under its key, and has no transactions that could hold all of a source's. */
export class StoreSink implements Sink {
  constructor(
    private readonly context: SinkContext,
    private readonly store: Store,
  ) {}

  get #state(): StateReader {
    return new StateReader(this.store, this.context.job.name);
  }

  async load(): Promise<Stored<string> | undefined> {
    await this.store.readState();
    return this.#state.pipeline();
  }

  save(definition: Pipeline<string>, checkpoint?: Progress): Promise<void> {
    return this.store.write([], stateFields({ definition, checkpoint }));
  }

  forget(): Promise<void> {
    return this.store.dropState(() => this.#state.collections());
  }

  async remove(homes: unknown[]): Promise<void> {
    for (const home of homes) await this.store.remove(home as string);
  }

  async planCopy({ due, kept, cascades, forced }: CopyRequest): Promise<Copy> {
    const { store } = this;
    const { job } = this.context;
    if (job.columnType.length || job.typeMap.length)
      throw new Failure('USAGE', '--columntype and --typemap are for targets that have SQL types. Leave them out.');
    await store.check([]);
    refuseCascades(cascades);
    const scans = due.map((wanted) => this.#scanOf(wanted));
    for (const [i, wanted] of due.entries()) {
      checkColumns(wanted, scans[i].table);
      if (!forced.includes(wanted)) checkDrift(wanted, job.addColumns);
    }
    await checkHomes(
      store,
      this.#state.collections(),
      scans.map(({ table }) => table),
      kept.map((wanted) => this.#scanOf(wanted).table),
    );
    const traces: Trace[] = [];
    return { tables: due, run: (share) => this.#copy(scans, share, traces), traces: () => traces };
  }

  async follow({ tables: followed, cascades }: FollowRequest): Promise<Applier> {
    refuseCascades(cascades);
    const tables = followed.map((table) => this.#tableOf(table, table.home as string));
    const byHome = new Map(tables.map((table) => [table.home, table]));
    await this.store.check([...byHome.keys()]);
    const unfinished = this.#state.journal().filter(([home]) => byHome.has(home));
    const writes = unfinished.map(([home, id, row]) => ({ shelf: byHome.get(home)!, id, row }));
    await this.store.write(writes, stateFields({ journal: [] }));
    return new StoreApplier(this.store, this.context.changes, tables, this.#state.ahead());
  }

  isAboutOrder(): boolean {
    return false;
  }

  async finish(tables: Wanted[]): Promise<void> {
    const scans = tables.map((wanted) => this.#scanOf(wanted));
    const reader = await this.#openReader();
    await reader.openSnapshot(
      undefined,
      scans.map(({ select }) => select),
    );
    const unequal: string[] = [];
    for (const scan of scans) if (!(await this.#compare(reader, scan))) unequal.push(scan.table.label);
    await reader.close();
    if (unequal.length === 0) return;
    throw new Failure(
      'DIFFERENCES',
      `The target differs from the source in ${unequal.join(', ')}. Stop all writes to the source and finish again, or ` +
        'copy those tables again with --recopy.',
    );
  }

  #tableOf(source: StoredTable['source'], home: string): StoredTable {
    return new StoredTable(source, home, (column) => this.store.fieldOf(inCase(column, this.context.job.nameCase)));
  }

  #scanOf(wanted: Wanted): Scan {
    const { job, source } = this.context;
    const { name, facts, columns, earlier } = wanted;
    const schema = job.targetSchema ?? (name.schema === source.session.defaultSchema ? undefined : name.schema);
    const parts = [schema ?? [], name.name].flat().map((part) => inCase(part, job.nameCase));
    return {
      table: this.#tableOf(wanted, (earlier?.home as string | undefined) ?? this.store.homeOf(parts)),
      select: selectRows(source.dialect, { from: facts.from ?? source.dialect.table(name), columns }),
    };
  }

  async #openReader(): Promise<Reader> {
    const { source, scope } = this.context;
    return (await openReadable(source.endpoint, scope)).session;
  }

  async *#rowsOf(reader: Reader, { table, select }: Scan): AsyncIterable<Write[]> {
    const { columns } = table.source;
    for await (const batch of reader.read(select, columns, new Batch(columns.length)))
      yield table.print(batch).map((row) => ({ shelf: table, id: table.idOf(row), row }));
  }

  async #copy(scans: Scan[], share: Share, traces: Trace[]): Promise<Copied> {
    const started = performance.now();
    const homes = scans.map(({ table }) => table.home);
    const reader = await this.#openReader();
    await share((token) =>
      reader.openSnapshot(
        token,
        scans.map(({ select }) => select),
      ),
    );
    const state = this.#state;
    const isKept = ([home]: [string, ...unknown[]]): boolean => !homes.includes(home);
    const own = state.collections();
    await this.store.write(
      [],
      stateFields({
        collections: [...new Set([...own, ...homes])],
        ahead: state.ahead().filter(isKept),
        journal: state.journal().filter(isKept),
      }),
    );
    const summaries = new Map<string, Summary>();
    for (const scan of scans) {
      const { home, label } = scan.table;
      traces.push({ home, isMade: !own.includes(home) });
      summaries.set(label, await this.#copyTable(reader, scan));
    }
    await reader.close();
    return { homes, summary: totalOf(summaries, performance.now() - started) };
  }

  async #copyTable(reader: Reader, scan: Scan): Promise<Summary> {
    const { store } = this;
    const { table } = scan;
    const started = performance.now();
    await store.make(table);
    const held: Write[] = [];
    let [rows, bytes] = [0, 0];
    for await (const writes of this.#rowsOf(reader, scan)) {
      held.push(...writes);
      rows += writes.length;
      for (const write of writes) bytes += sizeOf(write);
      if (bytes < COPIED_AT_ONCE_BYTES) continue;
      await store.write(held.splice(0));
      bytes = 0;
    }
    await store.write(held);
    this.context.log.info(`Copied ${rows} rows of ${table.label} into ${store.describe(table.home)}`);
    const transferMs = performance.now() - started;
    return { status: 'loaded', rows, columns: table.columns.length, snapshot: 'single', allowed: [], transferMs };
  }

  async #compare(reader: Reader, scan: Scan): Promise<boolean> {
    const { store } = this;
    const { log } = this.context;
    const { table } = scan;
    let [present, differences] = [0, 0];
    for await (const wanted of this.#rowsOf(reader, scan)) {
      const found = await store.read(
        table,
        wanted.map(({ id }) => id),
      );
      wanted.forEach(({ id, row }, i) => {
        if (found[i]) present++;
        const column = row!.findIndex((value, column) => value !== found[i]?.[column]);
        if (column < 0 || ++differences > DIFFERENCES_SHOWN) return;
        const how = found[i] ? `differs in ${quoted(table.columns[column].name)}` : 'is missing from the target';
        log.warn(`${table.label}: the row with the key ${quoted(id)} ${how}`);
      });
    }
    const extra = (await store.count(table.home)) - present;
    if (differences > DIFFERENCES_SHOWN) log.warn(`${table.label}: ${differences} rows differ in all`);
    if (extra !== 0) log.warn(`${table.label}: ${extra} rows are only in the target`);
    const isEqual = differences === 0 && extra === 0;
    if (isEqual) log.info(`${table.label}: ${present} rows are equal`);
    return isEqual;
  }
}
