import type { Column } from '../../types/column.js';
import type { Chunk } from './chunk.js';

export interface FileTable {
  columns: Column[];
  /** The files give the columns their names. */
  named: boolean;
  /** The fields of a row that was taken for the header. */
  header?: string[];
  /** The columns whose names are not what the files call them. */
  renamed: { heading: string; name: string; repeated: boolean }[];
  /** One for each file, with its `from`, and its path as the label. */
  chunks: Chunk[];
  estimatedRows: number;
  /** What was found out about the first file, for the log. */
  layout: string;
  /** What the first file leaves in doubt, though it is read as it is written. */
  warning?: string;
  /** The paths of the files that have no bytes. */
  empty: string[];
}

/** The files that a source stands for. Together they are one table. */
export interface FileSet {
  readonly label: string;
  /** The table's name, if the path suggests one. */
  readonly name: string | undefined;
  /**
   * The names of the columns that are expected, where they are known, help to find the header. `fit` gives each column
   * the name that it is to have.
   */
  describe(expected: string[] | undefined, fit?: (headings: string[]) => string[]): Promise<FileTable>;
  /** Reads everything, and gives the columns with what each `holds`. */
  profile(selects: string[], columns: Column[], warn: (message: string) => void): Promise<Column[]>;
}
