export const PAGE_SIZE = 500;
/** Kestra stores records after a delay, and not in the order of their times. So each reading starts this far back. */
const OVERLAP_MS = 30_000;

/** Gives a page, counted from 1, of the records from a time on, oldest first. */
export type Pages<T> = (since: string | undefined, page: number) => Promise<T[]>;

/** Reads a growing list of records, and gives each once. It asks for, and remembers, only the newest. */
export class Feed<T> {
  #newest: number | undefined;
  /** The records of the last reading, each with how often it came. A log may well hold a line twice. */
  #known = new Map<string, number>();

  constructor(
    private readonly pages: Pages<T>,
    private readonly timeOf: (record: T) => string,
    private readonly keyOf: (record: T) => string,
  ) {}

  async next(): Promise<T[]> {
    const since = this.#newest === undefined ? undefined : new Date(this.#newest - OVERLAP_MS).toISOString();
    const counts = new Map<string, number>();
    const fresh: T[] = [];
    for (let page = 1, isFull = true; isFull; page++) {
      const records = await this.pages(since, page);
      isFull = records.length === PAGE_SIZE;
      for (const record of records) {
        const key = this.keyOf(record);
        counts.set(key, (counts.get(key) ?? 0) + 1);
        if (counts.get(key)! > (this.#known.get(key) ?? 0)) fresh.push(record);
      }
    }
    this.#known = counts;
    for (const record of fresh) this.#newest = Math.max(this.#newest ?? 0, Date.parse(this.timeOf(record)));
    return fresh;
  }
}
