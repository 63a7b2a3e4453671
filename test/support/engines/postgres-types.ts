import type { Cell, NativeType, TypeGroup } from './engine.js';

const quoted = (...texts: string[]) => texts.map((text) => `'${text.replaceAll("'", "''")}'`);
const inMysql = (type: string | RegExp, values?: Cell[], read?: (column: string) => string) => ({
  mysql: { type, values, read },
});
const hex = (column: string) => `HEX(${column})`;
const extension = (name: string) => `SELECT 1 FROM pg_available_extensions WHERE name = '${name}'`;

/** Reaches MySQL in the form that PostgreSQL prints, which is how the values are given. */
function asText(type: string, ...texts: string[]): NativeType {
  return { type, values: quoted(...texts), becomes: inMysql('longtext', texts) };
}

/** Each value is given as its literal and its JSON. */
function asJson(type: string, ...values: [string, string?][]): NativeType {
  const stated = values.flatMap(([, json]) => json ?? []);
  return { type, values: quoted(...values.map(([text]) => text)), becomes: inMysql('longtext', stated) };
}

function like(type: string, mysqlType: string, ...texts: string[]): NativeType {
  return { type, values: quoted(...texts), becomes: inMysql(mysqlType, texts) };
}

const BUILT_IN: NativeType[] = [
  { type: 'boolean', values: ['true', 'false'], becomes: inMysql('tinyint(1)', ['1', '0']) },
  like('smallint', 'smallint', '-32768'),
  like('integer', 'int', '-2147483648'),
  like('bigint', 'bigint', '-9223372036854775808'),
  like('numeric(65,30)', 'decimal(65,30)', `-${'9'.repeat(35)}.${'9'.repeat(30)}`),
  like('numeric(70,2)', 'longtext', `${'9'.repeat(68)}.01`, '-0.50'),
  like('numeric(40,35)', 'longtext', `0.${'0'.repeat(34)}1`),
  {
    type: 'numeric',
    values: ['0', '1e34', '-1e-30', '12.5'],
    // A DECIMAL pads to its scale, which leaves the value as it was.
    read: (column) => `trim_scale(${column})`,
    becomes: inMysql('decimal(65,30)', [`0.${'0'.repeat(30)}`]),
  },
  {
    type: 'money',
    values: quoted('92233720368547758.07', '-92233720368547758.08', '-0.01'),
    becomes: inMysql(/^decimal\(\d+,2\)$/, ['92233720368547758.07', '-92233720368547758.08', '-0.01']),
  },
  like('real', 'float', '1.5'),
  like('double precision', 'double', '0.30000000000000004'),
  { type: 'char(3)', values: quoted('a', '', '日本語'), becomes: inMysql('char(3)', ['a', '', '日本語']) },
  { type: 'char(300)', values: quoted('a', 'é'.repeat(300)) },
  like('varchar(5)', 'varchar(5)', 'a  ', '😀😀😀😀😀'),
  like('varchar(100000)', 'longtext', 'é'.repeat(70_000)),
  asText('varchar', 'no limit'),
  asText('text', ''),
  { type: 'bytea', values: quoted('\\x00ff5c', ''), becomes: inMysql('longblob', ['00FF5C', ''], hex) },
  like('date', 'date', '0001-01-01', '9999-12-31'),
  like('time(3)', 'time(3)', '23:59:59.999', '24:00:00.000'),
  like('timestamp', 'datetime(6)', '2024-03-31 02:30:00.000001'),
  like('timestamp(2)', 'datetime(2)', '1899-12-31 23:59:59.99'),
  {
    type: 'timestamptz',
    values: quoted('2040-06-01 12:00:00.000001+02', '1800-01-01 00:00:00+00', '9999-12-31 23:59:59.999999+00'),
    becomes: inMysql('datetime(6)', ['2040-06-01 10:00:00.000001', '1800-01-01 00:00:00.000000']),
  },
  {
    type: 'interval',
    values: quoted(
      '1 year 2 mons 3 days 04:05:06.5',
      '0',
      '-0.000001 s',
      '-1 mon +1 day -00:00:01.5',
      '36 hours',
      '178000000 years',
      '-2147483648 days',
      '2562047788:00:54.775807',
    ),
    becomes: inMysql(/^varchar/, ['P1Y2M3DT4H5M6.5S']),
  },
  { type: 'interval day to second(2)', values: quoted('3 days 00:00:00.25') },
  asText('json', '{"a": 1,  "a": 2}', '[1.0, 1e30]', 'null'),
  asText('jsonb', '{"n": 123456789012345678901234567890.10}', '"a\\tb\\\\"', 'null', '[]'),
  like('uuid', 'char(36)', '00112233-4455-6677-8899-aabbccddeeff', 'ffffffff-ffff-ffff-ffff-ffffffffffff'),
  { type: 'bit(1)', values: ["B'1'", "B'0'"], becomes: inMysql('bit(1)', ['1', '0'], hex) },
  { type: 'bit(10)', values: ["B'1000000001'", "B'0000000011'"], becomes: inMysql('bit(10)', ['201', '3'], hex) },
  { type: 'bit(64)', values: ["X'FFFFFFFFFFFFFFFE'"], becomes: inMysql('bit(64)', ['FFFFFFFFFFFFFFFE'], hex) },
  { type: 'bit(65)', values: [`B'0${'1'.repeat(64)}'`], becomes: inMysql(/char|text/, [`0${'1'.repeat(64)}`]) },
  { type: 'varbit', values: ["B'0010'", "B''"], becomes: inMysql(/char|text/, ['0010', '']) },
  asText('timetz', '12:00:00.5+05:30', '24:00:00-15:59'),
  asText('inet', '192.0.2.1', '192.0.2.1/24', '2001:db8::1'),
  asText('cidr', '192.0.2.0/24'),
  asText('macaddr', '00:00:5e:00:53:01'),
  asText('xml', '<a b="c">d &amp; é</a>'),
  asText('point', '(0.30000000000000004,-1e+300)'),
  asText('polygon', '((0,0),(1,1),(1,0))'),
  asText('int4range', '[1,10)', 'empty', '(,)'),
  asText('tsrange', '["2024-02-03 04:05:06.000007",infinity)'),
  { type: 'tstzrange', values: quoted('["2024-10-27 00:30:00+00","2024-10-27 01:30:00+00")') },
  asText('tsvector', "'cat':3 'fat':2A"),
  asText('pg_lsn', 'FFFFFFFF/FFFFFFFF'),
  { type: 'oid', values: ['4294967295', '0'] },
  { type: 'name', values: quoted('pg_class') },
  { type: '"char"', values: quoted('r') },
];

