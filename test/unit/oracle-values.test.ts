import oracledb from 'oracledb';
import { describe, expect, test } from 'vitest';
import { Batch } from '../../runner/batch/batch.js';
import { plainDecimal, withoutTrailingZeros } from '../../runner/batch/decimals.js';
import { codeOf } from '../../runner/sql/lexing.js';
import { insertsOf } from '../../runner/engines/oracle/binds.js';
import { designColumns } from '../../runner/engines/oracle/design.js';
import { engine } from '../../runner/engines/oracle/index.js';
import { fromDriver, parseInterval, toIso } from '../../runner/engines/oracle/intervals.js';
import { splitScript } from '../../runner/engines/oracle/script.js';
import { parseTimestamp } from '../../runner/engines/oracle/timestamps.js';
import { oracleColumn, type Server } from '../../runner/engines/oracle/types.js';
import { type Cell, type CellParser, toBatches, toBindRows } from '../../runner/codec/text-rows.js';
import { type Column, type ColumnType, integerOfBits } from '../../runner/types/column.js';
import { conversion } from '../../runner/types/conversion.js';
import { inTurn } from '../../runner/types/steps.js';
import { textOf } from '../../runner/types/text-form.js';
import { internal } from './oracle-stand-in.js';
import { fc, TEXT, textVector } from './support.js';

const SERVER: Server = { major: 19, charset: 'AL32UTF8', longestString: 4000, isTarget: true };
const { GrowableBuffer } = internal('impl/datahandlers/buffer');

/** What is bound for a text that goes into a column of that type, after any losses that were judged. */
function into(native: string, text: string, server = SERVER): string {
  const column = oracleColumn('C', native, server);
  const verdicts: string[] = [];
  const judge = { loss: (kind: string) => verdicts.push(kind), refuse: () => verdicts.push('refused') };
  const vector = inTurn([conversion(TEXT, column.type, judge), ...engine.valueChecks!(column, judge)])(
    textVector([text]),
    1,
  );
  const [[bound]] = toBindRows({ bytes: engine.encoder({ name: '' }, [column])([vector], 1), rows: 1 }, [false]);
  return [...verdicts, bound ?? 'NULL'].join(': ');
}

async function read(type: ColumnType, cells: (Cell | null)[], parser?: CellParser): Promise<(string | null)[]> {
  async function* groups() {
    for (let at = 0; at < cells.length; at += 3) yield cells.slice(at, at + 3).map((cell) => [cell]);
  }
  const texts: (string | null)[] = [];
  const column = { name: 'C', native: 'its type', type } as Column;
  for await (const { vectors, rows } of toBatches(groups(), [column], new Batch(1, 2), parser && [parser])) {
    for (let row = 0; row < rows; row++) texts.push(vectors[0].valid[row] ? textOf(type, vectors[0], row) : null);
  }
  return texts;
}

const readTime = async (native: string, text: string) =>
  (await read(oracleColumn('C', native, SERVER).type, [text], parseTimestamp))[0];

