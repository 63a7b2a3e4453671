import { type Lsn, toPosition } from './position.js';
import { gapFailure } from './slot.js';

/*
 * A source that is restored with its slot, or replaced by a standby that was behind, writes other transactions at places
 * in the log that the target has passed. Its slot then stands before the target's position, as it also does after any
 * crash. To tell the two apart, the log between them is read again and compared with what the pipeline knows of it.
 */

/** A transaction that the pipeline has read. */
export interface Commit {
  lsn: Lsn;
  committedMs: number;
}

export class Replay {
  #hasChanges = false;
  /** A transaction with changes came after the last one that the target has applied, or in its place. */
  #hasUnapplied = false;
  #awaited: Commit | undefined;

  constructor(
    start: Lsn,
    /** The target's position. */
    readonly end: Lsn,
    private readonly lastAppliedMs: number | undefined,
    noted: Commit | undefined,
  ) {
    if (noted && noted.lsn >= start && noted.lsn < end) this.#awaited = noted;
  }

  /** The open transaction has a change that the target must hold. */
  change(): void {
    this.#hasChanges = true;
  }

  commit({ lsn, committedMs }: Commit): void {
    this.#hasUnapplied = committedMs !== this.lastAppliedMs && (this.#hasUnapplied || this.#hasChanges);
    this.#hasChanges = false;
    if (lsn === this.#awaited?.lsn && committedMs === this.#awaited.committedMs) this.#awaited = undefined;
  }

  /** Call this once the log has been read up to the target's position. */
  verify(): void {
    if (!this.#hasUnapplied && !this.#awaited) return;
    throw gapFailure(
      `the source's log before the target's position, ${toPosition(this.end)}, is not the one that was applied, as after a restore or a failover`,
    );
  }
}
