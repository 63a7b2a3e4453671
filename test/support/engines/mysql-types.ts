import type { Cell, NativeType, TypeGroup } from './engine.js';

const quoted = (...texts: string[]) => texts.map((text) => `'${text}'`);
const inPostgres = (type: string, values?: Cell[]) => ({ postgres: { type, values } });
const hex = (column: string) => `HEX(${column})`;

function like(type: string, postgresType: string, ...texts: string[]): NativeType {
  return { type, values: quoted(...texts), becomes: inPostgres(postgresType, texts) };
}

function bytes(type: string, ...values: string[]): NativeType {
  const printed = values.map((value) => `\\x${value}`);
  return { type, values: values.map((value) => `x'${value}'`), read: hex, becomes: inPostgres('bytea', printed) };
}

function bits(type: string, ...values: string[]): NativeType {
  return { type, values: values.map((value) => `b'${value}'`), read: hex, becomes: inPostgres(type, values) };
}

function shape(type: string, ...values: string[]): NativeType {
  return { type, values: values.map((wkt) => `ST_GeomFromText('${wkt}')`), read: hex, becomes: inPostgres('bytea') };
}

const POINT = '000000000000f03f0000000000000040';

const COMMON: NativeType[] = [
  like('tinyint', 'smallint', '-128', '127'),
  like('tinyint(1)', 'smallint', '0', '1', '-7'),
  like('tinyint unsigned', 'smallint', '255'),
  like('smallint', 'smallint', '-32768', '32767'),
  like('smallint unsigned', 'integer', '65535'),
  like('mediumint', 'integer', '-8388608', '8388607'),
  like('mediumint unsigned', 'integer', '16777215'),
  like('int', 'integer', '-2147483648'),
  like('int unsigned', 'bigint', '4294967295'),
  like('int(6) zerofill', 'bigint', '42', '0'),
  like('bigint', 'bigint', '-9223372036854775808', '9223372036854775807'),
  like('bigint unsigned', 'numeric(20,0)', '18446744073709551615', '9223372036854775808', '0'),
  like('decimal(65,30)', 'numeric(65,30)', `-${'9'.repeat(35)}.${'9'.repeat(30)}`, `0.${'0'.repeat(29)}1`),
  like('decimal(65,0)', 'numeric(65,0)', '9'.repeat(65)),
  like('decimal(8,2) zerofill', 'numeric(8,2)', '1.50', '0.00'),
  { ...like('float', 'real', '1.2345678', '-0.1'), read: (column) => `CAST(${column} AS DOUBLE)` },
  like('double', 'double precision', '0.30000000000000004', '1e+100'),
  { type: 'double(10,3)', values: ['1234.567', '-0.001'] },
  { type: 'bit(1)', values: ["b'1'", "b'0'"], read: hex, becomes: inPostgres('boolean', ['t', 'f']) },
  bits('bit(8)', '01011100', '00001010', '00000000', '00110001'),
  bits('bit(13)', '1000000000001', '0000000000011'),
  bits('bit(64)', '1'.repeat(64), `${'0'.repeat(63)}1`),
  { type: 'char(3)', values: quoted('a', '', '日本語'), becomes: inPostgres('character(3)', ['a  ', '   ', '日本語']) },
  like('varchar(5)', 'character varying(5)', 'a  ', '😀😀😀😀😀'),
  like('varchar(5) CHARACTER SET latin1', 'character varying(5)', 'é€ÿ'),
  like('varchar(5) CHARACTER SET utf16', 'character varying(5)', 'a😀'),
  like('varchar(5) CHARACTER SET sjis', 'character varying(5)', '表ソ'),
  like('varchar(5) COLLATE utf8mb4_bin', 'character varying(5)', 'Ab'),
  like('tinytext', 'text', '日'.repeat(85)),
  like('tinytext CHARACTER SET latin1', 'text', 'é'.repeat(255)),
  like('text', 'text', 'x'.repeat(65_535)),
  like('mediumtext', 'text', 'x'.repeat(65_536)),
  like('longtext', 'text', ''),
  like("enum('2','1','','a,b','É')", 'text', '2', '1', '', 'a,b', 'É'),
  { type: "enum('it''s','back\\\\slash')", values: ['1', '2'], becomes: inPostgres('text', ["it's", 'back\\slash']) },
  like("set('b','a','4')", 'text', '', 'b,a', '4', 'b,a,4'),
  bytes('binary(3)', '000000', '612020', 'ff0000'),
  bytes('varbinary(3)', '', '00', 'c328ff'),
  bytes('tinyblob', 'ff'.repeat(255)),
  bytes('blob', '5c4e'),
  bytes('mediumblob', '0a09'),
  bytes('longblob', '1a00'),
  like('date', 'date', '1000-01-01', '9999-12-31'),
  like('datetime', 'timestamp(0) without time zone', '2024-03-31 02:30:00'),
  like('datetime(3)', 'timestamp(3) without time zone', '9999-12-31 23:59:59.999'),
  {
    type: 'timestamp(6)',
    values: quoted('2024-10-27 00:30:00.000001', '2024-10-27 01:30:00'),
    becomes: inPostgres('timestamp(6) with time zone', ['2024-10-27 00:30:00.000001+00', '2024-10-27 01:30:00+00']),
  },
  like('time', 'interval(0)', '838:59:59', '-838:59:59', '00:00:00', '24:00:00'),
  like('time(6)', 'interval(6)', '-00:00:00.000001', '100:00:00.5'),
  like('year', 'smallint', '1901', '2155'),
  { type: 'year', values: ['0'], becomes: inPostgres('smallint', ['0']) },
  {
    type: 'geometry',
    values: ["ST_GeomFromText('POINT(1 2)')", "ST_GeomFromText('POINT(1 2)', 3857)"],
    read: hex,
    becomes: inPostgres('bytea', [`\\x0101000000${POINT}`, `\\x0101000020110f0000${POINT}`]),
  },
  shape('point', 'POINT(0.30000000000000004 -1e300)'),
  shape('linestring', 'LINESTRING(0 0,1 1)'),
  shape('multipolygon', 'MULTIPOLYGON(((0 0,4 0,4 4,0 0)),((5 5,6 5,6 6,5 5)))'),
  shape('geometrycollection', 'GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,1 1))'),
];

