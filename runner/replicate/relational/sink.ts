import type { Dialect, ReadBack, TransactionalTarget } from '../../engines/api/index.js';
import { loadEngine, resolveEndpoint, titleOf } from '../../engines/index.js';
import { Failure, ServerRefusal } from '../../errors.js';
import { type Connected, lockFiles, openWritable, reportConnection } from '../../runtime/index.js';
import { requireSchema } from '../../sql/index.js';
import { StateTables } from '../../state/index.js';
import type { Checkpoint, PipelineDefinition, PipelineState, SelectedTable } from '../pipeline.js';
import type { Applier, Copy, CopyRequest, FollowRequest, Sink, SinkContext } from '../sink.js';
import { RelationalApplier } from './applier.js';
import { planCopy } from './copy.js';
import { cutOver } from './cut-over.js';
import type { TableDestination } from './destination.js';
import { dropTables } from './drop-tables.js';
import { KeysAndTriggers } from './keys-and-triggers.js';
import { planGroups } from './plan-groups.js';
import { planReplicas } from './plan-replicas.js';
import type { ReplicaContext } from './replica.js';
import { StateRows } from './state.js';
import { Statements } from './statements.js';
import { dropWorkTables, workTablesIn } from './work-table.js';

/** A target with transactions. The checkpoint is committed with the changes, so each change is applied exactly once. */
class RelationalSink implements Sink<TableDestination> {
  readonly dialect: Dialect;
  readonly #state: StateRows;

  constructor(
    private readonly context: SinkContext,
    private readonly target: Connected<TransactionalTarget>,
    private readonly schema: string,
  ) {
    this.dialect = target.dialect;
    this.#state = new StateRows(new StateTables(target.session, target.dialect, schema), context.job.name);
  }

  async load(): Promise<PipelineState<TableDestination> | undefined> {
    const stored = await this.#state.load();
    await this.target.session.commit();
    return stored;
  }

  async save(definition: PipelineDefinition<TableDestination>, checkpoint?: Checkpoint): Promise<void> {
    const { tables } = this.#state;
    if (!(await tables.has('positions'))) await tables.create(['pipelines', 'positions']);
    await this.#state.save(definition, checkpoint);
  }

  async forget(): Promise<void> {
    await dropWorkTables(this.target, this.schema, this.context.job.name);
    await this.#state.forget();
  }

  remove(destinations: TableDestination[]): Promise<void> {
    return dropTables(
      this.target,
      destinations.map(({ table }) => table),
    );
  }

  async planCopy(request: CopyRequest): Promise<Copy<TableDestination>> {
    const { session, endpoint } = this.target;
    const missing = await session.missingGrantToCreate(this.schema);
    if (missing)
      throw new Failure(
        'PERMISSION_DENIED',
        `A pipeline keeps its position and its work tables in the target. Run: ${missing}`,
        { side: 'target' },
      );
    const others = await this.#state.others();
    await session.commit();
    const copy = await planCopy(this.context, endpoint, request, others);
    return { ...copy, run: (share) => this.#whileIdle(() => copy.run(share)) };
  }

  /**
   * A server may end a session that is idle outside a transaction, so the session waits inside one during long work. A
   * transaction that has done nothing holds no locks.
   */
  async #whileIdle<T>(work: () => Promise<T>): Promise<T> {
    await this.target.session.begin();
    const result = await work();
    await this.target.session.commit();
    return result;
  }

  async follow(request: FollowRequest<TableDestination>): Promise<Applier> {
    const { target, schema } = this;
    const { job, changes, scope } = this.context;
    const { tables, from, oneByOne, cascades } = request;
    const engine = await loadEngine(target.endpoint.engine);
    const close = (): Promise<void> => dropWorkTables(target, schema, job.name);
    await close();
    let readBack: Promise<ReadBack> | undefined;
    const context: ReplicaContext = {
      target,
      changes,
      openReadBack: () => (readBack ??= scope.own(engine.openReadBack(target.endpoint, scope.run))),
      sql: new Statements(target),
      workTable: workTablesIn(target, schema, job.name),
    };
    const keysAndTriggers = await KeysAndTriggers.read(
      target,
      tables.map(({ destination }) => destination.table),
    );
    const replicas = await planReplicas(context, job, request, keysAndTriggers);
    const groups = await planGroups(this.context, context, replicas, { keys: keysAndTriggers.keys, cascades });
    await target.session.commit();
    return new RelationalApplier({ replicas, groups, keysAndTriggers, state: this.#state, from, oneByOne, close });
  }

  mayPassOneByOne(error: unknown): boolean {
    return (
      error instanceof ServerRefusal && (this.target.session.rowIsolation?.rowFaults.test(error.serverCode) ?? false)
    );
  }

  finish(tables: SelectedTable[]): Promise<void> {
    return this.#whileIdle(() => cutOver(this.context, this.target.endpoint, tables));
  }
}

export async function openRelationalSink(context: SinkContext): Promise<Sink> {
  const { job, scope, log } = context;
  const endpoint = await resolveEndpoint(job, 'target', log.redactor);
  await lockFiles([{ endpoint, intent: job.action === 'status' ? 'read' : 'create' }], scope, log);
  const target = await openWritable(endpoint, scope);
  const { session } = target;
  if (!session.hasTransactions) {
    const title = titleOf(endpoint.engine);
    throw new Failure('USAGE', `${title} is not supported as the target of replicate, as it has no transactions.`, {
      side: 'target',
    });
  }
  reportConnection(log, endpoint, session);
  const schema = await requireSchema(session, job.workSchema, 'target');
  return new RelationalSink(context, { ...target, session }, schema);
}
