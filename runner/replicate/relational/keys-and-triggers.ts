import { isDeepStrictEqual } from 'node:util';
import type { ForeignKey, TableName, TransactionalTarget, Trigger } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import type { Connected } from '../../runtime/index.js';
import { keysAround } from '../../schemas/index.js';
import { idOf } from '../../sql/index.js';
import { triggersOf } from './triggers.js';

/** The time between two readings of the catalog, as a multiple of the time that one takes. */
const PAUSE = 50;

/**
 * The target's foreign keys to a pipeline's tables, and its triggers on those tables. Both may change while the
 * pipeline runs.
 */
export class KeysAndTriggers {
  private constructor(
    private readonly target: Connected<TransactionalTarget>,
    private readonly tables: TableName[],
    readonly keys: ForeignKey[],
    readonly triggers: Trigger[],
    private nextReadingAt: number,
  ) {}

  static async read(target: Connected<TransactionalTarget>, tables: TableName[]): Promise<KeysAndTriggers> {
    const started = performance.now();
    const ids = new Set(tables.map(idOf));
    const keys = (await keysAround(target, tables)).filter(({ parent }) => ids.has(idOf(parent)));
    const triggers = await triggersOf(target, tables);
    return new KeysAndTriggers(target, tables, keys, triggers, started + (performance.now() - started) * PAUSE);
  }

  /**
   * Call it before a commit. If anything has changed, it fails as a lost connection does, so that the changes are
   * rolled back and planned again.
   */
  async requireSame(isUrgent: boolean): Promise<void> {
    if (!isUrgent && performance.now() < this.nextReadingAt) return;
    const now = await KeysAndTriggers.read(this.target, this.tables);
    this.nextReadingAt = now.nextReadingAt;
    if (!isDeepStrictEqual([now.keys, now.triggers], [this.keys, this.triggers]))
      throw new Failure(
        'CONNECTION_LOST',
        "The target's foreign keys or triggers have changed, so the pipeline has to start again.",
        { side: 'target' },
      );
  }
}
