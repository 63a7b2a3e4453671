import type { FileReading } from '../../job/index.js';
import type { StoredFile } from '../../storage/index.js';
import { delimited } from './csv.js';
import type { FormatReader } from './format.js';
import { jsonLines } from './json-lines.js';
import { parquet } from './parquet.js';
import { type Format, formatOf } from './pattern.js';

const READERS: Record<Format, FormatReader> = { csv: delimited(','), tsv: delimited('\t'), jsonl: jsonLines, parquet };

export const readerOf = ({ path }: StoredFile, reading: FileReading): FormatReader => READERS[formatOf(path, reading)];