const ARRAYS: NativeType[] = [
  asJson(
    'integer[]',
    ['{1,NULL,-3}', '[1,null,-3]'],
    ['{}', '[]'],
    ['{{1,2},{3,4}}', '[[1,2],[3,4]]'],
    ['[0:1]={5,6}', '{"lower":[0],"values":[5,6]}'],
    ['[1:1][-2:-1]={{7,8}}', '{"lower":[1,-2],"values":[[7,8]]}'],
  ),
  asJson('bigint[]', ['{9223372036854775807}', '[9223372036854775807]']),
  asJson('numeric[]', ['{1.10,123456789012345678901234567890}', '[1.10,123456789012345678901234567890]'], ['{NaN}']),
  asJson('float8[]', ['{0.30000000000000004}', '[0.30000000000000004]'], ['{NaN,Infinity,-Infinity,1e300,-0}']),
  asJson('boolean[]', ['{t,f,NULL}', '[true,false,null]']),
  asJson(
    'text[]',
    ['{"NULL",NULL,"","a,b","{}","q\\"\\\\",12}', '["NULL",null,"","a,b","{}","q\\"\\\\","12"]'],
    ['{"line\nbreak\t\u0001"," 😀 "}'],
  ),
  asJson('varchar(3)[]', ['{abc}', '["abc"]']),
  asJson('date[]', ['{2024-02-03}', '["2024-02-03"]'], ['{infinity,"0044-03-15 BC"}']),
  asJson('timestamptz[]', ['{"2024-10-27 00:30:00.000001+00"}']),
  asJson('interval[]', ['{"-1 mon +2 days"}']),
  asJson('bytea[]', ['{"\\\\x00ff"}']),
  asJson('uuid[]', ['{00112233-4455-6677-8899-aabbccddeeff}', '["00112233-4455-6677-8899-aabbccddeeff"]']),
  asJson('jsonb[]', ['{"{\\"a\\": [1]}","null",NULL}']),
  // The one built-in type whose arrays are not delimited by commas.
  asText('box[]', '{(1,1),(0,0);(3,3),(2,2)}'),
];

