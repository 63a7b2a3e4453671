import type { Endpoint } from '../connection/index.js';
import type { Target } from '../engines/api/index.js';
import { holdSpare, openTarget, type Scope } from '../runtime/index.js';

/**
 * A second session of the target, which a staged load needs and a direct one does not. It connects while the readers
 * do, which hides the wait, and it keeps them from taking a shared server's last connection.
 */
export class Standby {
  #opening: Promise<Target | undefined> | undefined;
  readonly isRefused: Promise<boolean>;

  constructor(endpoint: Endpoint, scope: Scope) {
    this.#opening = holdSpare(scope, (run) => openTarget(endpoint, run)).then(
      ({ session }) => session,
      () => undefined,
    );
    this.isRefused = this.#opening.then((session) => session === undefined);
  }

  get isTaken(): boolean {
    return this.#opening === undefined;
  }

  /** Gives the session to the first caller, who has to close it. */
  take(): Promise<Target | undefined> | undefined {
    const opening = this.#opening;
    this.#opening = undefined;
    return opening;
  }

  async close(): Promise<void> {
    await (await this.take())?.close();
  }
}
