import { Batch } from '../../batch/index.js';
import type { Log } from '../../log/index.js';
import type { Column } from '../../types/index.js';
import type { Arrival, RowSource, RowsWanted, RowTable } from '../api/index.js';
import { describeFiles } from './describe.js';
import { readerOf } from './format-readers.js';
import { asInFile, type OpenFile, type Part, type Tools } from './format.js';
import type { Parser } from './parser.js';
import { tableNameOf } from './pattern.js';
import { planFiles } from './plan.js';
import { Speller } from './spelling.js';

/** The files that match a pattern, as one table. Each is read in the version that was listed, or the read fails. */
export class FileSource implements RowSource<Part> {
  readonly version = 'files';
  readonly database = '';
  readonly name: string | undefined;

  constructor(
    readonly label: string,
    private readonly tools: Tools,
    /** A parser runs one statement at a time, so reading ahead in the middle of a file takes a second one. */
    private readonly lookahead: Parser,
  ) {
    this.name = tableNameOf(label);
  }

  async check(): Promise<void> {
    await describeFiles(this.tools, this.label, {});
  }

  plan(wanted: RowsWanted, log: Log): Promise<RowTable<Part>> {
    return planFiles(this.tools, this.label, wanted, log);
  }

  async *read(part: Part, columns: Column[], batch: Batch, arrivals: Arrival[] = []): AsyncIterable<Batch> {
    const { tools, lookahead } = this;
    const reader = readerOf(part.file, tools.reading);
    const into = arrivals.map(({ to }) => to);
    const open = (parser: Parser, filled: Batch): Promise<OpenFile> =>
      reader.open({ ...tools, parser }, part, asInFile(part, columns), filled, into);
    const { batches, leansToPoint } = await open(tools.parser, batch);
    if (!reader.isText) return void (yield* batches);
    const speller = new Speller(tools.reading, arrivals, leansToPoint, async function* () {
      yield* (await open(lookahead, new Batch(columns.length))).batches;
    });
    for await (const filled of batches) {
      await speller.respell(filled);
      yield filled;
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.tools.parser.close(), this.lookahead.close()]);
    this.tools.storage.close?.();
  }
}
