import * as z from 'zod/mini';
import { checkStored, parseStored, type Rows } from '../../codec/index.js';
import {
  labelState,
  type Position,
  type StateLabel,
  type TableName,
  type TransactionalTarget,
} from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { StateTable, StateTables } from '../../state/index.js';
import type { Checkpoint, PipelineDefinition, PipelineState } from '../pipeline.js';
import { readDefinition, storedForm, storedTableName } from '../stored-pipeline.js';
import type { TableDestination } from './destination.js';

/** A table's destination: the target's table, and the target's name for each replicated column. */
const storedDestination = z.object({ table: storedTableName, columns: z.array(z.string()) });

/** The part of a stored definition that says which tables the pipeline writes to. */
const storedTargets = z.object({ tables: z.array(z.object({ home: z.object({ table: storedTableName }) })) });

const storedPosition = z.object({ log_position: z.string(), committed_ms: z.coerce.number() });

/** One pipeline's rows in the state tables. */
export class StateRows {
  readonly #own: string;

  constructor(
    readonly tables: StateTables<TransactionalTarget>,
    private readonly name: string,
  ) {
    this.#own = `pipeline = ${tables.dialect.literal(name)}`;
  }

  #labelOf(table: StateTable, pipeline: string): StateLabel {
    const { tables } = this;
    const removal = `DELETE FROM ${tables.sqlOf('pipelines')} WHERE pipeline = ${tables.dialect.literal(pipeline)}`;
    return labelState(pipeline, displayName(tables.nameOf(table)), `run "${removal}" in the target`);
  }

  #definitionIn(pieces: Rows, pipeline: string): PipelineDefinition<TableDestination> {
    const json = pieces.map(([note]) => note).join('');
    return readDefinition(json, storedDestination, this.#labelOf('pipelines', pipeline));
  }

  #checkpointIn([log_position, committed_ms]: Rows[number]): Checkpoint {
    const { what, wayOut } = this.#labelOf('positions', this.name);
    const stored = checkStored(storedPosition, { log_position, committed_ms }, what, wayOut);
    return { position: stored.log_position, committedMs: stored.committed_ms || undefined };
  }

  async load(): Promise<PipelineState<TableDestination> | undefined> {
    const { tables } = this;
    if (!(await tables.has('pipelines')) || !(await tables.has('positions'))) return undefined;
    const pieces = await tables.select('pipelines', 'note', `WHERE ${this.#own} ORDER BY piece`);
    if (pieces.length === 0) return undefined;
    const [row] = await tables.select('positions', 'log_position, committed_ms', `WHERE ${this.#own}`);
    return { definition: this.#definitionIn(pieces, this.name), checkpoint: row && this.#checkpointIn(row) };
  }

  /**
   * Reads the tables that each other pipeline writes to. Damage elsewhere in their state does not stop this pipeline.
   */
  async others(): Promise<Map<string, TableName[]>> {
    const { tables } = this;
    if (!(await tables.has('pipelines'))) return new Map();
    const pieces = await tables.select('pipelines', 'note, pipeline', `WHERE NOT (${this.#own}) ORDER BY piece`);
    const names = new Set(pieces.flatMap(([, name]) => name ?? []));
    const tablesOf = (pipeline: string): TableName[] => {
      const json = pieces.flatMap(([note, name]) => (name === pipeline ? note : [])).join('');
      const { what, wayOut } = this.#labelOf('pipelines', pipeline);
      return parseStored(storedTargets, json, what, wayOut).tables.map(({ home }) => home.table);
    };
    return new Map([...names].map((name) => [name, tablesOf(name)]));
  }

  async save(definition: PipelineDefinition<TableDestination>, checkpoint?: Checkpoint): Promise<void> {
    const { tables, name } = this;
    await tables.session.begin();
    await tables.delete('pipelines', this.#own);
    for (const [piece, note] of tables.piecesOf(storedForm(definition, storedDestination)).entries())
      await tables.insert('pipelines', [name, piece, note]);
    if (checkpoint) {
      await tables.delete('positions', this.#own);
      await tables.insert('positions', [name, checkpoint.position, checkpoint.committedMs ?? 0]);
    }
    await tables.session.commit();
  }

  /**
   * Moves the checkpoint, in the transaction that holds the changes. The last commit of a killed process may land after
   * this run has read the checkpoint, so the update requires the old position.
   */
  async advance(from: Position, { position, committedMs = 0 }: Checkpoint): Promise<void> {
    const { session, dialect } = this.tables;
    const moved = await session.change(`UPDATE ${this.tables.sqlOf('positions')}
      SET log_position = ${dialect.literal(position)}, committed_ms = ${Math.round(committedMs)}
      WHERE ${this.#own} AND log_position = ${dialect.literal(from)}`);
    if (moved !== 1)
      throw new Failure('CONNECTION_LOST', "Another process has moved the pipeline's position in the target.", {
        side: 'target',
      });
  }

  async forget(): Promise<void> {
    const { tables } = this;
    await tables.session.begin();
    for (const table of ['pipelines', 'positions'] as const)
      if (await tables.has(table)) await tables.delete(table, this.#own);
    await tables.session.commit();
  }
}
