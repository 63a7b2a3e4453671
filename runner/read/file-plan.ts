import { availableParallelism } from 'node:os';
import type { FileTable } from '../engines/api/file-set.js';
import type { Target } from '../engines/api/target.js';
import { Failure, quoted } from '../errors.js';
import { jsonInLine } from '../log/line.js';
import type { Log } from '../log/log.js';
import { MOST_LISTED } from '../log/summary.js';
import type { Connected } from '../runtime/connected.js';
import { loadSchemas } from '../schemas/bare.js';
import { Namer } from '../schemas/naming.js';
import { computeDegree } from '../split/choose.js';
import { selectRows } from '../split/selection.js';
import { matchHeading } from '../sql/names.js';
import type { Column } from '../types/column.js';
import { fitHeadings } from './file-names.js';
import type { ReaderContext } from './readers.js';
import { pickColumns, type SourcePlan } from './source-plan.js';
import type { ReadSpec } from './spec.js';

/** Logs each name that is not the file's own. A table that exists must have a place for a heading that is repeated. */
function reportNames(log: Log, table: FileTable, picked: Column[], expected: string[] | undefined): void {
  const loaded = new Set(picked.map(({ name }) => name));
  for (const { heading, name, repeated } of table.renamed.filter(({ name }) => loaded.has(name))) {
    if (repeated && expected && !matchHeading(name, expected, String))
      throw new Failure(
        'COLUMN_MISMATCH',
        `The header of ${table.chunks[0].label} has ${quoted(heading)} twice. The later one is read as ${quoted(name)}, ` +
          'which the target lacks. Add it with --addcolumns, or name it in --excludecolumns.',
      );
    const reason = repeated ? 'the header repeats it' : 'the target cannot take it as it is';
    log.warn(`Renamed column : ${JSON.stringify(heading)} to ${JSON.stringify(name)}, as ${reason}`);
  }
}

/** What is known of the place that the files' columns are going to. */
export interface FileDestination {
  /** The names of the columns that exist there, if they are to be matched by name. */
  expected?: string[];
  /** The columns are to be created, so their types have to be found from their values. */
  findTypes?: boolean;
  nameCase?: 'keep' | 'lower' | 'upper';
  /** A column that the target lacks will be added to it. */
  addsColumns?: boolean;
}

/** Completes the plan for files, once it is known whether they go into columns that exist or into new ones. */
export async function planFiles(
  { source, dialect, log, target }: Pick<ReaderContext, 'source' | 'dialect' | 'log'> & { target?: Connected<Target> },
  plan: SourcePlan,
  spec: ReadSpec,
  { expected, findTypes, nameCase, addsColumns }: FileDestination,
): Promise<SourcePlan> {
  const files = source.files!;
  const namer = target && new Namer(await (await loadSchemas(target.endpoint.engine)).naming(target.session), nameCase);
  const table = await files.describe(expected, namer && ((headings) => fitHeadings(headings, namer, expected)));
  const { columns, named, chunks, estimatedRows, layout, empty, renamed, header } = table;
  log.info(`Source Files : ${chunks.length}, ${layout}`);
  if (table.warning) log.warn(table.warning);
  if (empty.length > 0)
    log.warn(`${empty[0]} is empty${empty.length > 1 ? `, like ${empty.length - 1} more of the files` : ''}`);
  // Nothing in a file of text can show that its first row is a header, so the user is shown what was taken for one.
  if (header && !expected)
    log.addToSummary(
      `Names taken from the first row : ${jsonInLine(log.redactor.maskDeep(header.slice(0, MOST_LISTED)))}`,
    );

  const newNames = new Map(renamed.flatMap(({ heading, name, repeated }) => (repeated ? [] : [[heading, name]])));
  const picked = pickColumns(columns, spec, (typed, all, nameOf) =>
    matchHeading(newNames.get(typed) ?? typed, all, nameOf),
  );
  reportNames(log, table, picked, addsColumns ? undefined : expected);
  const selection = { ...plan.selection, from: chunks[0].from!, columns: picked };
  if (findTypes) {
    const selects = chunks.map((chunk) => selectRows(dialect, selection, chunk));
    selection.columns = await files.profile(selects, selection.columns, (message) => log.warn(message));
  }
  const degree = spec.split.method === 'None' ? 1 : computeDegree(spec.split.degree, availableParallelism());
  return {
    ...plan,
    label: chunks.length === 1 ? chunks[0].label : plan.label,
    files: { ...plan.files, named, paths: chunks.map(({ label }) => label) },
    selection,
    estimatedRows,
    readers: Math.min(degree, chunks.length),
    split: chunks.length === 1 ? plan.split : { method: 'Files', chunks },
  };
}
