import { Batch } from '../../batch/index.js';
import { quoted } from '../../errors.js';
import type { Log } from '../../log/index.js';
import type { Column } from '../../types/index.js';
import { readerOf } from './format-readers.js';
import { asInFile, type Part, type Tools } from './format.js';
import { jsonLines } from './json-lines.js';
import { Profile } from './profile.js';

/** Reads all the parts of a text format, and gives the columns with the type that each `holds`. */
export async function inferTypes(tools: Tools, parts: Part[], columns: Column[], log: Log): Promise<Column[]> {
  const { reading } = tools;
  const reader = readerOf(parts[0].file, reading);
  if (!reader.isText) return columns;
  const profiles = columns.map(() => new Profile(reading, reader === jsonLines));
  const batch = new Batch(columns.length);
  for (const part of parts) {
    for (const profile of profiles) profile.startFile();
    const { batches } = await reader.open(tools, part, asInFile(part, columns), batch, undefined);
    for await (const { vectors, rows } of batches) profiles.forEach((profile, i) => profile.add(vectors[i], rows));
    for (const profile of profiles) profile.endFile();
  }
  for (const [i, { oddValue, unevenValue, type }] of profiles.entries()) {
    const column = columns[i].name;
    if (unevenValue !== undefined)
      log.warn(
        `Column ${quoted(column)} is taken for text, since ${quoted(unevenValue)} and another value differ in their ` +
          `decimals as the versions 1.1 and 1.10 do. If they are numbers, give their decimal mark with ${reading.flags.decimalSeparator}`,
        { column },
      );
    if (oddValue !== undefined && type.kind === 'text')
      log.warn(
        `Column ${quoted(column)} is taken for text, with each value as it is written, since it holds ${quoted(oddValue)}`,
        { column },
      );
  }
  return columns.map((column, i) => ({ ...column, holds: profiles[i].type }));
}
