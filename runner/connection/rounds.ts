export type Outcome<T> = PromiseSettledResult<T>;

interface Waiting<Request, Reply> {
  request: Request;
  resolve(reply: Reply): void;
  reject(reason: unknown): void;
}

/**
 * Sends the requests that are made at the same time as one round, in the order in which they were made. The replies are
 * handed out when all have arrived, so the requests that follow from them make up the next round.
 */
export class Rounds<Request, Reply> {
  readonly #waiting: Waiting<Request, Reply>[] = [];
  #isBusy = false;

  /** `exchange` gives one outcome for each request. */
  constructor(private readonly exchange: (requests: Request[]) => Promise<Outcome<Reply>[]>) {}

  ask(request: Request): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ request, resolve, reject });
      if (!this.#isBusy) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#isBusy = true;
    while (this.#waiting.length > 0) {
      // A tick that is queued from a microtask runs once every caller that can go on has made its request.
      await new Promise<void>((resolve) => queueMicrotask(() => process.nextTick(resolve)));
      const round = this.#waiting.splice(0);
      const outcomes = await this.exchange(round.map(({ request }) => request)).catch((reason: unknown) =>
        round.map((): Outcome<Reply> => ({ status: 'rejected', reason })),
      );
      for (const [i, outcome] of outcomes.entries()) {
        if (outcome.status === 'fulfilled') round[i].resolve(outcome.value);
        else round[i].reject(outcome.reason);
      }
    }
    this.#isBusy = false;
  }
}