describe('the text adapter', () => {
  const zoned = oracleColumn('C', 'TIMESTAMP(9) WITH TIME ZONE', SERVER).type;

  test.for<[ColumnType, (Cell | null)[], (string | null)[]?]>([
    [integerOfBits(64), ['-9223372036854775808', null, '9007199254740993', '-1', '0']],
    [{ kind: 'decimal', precision: 9, scale: 2 }, ['.5', '-.5', '1E3', '0.10'], ['0.5', '-0.5', '1000', '0.10']],
    [{ kind: 'float', bits: 32 }, ['-0', 'NaN', '-Inf', 0.5, '0.1'], ['-0', 'NaN', '-Infinity', '0.5', '0.1']],
    [{ kind: 'boolean' }, [true, '0', 'T'], ['true', 'false', 'true']],
    [{ kind: 'text', padded: true }, ['a ', '  ', null, ' é'], ['a', '', null, ' é']],
    [{ kind: 'binary' }, [Buffer.from([0, 255]), Buffer.alloc(0)], ['00ff', '']],
    [{ kind: 'time', fractionDigits: 9, minNanos: 0, maxNanos: 0 }, ['23:59:59.999999999']],
    [zoned, ['2024-01-01 00:30:00+01:00[Europe/Berlin]', null, '0044-03-15 23:00:00.5-05:45 BC']],
  ])('reads %j', async ([type, cells, expected]) => {
    expect(await read(type, cells)).toEqual(expected ?? cells);
  });

  test.for<[ColumnType, Cell]>([
    [integerOfBits(64), '9223372036854775808'],
    [integerOfBits(64), '1.5'],
    [{ kind: 'decimal', precision: 9, scale: 2 }, 0.1],
    [{ kind: 'float', bits: 64 }, ''],
    [{ kind: 'boolean' }, '2'],
    [zoned, '2024-01-01 00:00:00.0000000001+00'],
  ])('stops at what is not exactly %j', async ([type, cell]) => {
    await expect(read(type, [null, cell])).rejects.toThrow(/column "C", row 2/);
  });
});

describe('numbers', () => {
  /** Twenty digits in base 100 and an exponent, as a server sends them. */
  const stored = fc
    .tuple(
      fc.boolean(),
      fc.integer({ min: -65, max: 62 }),
      fc.array(fc.nat(99), { maxLength: 19, size: 'max' }),
      fc.integer({ min: 1, max: 99 }),
    )
    .map(([negative, exponent, rest, first]) => {
      const pairs = [first, ...rest];
      while (pairs.at(-1) === 0) pairs.pop();
      const digits = pairs.reduce((sum, pair) => sum * 100n + BigInt(pair), 0n);
      const bytes = negative
        ? [(exponent + 193) ^ 0xff, ...pairs.map((pair) => 101 - pair), ...(pairs.length < 20 ? [102] : [])]
        : [exponent + 193, ...pairs.map((pair) => pair + 1)];
      const value = plainDecimal(`${negative ? '-' : ''}${digits}e${2 * (exponent - pairs.length + 1)}`)!;
      return { bytes: Buffer.from(bytes), value: withoutTrailingZeros(value) };
    });

  test("every NUMBER comes through the driver's decoder, and is bound unchanged", async () => {
    const { type } = oracleColumn('C', 'NUMBER', SERVER);
    await fc.assert(
      fc.asyncProperty(stored, async ({ bytes, value }) => {
        expect(await read(type, [new GrowableBuffer().parseOracleNumber(bytes)])).toEqual([value]);
        const bound = into('NUMBER', value);
        expect(withoutTrailingZeros(plainDecimal(bound) ?? bound)).toBe(value);
        expect(bound.length).toBeLessThan(50);
      }),
    );
  });

  test.for([
    ['NUMBER', `1.${'1'.repeat(39)}`, `round: 1.${'1'.repeat(38)}E0`],
    ['NUMBER', `11.${'1'.repeat(38)}`, `1.${'1'.repeat(39)}E1`],
    ['NUMBER', '1e126', 'outofrange: NULL'],
    ['NUMBER', `9.${'9'.repeat(45)}e125`, 'outofrange: NULL'],
    ['NUMBER', '9e-131', 'outofrange: NULL'],
    ['NUMBER', 'NaN', 'outofrange: NULL'],
    ['NUMBER(5,-2)', '12345', 'round: 12300'],
    ['NUMBER(2,5)', '0.001', 'outofrange: NULL'],
    ['NUMBER(18,0)', '1000000000000000000', 'outofrange: NULL'],
    ['FLOAT(5)', '123.45', 'round: 120'],
    ['FLOAT(5)', '0.00012', '0.00012'],
    ['BINARY_DOUBLE', '-0', 'round: 0'],
    ['BINARY_FLOAT', '-Infinity', '-Infinity'],
    ['JSON', `[1.5, "${'1'.repeat(50)}"]`, `[1.5, "${'1'.repeat(50)}"]`],
    ['JSON', '[1e200]', 'coerce: [1e200]'],
  ])('%s takes %s', ([native, text, expected]) => expect(into(native, text)).toBe(expected));
});

