/**
 * Named locks for the sessions of one instance. The lock on the file already keeps other processes out. A lock's holder
 * belongs to this run and releases the lock when it fails, so waiting needs no timeout.
 */
export class Locks {
  readonly #held = new Map<string, { holder: object; released: Promise<void>; release: () => void }>();

  async take(key: string, holder: object, wait: boolean): Promise<boolean> {
    for (let lock; (lock = this.#held.get(key)); await lock.released) {
      if (lock.holder === holder || !wait) return lock.holder === holder;
    }
    let release!: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    this.#held.set(key, { holder, released, release });
    return true;
  }

  releaseAll(holder: object): void {
    for (const [key, lock] of this.#held) {
      if (lock.holder !== holder) continue;
      this.#held.delete(key);
      lock.release();
    }
  }
}