const ewkb = (column: string) => `ST_AsEWKB(${column}::geometry)`;
const withSrid = (column: string) => `CONCAT(ST_SRID(${column}), ' ', ST_AsText(${column}))`;

export const POSTGRES_TYPES: TypeGroup[] = [
  { title: 'built-in types', types: [...BUILT_IN, ...ARRAYS] },
  {
    title: 'values that only PostgreSQL holds',
    ownEngineOnly: true,
    types: [
      { type: 'numeric', values: ["'NaN'", "'Infinity'", "'-Infinity'", '1e1000', '1e-1000', '1.500'] },
      { type: 'numeric(5,2)', values: ["'NaN'"] },
      { type: 'real', values: quoted('NaN', 'Infinity', '-Infinity', '-0') },
      { type: 'double precision', values: quoted('NaN', 'Infinity', '-Infinity', '-0') },
      { type: 'date', values: quoted('infinity', '-infinity', '4713-01-01 BC', '5874897-12-31') },
      { type: 'timestamp', values: quoted('infinity', '-infinity', '4713-01-01 BC', '294276-12-31 23:59:59.999999') },
      { type: 'timestamptz', values: quoted('infinity', '0001-12-31 23:59:59.5+00 BC', '10000-01-01 00:00:00+00') },
    ],
  },
  {
    title: 'user-defined types',
    setup: `CREATE TYPE mood AS ENUM ('sad', '2', 'so, "so"');
      CREATE TYPE entry AS (label text, feeling mood, n int);
      CREATE DOMAIN price AS numeric(6,2) CHECK (VALUE >= 0);
      CREATE DOMAIN small_price AS price CHECK (VALUE < 10)`,
    types: [
      asText('mood', 'sad', '2', 'so, "so"'),
      asJson('mood[]', ['{sad,2}', '["sad","2"]']),
      asText('entry', '("a b",sad,1)', '(,,)'),
      asJson('entry[]', ['{"(a,sad,1)"}', '["(a,sad,1)"]']),
      like('price', 'decimal(6,2)', '9999.99'),
      like('small_price', 'decimal(6,2)', '0.01'),
      asJson('price[]', ['{1.50}', '[1.50]']),
    ],
  },
  {
    title: 'PostGIS types',
    probe: extension('postgis'),
    setup: 'CREATE EXTENSION postgis',
    types: [
      {
        type: 'geometry',
        values: quoted(
          'SRID=3857;POINT(1 2)',
          'LINESTRING(0 0,0.30000000000000004 1e-300)',
          'POLYGON((0 0,4 0,4 4,0 0),(2 1,3 1,3 2,2 1))',
          'SRID=3857;GEOMETRYCOLLECTION(POINT(1 2),MULTIPOINT(1 1,2 2))',
        ),
        read: ewkb,
        becomes: inMysql('geometry', ['3857 POINT(1 2)'], withSrid),
      },
      { type: 'geometry(Point,4326)', values: quoted('SRID=4326;POINT(151.2 -33.9)'), read: ewkb },
      { type: 'geography', values: quoted('POINT(151.2 -33.9)'), read: ewkb, becomes: inMysql('geometry') },
    ],
  },
  {
    title: 'pgvector types',
    probe: extension('vector'),
    setup: 'CREATE EXTENSION vector',
    types: [asJson('vector(3)', ['[1,-2.5,0.1]', '[1,-2.5,0.1]'], ['[3.4028235e38,1e-38,1.2345678]'])],
  },
];
