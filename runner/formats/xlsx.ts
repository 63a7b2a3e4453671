import { Readable } from 'node:stream';
import { ZipFile } from 'yazl';
import { ByteSink, NANOS_PER_DAY, toDays } from '../batch/index.js';
import type { Encoder, Payload } from '../codec/index.js';
import { Failure, quoted } from '../errors.js';
import { type Column, type Printer, printerFor } from '../types/index.js';
import { namesRow } from './csv.js';
import { type FileFormat, unbounded } from './format.js';

/*
 * Writes a workbook of one sheet (ECMA-376). A value is stored as a number or a date only if a spreadsheet would show
 * it unchanged, and otherwise as text.
 */

const MOST_ROWS = 1_048_576;
const MOST_COLUMNS = 16_384;
const MOST_CHARACTERS = 32_767;
const MOST_DIGITS = 15;
const DAY_ZERO = toDays(1899, 12, 30);
/** Spreadsheets count a 29th of February 1900, so their day numbers are wrong before this day. */
const FIRST_DAY = toDays(1900, 3, 1);
const LAST_DAY = toDays(9999, 12, 31);

/**
 * Many programs need each cell's address, but a lane cannot know its rows' numbers. So it writes these placeholders,
 * which XML never holds, and the main thread fills them in.
 */
const NEXT_ROW = '\x01';
const THIS_ROW = '\x02';

/**
 * The number formats, in the order of the cell styles. Text has the format "@", so that editing a cell does not turn it
 * into a formula.
 */
const FORMATS = {
  general: 'General',
  text: '@',
  whole: '0',
  date: 'yyyy\\-mm\\-dd',
  seconds: 'yyyy\\-mm\\-dd\\ hh:mm:ss',
  millis: 'yyyy\\-mm\\-dd\\ hh:mm:ss.000',
};
const styleOf = (name: keyof typeof FORMATS): number => Object.keys(FORMATS).indexOf(name);

const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATION = `${SCHEMAS}/officeDocument/2006/relationships`;
const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';

const relations = (targets: Record<string, string>): string =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${Object.entries(targets)
    .map(([type, target]) => `<Relationship Id="${type}" Type="${RELATION}/${type}" Target="${target}"/>`)
    .join('')}</Relationships>`;

const override = (part: string, type: string): string =>
  `<Override PartName="/xl/${part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;

/** Formats below this number are built in. */
const FIRST_FORMAT_ID = 164;
const CODES = Object.values(FORMATS);