describe('times', () => {
  const pad = (value: number, width = 2) => String(value).padStart(width, '0');
  const moments = fc
    .tuple(fc.integer({ min: -4711, max: 9998 }), fc.nat(11), fc.nat(27), fc.nat(86_399), fc.nat(999_999_999))
    .filter(([year]) => year !== 0 && year !== 1582)
    .map(([year, month, day, second, nanos]) => {
      const clock = [second / 3600, (second / 60) % 60, second % 60].map((part) => pad(Math.floor(part))).join(':');
      return `${year < 0 ? '-' : ' '}${pad(Math.abs(year), 4)}-${pad(month + 1)}-${pad(day + 1)} ${clock}.${pad(nanos, 9)}`;
    });
  const offsets = fc.constantFrom('+00:00', '-00:30', '+05:45', '-12:00', '+14:00');

  test('a timestamp returns as it was read, by way of its text form', async () => {
    await fc.assert(
      fc.asyncProperty(moments, offsets, fc.constantFrom('UNKNOWN', 'Asia/Tokyo'), async (moment, offset, region) => {
        expect(into('TIMESTAMP(9)', (await readTime('TIMESTAMP(9)', moment))!)).toBe(moment.trim());
        fc.pre(!/^-.{5}(02-28|03-01)/.test(moment));
        const native = 'TIMESTAMP(9) WITH TIME ZONE';
        const text = (await readTime(native, moment + offset + region))!;
        expect(into(native, text)).toBe(`${moment.trim()}|${region === 'UNKNOWN' ? offset : region}`);
      }),
    );
  });

  test("the two half past twos of Berlin's autumn stay apart", async () => {
    const native = 'TIMESTAMP(0) WITH TIME ZONE';
    for (const [utc, offset] of [
      ['00:30', '+02:00'],
      ['01:30', '+01:00'],
    ]) {
      const text = await readTime(native, ` 2024-10-27 ${utc}:00.000000000${offset}Europe/Berlin`);
      expect(text).toBe(`2024-10-27 02:30:00${offset}[Europe/Berlin]`);
      expect(into(native, text!)).toBe(`2024-10-27 ${utc}:00.000000000|Europe/Berlin`);
    }
  });

  test('days are read by their names, or not at all', async () => {
    expect(await readTime('DATE', '-0001-12-31 00:00:00')).toBe('0001-12-31 00:00:00 BC');
    expect(await readTime('DATE', ' 1500-02-29 00:00:00')).toBe('1500-02-29 00:00:00');
    expect(await readTime('DATE', '00000-00-00 00:00:00')).toBe('0000-00-00 00:00:00');
    for (const text of ['-0004-02-29 00:00:00', ' 0000-01-01 00:00:00', ' 1900-02-29 00:00:00'])
      await expect(readTime('DATE', text)).rejects.toThrow('cannot be read');
  });

  test.for([
    ['DATE', '1582-10-04 23:59:59', '1582-10-04 23:59:59'],
    ['DATE', '1582-10-05', 'outofrange: NULL'],
    ['DATE', '1582-10-14', 'outofrange: NULL'],
    ['DATE', '1582-10-15', '1582-10-15 00:00:00'],
    ['DATE', '4713-12-31 BC', 'outofrange: NULL'],
    ['DATE', '0001-02-29 BC', 'outofrange: NULL'],
    ['DATE', 'infinity', 'outofrange: NULL'],
    ['DATE', '0000-00-00', 'zerodate: NULL'],
    ['DATE', '2024-01-01 00:00:00.4', 'round: 2024-01-01 00:00:00'],
    ['TIMESTAMP(0) WITH TIME ZONE', '2024-01-01 00:00:28+00:00:28', 'offset: 2024-01-01 00:00:00.000000000|+00:00'],
    ['TIMESTAMP(0) WITH TIME ZONE', '1582-10-05 00:30:00+01', 'outofrange: NULL'],
    ['INTERVAL YEAR(2) TO MONTH', 'P-1Y-2M', '-1-2'],
    ['INTERVAL YEAR(2) TO MONTH', 'P100Y', 'outofrange: NULL'],
    ['INTERVAL YEAR(2) TO MONTH', 'P1M1D', 'refused: NULL'],
    ['INTERVAL DAY(2) TO SECOND(6)', 'PT36H', '+1 12:00:00.000000000'],
    ['INTERVAL DAY(2) TO SECOND(6)', 'PT-0.5S', '-0 00:00:00.500000000'],
    ['INTERVAL DAY(2) TO SECOND(0)', 'PT-0.5S', 'round: -0 00:00:01.000000000'],
    ['INTERVAL DAY(1) TO SECOND(0)', 'P9DT23H59M59.5S', 'outofrange: NULL'],
    ['INTERVAL DAY(2) TO SECOND(6)', '1 day', 'refused: NULL'],
  ])('%s takes %s', ([native, text, expected]) => expect(into(native, text)).toBe(expected));

  test('an interval keeps its length in ISO 8601', () => {
    const parts = fc.tuple(fc.nat(999_999_999), fc.nat(23), fc.nat(59), fc.nat(59), fc.nat(999_999_999));
    fc.assert(
      fc.property(parts, fc.constantFrom(1, -1), (sizes, sign) => {
        const [days, hours, minutes, seconds, fseconds] = sizes.map((size) => size * sign);
        const interval = fromDriver({ days, hours, minutes, seconds, fseconds });
        expect(parseInterval(toIso(interval))).toEqual(interval);
        expect(into('INTERVAL DAY(9) TO SECOND(9)', toIso(interval)).slice(1)).toBe(
          `${sizes[0]} ${sizes
            .slice(1, 4)
            .map((size) => pad(size))
            .join(':')}.${pad(sizes[4], 9)}`,
        );
      }),
    );
  });
});

