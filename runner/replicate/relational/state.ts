import type { Position } from '../../engines/api/changes.js';
import { Failure } from '../../errors.js';
import type { StateTables } from '../../state/state-tables.js';
import type { Pipeline, Progress, Stored } from '../pipeline.js';

/** One pipeline's rows in the state tables. */
export class PipelineState {
  readonly #own: string;

  constructor(
    readonly tables: StateTables,
    private readonly name: string,
  ) {
    this.#own = `pipeline = ${tables.dialect.literal(name)}`;
  }

  async load(): Promise<Stored | undefined> {
    const { tables } = this;
    if (!(await tables.has('pipelines')) || !(await tables.has('positions'))) return undefined;
    const pieces = await tables.select('pipelines', 'note', `WHERE ${this.#own} ORDER BY piece`);
    if (pieces.length === 0) return undefined;
    const [row] = await tables.select('positions', 'log_position, committed_ms', `WHERE ${this.#own}`);
    return {
      pipeline: JSON.parse(pieces.map(([note]) => note).join('')) as Pipeline,
      progress: row && { position: row[0]!, committedMs: Number(row[1]) || undefined },
    };
  }

  /** The other pipelines in these state tables, by name. */
  async others(): Promise<Map<string, Pipeline>> {
    const { tables } = this;
    if (!(await tables.has('pipelines'))) return new Map();
    const pieces = await tables.select('pipelines', 'pipeline, note', `WHERE NOT (${this.#own}) ORDER BY piece`);
    const notes = new Map<string, string>();
    for (const [name, note] of pieces) notes.set(name!, (notes.get(name!) ?? '') + note);
    return new Map([...notes].map(([name, note]) => [name, JSON.parse(note) as Pipeline]));
  }

  async save(pipeline: Pipeline, progress?: Progress): Promise<void> {
    const { tables, name } = this;
    await tables.session.begin();
    await tables.delete('pipelines', this.#own);
    for (const [piece, note] of tables.piecesOf(pipeline).entries())
      await tables.insert('pipelines', [name, piece, note]);
    if (progress) {
      await tables.delete('positions', this.#own);
      await tables.insert('positions', [name, progress.position, progress.committedMs ?? 0]);
    }
    await tables.session.commit();
  }

  /** In the transaction that holds the changes. The last commit of a killed process may land after we have read. */
  async advance(from: Position, { position, committedMs = 0 }: Progress): Promise<void> {
    const { session, dialect } = this.tables;
    const moved = await session.change(`UPDATE ${this.tables.sqlOf('positions')}
      SET log_position = ${dialect.literal(position)}, committed_ms = ${Math.round(committedMs)}
      WHERE ${this.#own} AND log_position = ${dialect.literal(from)}`);
    if (moved !== 1)
      throw new Failure('CONNECTION_LOST', "Another process has moved the pipeline's position in the target.");
  }

  async forget(): Promise<void> {
    const { tables } = this;
    await tables.session.begin();
    for (const table of ['pipelines', 'positions'] as const)
      if (await tables.has(table)) await tables.delete(table, this.#own);
    await tables.session.commit();
  }
}