const PARTS = {
  '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>${override('workbook', 'sheet.main')}${override('worksheets/sheet1', 'worksheet')}${override('styles', 'styles')}</Types>`,
  '_rels/.rels': relations({ officeDocument: 'xl/workbook.xml' }),
  'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATION}"><sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
  'xl/_rels/workbook.xml.rels': relations({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' }),
  'xl/styles.xml': [
    `<styleSheet ${MAIN}><numFmts>${CODES.map((code, i) => `<numFmt numFmtId="${FIRST_FORMAT_ID + i}" formatCode="${code}"/>`).join('')}</numFmts>`,
    '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>',
    '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>',
    '<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>',
    `<cellXfs>${CODES.map((_, i) => `<xf numFmtId="${FIRST_FORMAT_ID + i}" xfId="0" applyNumberFormat="1"/>`).join('')}</cellXfs>`,
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
  ].join(''),
};

/** What XML cannot hold is written as _xHHHH_, and so is the start of text that looks like that. */
function escaped(text: string): string {
  return text
    .replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(
      /(?![\t\n\x7f-\x9f])[\p{Cc}\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}[_\p{Cc}\ufffe\uffff])/gu,
      (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`,
    );
}

function staysTheSame(number: string): boolean {
  const size = Math.abs(Number(number));
  const digits = number.replace(/e.*|[-.]/g, '').replace(/^0+|0+$/g, '');
  return digits === '' ? /^0[.0]*$/.test(number) : digits.length <= MOST_DIGITS && size > 1e-307 && size < 1e15;
}

/** Names a column as a spreadsheet does: A to Z, then AA. */
function letters(column: number): string {
  return (column < 26 ? '' : letters(Math.floor(column / 26) - 1)) + String.fromCharCode(0x41 + (column % 26));
}

function cellPrinter({ name, type }: Pick<Column, 'name' | 'type'>, column: number): Printer {
  const cell = `<c r="${letters(column)}${THIS_ROW}"`;
  const print = printerFor(type);
  const scratch = new ByteSink();
  const numberCell = (value: string | number, style: number): string => `${cell} s="${style}"><v>${value}</v></c>`;
  return (vector, row, sink) => {
    if (type.kind === 'boolean') return sink.ascii(`${cell} t="b"><v>${vector.words[row * 2]}</v></c>`);
    const days = vector.words[row * 2];
    const nanos = vector.numbers[row];
    // A spreadsheet's dates have no zone, and show no more than milliseconds.
    const isWallClock = type.kind === 'date' || (type.kind === 'timestamp' && type.zone !== 'utc');
    if (isWallClock && days >= FIRST_DAY && days <= LAST_DAY && nanos % 1e6 === 0) {
      const style = styleOf(type.kind === 'date' ? 'date' : nanos % 1e9 === 0 ? 'seconds' : 'millis');
      return sink.ascii(numberCell(days - DAY_ZERO + nanos / NANOS_PER_DAY, style));
    }
    scratch.length = 0;
    print(vector, row, scratch);
    const text = scratch.written().toString();
    if ((type.kind === 'integer' || type.kind === 'decimal' || type.kind === 'float') && staysTheSame(text)) {
      return sink.ascii(numberCell(text, styleOf(/^-?\d+$/.test(text) ? 'whole' : 'general')));
    }
    // A spreadsheet counts most emoji as two characters.
    if (text.length > MOST_CHARACTERS)
      throw new Failure(
        'LIMIT_EXCEEDED',
        `A value of ${quoted(name)} is longer than a cell's ${MOST_CHARACTERS} characters. Export CSV.`,
        { side: 'target', column: name },
      );
    sink.utf8(`${cell} s="${styleOf('text')}" t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`);
  };
}

function encoderOf(columns: Pick<Column, 'name' | 'type'>[]): Encoder {
  if (columns.length > MOST_COLUMNS)
    throw new Failure('LIMIT_EXCEEDED', `A sheet holds ${MOST_COLUMNS} columns. Choose fewer with --columns.`, {
      side: 'target',
    });
  const printers = columns.map(cellPrinter);
  const sink = new ByteSink();
  return (vectors, rows) => {
    sink.length = 0;
    for (let row = 0; row < rows; row++) {
      sink.ascii(`<row r="${NEXT_ROW}">`);
      vectors.forEach((vector, column) => vector.valid[row] && printers[column](vector, row, sink));
      sink.ascii('</row>');
    }
    return sink.written();
  };
}

async function* sheet(header: boolean, columns: Column[], payloads: AsyncIterable<Payload>): AsyncIterable<Uint8Array> {
  yield Buffer.from(
    `${XML}<worksheet ${MAIN}><cols><col min="1" max="${columns.length}" width="24" customWidth="1"/></cols><sheetData>`,
  );
  let row = 0;
  const marks = new RegExp(`[${NEXT_ROW}${THIS_ROW}]`, 'g');
  const numbered = (bytes: Uint8Array): Buffer => {
    const xml = Buffer.from(bytes).toString('latin1');
    return Buffer.from(
      xml.replace(marks, (mark) => String(mark === NEXT_ROW ? ++row : row)),
      'latin1',
    );
  };
  if (header) {
    const encode = encoderOf(columns.map(({ name }) => ({ name, type: { kind: 'text' } })));
    yield numbered(encode(namesRow(columns.map(({ name }) => name)), 1));
  }
  for await (const { bytes, rows } of payloads) {
    if (row + rows > MOST_ROWS) {
      throw new Failure(
        'LIMIT_EXCEEDED',
        `A sheet holds ${MOST_ROWS} rows, and there are more. Filter them, split them with --merge false, or export CSV.`,
        { side: 'target' },
      );
    }
    yield numbered(bytes);
  }
  yield Buffer.from('</sheetData></worksheet>');
}

export const format: FileFormat = {
  design(type) {
    if (['text', 'json', 'array', 'bits', 'geometry'].includes(type.kind))
      return { kind: 'text', holdsNul: true, maxChars: MOST_CHARACTERS };
    // Bytes are written as two hexadecimal digits each.
    return type.kind === 'binary' ? { kind: 'binary', maxBytes: MOST_CHARACTERS >> 1 } : unbounded(type);
  },
  encoder: (_, columns) => encoderOf(columns),
  async *file({ header }, columns, payloads) {
    const zip = new ZipFile();
    const output = zip.outputStream as Readable;
    for (const [name, xml] of Object.entries(PARTS)) zip.addBuffer(Buffer.from(XML + xml), name);
    const rows = Readable.from(sheet(header, columns, payloads), { objectMode: false });
    rows.on('error', (error) => output.destroy(error));
    zip.addReadStream(rows, 'xl/worksheets/sheet1.xml');
    zip.end();
    yield* output;
  },
};
