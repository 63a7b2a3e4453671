import { Failure, quoted } from '../../errors.js';
import { jsonInLine, type Log, MOST_LISTED } from '../../log/index.js';
import { embeddable, matchHeading } from '../../sql/index.js';
import { inSourceFile } from '../../storage/index.js';
import type { Column } from '../../types/index.js';
import type { RowsWanted, RowTable } from '../api/index.js';
import { describeFiles, type FileTable } from './describe.js';
import type { Part, Tools } from './format.js';
import { inferTypes } from './infer-types.js';

function reportLayout(log: Log, { parts, layout, warning, empty, header }: FileTable, { expected }: RowsWanted): void {
  log.info(`Source Files : ${parts.length}, ${layout}`);
  if (warning) log.warn(warning);
  if (empty.length > 0)
    log.warn(`${empty[0]} is empty${empty.length > 1 ? `, like ${empty.length - 1} more of the files` : ''}`);
  // Nothing in a text file proves that its first row is a header, so the user is shown what was taken for one.
  if (header && !expected)
    log.addToSummary(
      `Names taken from the first row : ${jsonInLine(log.redactor.maskDeep(header.slice(0, MOST_LISTED)))}`,
    );
}

/** Logs each column that was renamed. It fails if a repeated heading has no column to go into. */
function reportNames(log: Log, table: FileTable, picked: Column[], { expected, addsColumns }: RowsWanted): void {
  const loaded = new Set(picked.map(({ name }) => name));
  const { path } = table.parts[0].file;
  for (const { heading, name, repeated } of table.renamed.filter(({ name }) => loaded.has(name))) {
    if (repeated && expected && !addsColumns && !matchHeading(name, expected, String))
      throw new Failure(
        'COLUMN_MISMATCH',
        `The header of ${path} has ${quoted(heading)} twice. The later one is read as ${quoted(name)}, ` +
          'which the target lacks. Add it with --addcolumns, or name it in --excludecolumns.',
        { ...inSourceFile(path), column: name },
      );
    const reason = repeated ? 'the header repeats it' : 'the target cannot take it as it is';
    log.warn(`Renamed column : ${JSON.stringify(heading)} to ${JSON.stringify(name)}, as ${reason}`, { column: name });
  }
}

/** Plans the files that match a pattern as one table, with a chunk for each file. */
export async function planFiles(tools: Tools, pattern: string, wanted: RowsWanted, log: Log): Promise<RowTable<Part>> {
  const where = wanted.where && embeddable(tools.parser.dialect, wanted.where, '--where');
  const table = await describeFiles(tools, pattern, wanted);
  reportLayout(log, table, wanted);
  // The user may name a column by its heading in the files, even if it has been renamed.
  const newNames = new Map(table.renamed.flatMap(({ heading, name, repeated }) => (repeated ? [] : [[heading, name]])));
  const picked = wanted.pick(table.columns, (typed, all) =>
    matchHeading(newNames.get(typed) ?? typed, all, ({ name }) => name),
  );
  reportNames(log, table, picked, wanted);

  const parts = table.parts.map((part) => ({ ...part, where }));
  const paths = parts.map(({ file }) => file.path);
  return {
    label: paths.length === 1 ? paths[0] : pattern,
    columns: wanted.infersTypes ? await inferTypes(tools, parts, picked, log) : picked,
    where,
    hasHeadings: table.named,
    chunks: parts.map((part) => ({ label: part.file.path, request: part })),
    method: parts.length === 1 ? 'there is one file' : 'Files',
    estimatedRows: table.estimatedRows,
    identity: JSON.stringify(table.parts[0]),
    paths,
  };
}