export const MYSQL_TYPES: TypeGroup[] = [
  { title: 'common types', types: COMMON },
  {
    title: 'values that only MySQL holds',
    ownEngineOnly: true,
    setup: "SET sql_mode = 'ALLOW_INVALID_DATES'",
    types: [
      { type: 'date', values: quoted('0000-00-00', '2024-00-00', '2024-02-00', '2023-02-31') },
      { type: 'datetime(6)', values: quoted('0000-00-00 00:00:00', '2024-00-10 01:02:03.5') },
      { type: 'timestamp', values: quoted('0000-00-00 00:00:00') },
      { type: 'text', values: ["'a\\0b'"] },
    ],
  },
  {
    title: "MariaDB's types",
    probe: "SELECT 1 FROM dual WHERE VERSION() LIKE '%MariaDB%'",
    types: [
      like('json', 'json', '{"b": 1,  "a": 123456789012345678901234567890, "a": 1.10}', 'null'),
      like('uuid', 'uuid', '00112233-4455-1677-8899-aabbccddeeff', '00112233-4455-4677-8899-aabbccddeeff'),
      like('inet4', 'text', '192.0.2.1'),
      like('inet6', 'text', '2001:db8::1', '::ffff:192.0.2.1'),
    ],
  },
  {
    title: "MySQL's binary JSON",
    probe: "SELECT 1 FROM dual WHERE VERSION() NOT LIKE '%MariaDB%'",
    types: [like('json', 'jsonb', '{"a": [1.5, 18446744073709551615], "b": "é😀"}', 'null', '"text"')],
  },
];