describe('text', () => {
  test.for([
    ['VARCHAR2(3 BYTE)', 'éé', 'truncate: é'],
    ['VARCHAR2(3 CHAR)', '😀😀😀', '😀😀😀'],
    ['VARCHAR2(4000 CHAR)', 'é'.repeat(2001), `truncate: ${'é'.repeat(2000)}`],
    ['NVARCHAR2(3)', '😀😀', 'truncate: 😀'],
    ['CHAR(3 CHAR)', 'a ', 'pad: a'],
    ['CHAR(3 CHAR)', '', ' '],
    ['RAW(3)', '', 'empty: NULL'],
    ['LONG', '', 'empty: NULL'],
    ['CLOB', '', ''],
  ])('case %# of %s', ([native, text, expected]) => expect(into(native, text)).toBe(expected));

  test('JSON is escaped on its way through a character set that is not Unicode', () => {
    expect(into('JSON', '"é😀"', { ...SERVER, charset: 'US7ASCII' })).toBe(String.raw`"\u00e9\ud83d\ude00"`);
  });

  test('binds that may count as LONGs come last', () => {
    const columns = ['LONG', 'NVARCHAR2(2000)', 'NUMBER'].map((native, i) => oracleColumn(`C${i}`, native, SERVER));
    const row = ['x'.repeat(50_000), 'y'.repeat(1500), '1'];
    const [{ sql, rows, bindDefs }] = insertsOf({ schema: 'S', name: 'T' }, columns, [row], true);
    expect(sql).toBe('INSERT INTO "S"."T" ("C2", "C1", "C0") VALUES (TO_NUMBER(:1), :2, :3)');
    expect(rows).toEqual([row.toReversed()]);
    expect(bindDefs[1].type).toBe(oracledb.DB_TYPE_NVARCHAR);
  });
});

