import type { RowSink } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { selectRows } from '../../split/index.js';
import { inCase } from '../../sql/index.js';
import type { Checkpoint, PipelineDefinition, PipelineState, SelectedTable } from '../pipeline.js';
import type { Applier, Copy, CopyRequest, FollowRequest, Sink, SinkContext, WrittenTable } from '../sink.js';
import { KeyValueApplier } from './applier.js';
import { checkCollections, checkColumns, checkDrift, refuseCascades } from './checks.js';
import { requireEqual } from './compare.js';
import { copyTables } from './copy.js';
import type { TableScan } from './snapshot.js';
import { stateFields, StateReader } from './state.js';
import { CollectionTable } from './table.js';

/** A target that keeps each row under its key, and has no transaction that could hold all of a source transaction. */
export class KeyValueSink implements Sink<string> {
  constructor(
    private readonly context: SinkContext,
    private readonly target: RowSink,
  ) {}

  get #state(): StateReader {
    return new StateReader(this.target, this.context.job.name);
  }

  async load(): Promise<PipelineState<string> | undefined> {
    await this.target.readState();
    return this.#state.pipelineState();
  }

  save(definition: PipelineDefinition<string>, checkpoint?: Checkpoint): Promise<void> {
    return this.target.write([], stateFields({ definition, checkpoint }));
  }

  forget(): Promise<void> {
    return this.target.dropState(() => this.#state.collections());
  }

  async remove(collections: string[]): Promise<void> {
    for (const collection of collections) await this.target.drop(collection);
  }

  async planCopy({ due, kept, cascades, forced }: CopyRequest<string>): Promise<Copy<string>> {
    const { context, target } = this;
    const { job } = context;
    if (job.columnType.length || job.typeMap.length)
      throw new Failure('USAGE', '--columntype and --typemap are for targets that have SQL types. Leave them out.');
    await target.check([]);
    refuseCascades(cascades);
    const scans = due.map((selected) => this.#scanOf(selected));
    for (const [i, selected] of due.entries()) {
      checkColumns(selected, scans[i].table);
      if (!forced.includes(selected)) checkDrift(selected, job.addColumns);
    }
    await checkCollections(
      target,
      this.#state.collections(),
      scans.map(({ table }) => table),
      kept.map((selected) => this.#scanOf(selected).table),
    );
    const writtenTables: WrittenTable<string>[] = [];
    return {
      tables: due,
      run: (share) => copyTables(context, target, scans, share, writtenTables),
      writtenTables: () => writtenTables,
    };
  }

  async follow({ tables: replicated, cascades }: FollowRequest<string>): Promise<Applier> {
    refuseCascades(cascades);
    const tables = replicated.map((table) => this.#tableOf(table, table.destination));
    const byName = new Map(tables.map((table) => [table.name, table]));
    await this.target.check([...byName.keys()]);
    // An earlier run may have died in the middle of the writes in its journal, so they are applied again.
    const unfinished = this.#state.journal().flatMap(([name, id, row]) => {
      const collection = byName.get(name);
      return collection ? { collection, id, row } : [];
    });
    await this.target.write(unfinished, stateFields({ journal: [] }));
    return new KeyValueApplier(this.target, this.context.changes, tables, this.#state.ahead());
  }

  finish(tables: SelectedTable<string>[]): Promise<void> {
    const scans = tables.map((selected) => this.#scanOf(selected));
    return requireEqual(this.context, this.target, scans);
  }

  #tableOf(source: CollectionTable['source'], collection: string): CollectionTable {
    const { nameCase } = this.context.job;
    return new CollectionTable(source, collection, (column) => this.target.fieldName(inCase(column, nameCase)));
  }

  #scanOf(selected: SelectedTable<string>): TableScan {
    const { job, source } = this.context;
    const { name, facts, columns, earlier } = selected;
    const schema = job.targetSchema ?? (name.schema === source.session.defaultSchema ? undefined : name.schema);
    const parts = [schema ?? [], name.name].flat().map((part) => inCase(part, job.nameCase));
    return {
      table: this.#tableOf(selected, earlier?.destination ?? this.target.collectionName(parts)),
      select: selectRows(source.dialect, { from: facts.from ?? source.dialect.table(name), columns }),
    };
  }
}