describe('created columns', () => {
  const designed = (types: ColumnType[], key: string[] = [], server = SERVER) =>
    designColumns(
      types.map((type, i) => ({ name: `c${i}`, type, engine: 'other' }) as Column),
      key,
      server,
    ).map(({ native }) => native);
  const instant = oracleColumn('C', 'TIMESTAMP(6) WITH LOCAL TIME ZONE', SERVER).type;

  test('hold their values', () => {
    const types: ColumnType[] = [integerOfBits(64), { kind: 'boolean' }, { kind: 'text', maxChars: 5 }, TEXT, instant];
    expect(designed(types)).toEqual([
      'NUMBER(19,0)',
      'NUMBER(1,0)',
      'VARCHAR2(5 CHAR)',
      'CLOB',
      'TIMESTAMP(6) WITH TIME ZONE',
    ]);
    expect(designed(types, [], { ...SERVER, major: 23, charset: 'WE8MSWIN1252' }).slice(1, 4)).toEqual([
      'BOOLEAN',
      'NVARCHAR2(5)',
      'NCLOB',
    ]);
  });

  test('can be indexed when they are in the key', () => {
    expect(designed([TEXT, { kind: 'binary' }, instant], ['c0', 'c1', 'c2'])).toEqual([
      'VARCHAR2(3000 BYTE)',
      'RAW(2000)',
      'TIMESTAMP(6) WITH LOCAL TIME ZONE',
    ]);
  });

  test('count characters when the character set changes', () => {
    const latin = oracleColumn('C', 'VARCHAR2(5 BYTE)', { ...SERVER, charset: 'WE8MSWIN1252' });
    expect(designColumns([latin], [], SERVER)[0].native).toBe('VARCHAR2(5 CHAR)');
  });
});

describe('SQL', () => {
  test('text stays text', () => {
    const { dialect } = engine;
    const texts = fc.string({ unit: fc.constantFrom("'", '"', '\\', 'q', '[', ']', '--', '/*', ';', ':1', '\n', 'é') });
    fc.assert(
      fc.property(texts, (text) => {
        for (const sql of [dialect.literal(text), dialect.keyLiteral(text, TEXT)])
          expect(codeOf(dialect, sql)).toMatch(/^(_+|UNISTR\(_+\))$/);
        expect(codeOf(dialect, dialect.keyLiteral(text, integerOfBits(32)))).toMatch(/^_+$/);
      }),
    );
    expect(() => dialect.quote('a" b')).toThrow('alias');
  });

  test.for([
    ["SELECT q'[it's; ]]' FROM t; -- a;\nDELETE FROM t", ["SELECT q'[it's; ]]' FROM t", 'DELETE FROM t']],
    ['BEGIN a; b; END', ['BEGIN a; b; END;']],
    [
      'DELETE FROM t;\nDECLARE x INT; BEGIN a; END; -- c\n/\r\nCOMMIT\n/',
      ['DELETE FROM t', 'DECLARE x INT; BEGIN a; END;', 'COMMIT'],
    ],
    [
      "create or replace trigger t BEGIN x := '\n/\n'; END;\n/\nCOMMIT",
      ["create or replace trigger t BEGIN x := '\n/\n'; END;", 'COMMIT'],
    ],
    ['SELECT 4\n/ -- by\n2 FROM t', ['SELECT 4\n/ -- by\n2 FROM t']],
    [
      'WITH FUNCTION f RETURN INT IS BEGIN RETURN 1; END; SELECT f FROM t',
      ['WITH FUNCTION f RETURN INT IS BEGIN RETURN 1; END; SELECT f FROM t'],
    ],
  ] as const)('script %# is cut into its statements', ([script, statements]) => {
    expect(splitScript(script)).toEqual(statements);
  });
});
