import * as clickhouseDesign from '../../runner/engines/clickhouse/design.js';
import { clickhouseColumn, type Limits, years } from '../../runner/engines/clickhouse/types.js';
import type { Shape } from '../../runner/engines/duckdb/shape.js';
import { CLOCKS } from '../../runner/engines/duckdb/times.js';
import * as duckdb from '../../runner/engines/duckdb/types.js';
import { nameOfType, sizesOf } from '../../runner/engines/generic-sql/types.js';
import type { Typing } from '../../runner/engines/generic-sql/typing.js';
import { typing as hana } from '../../runner/engines/hana/types.js';
import { designTypes } from '../../runner/engines/mssql/design.js';
import { mssqlColumn } from '../../runner/engines/mssql/types.js';
import * as mysqlDesign from '../../runner/engines/mysql/design.js';
import { mysqlColumn } from '../../runner/engines/mysql/types.js';
import { db2 } from '../../runner/engines/odbc/profiles/db2.js';
import { netezza } from '../../runner/engines/odbc/profiles/netezza.js';
import { standard } from '../../runner/engines/odbc/profiles/standard.js';
import { teradata } from '../../runner/engines/odbc/profiles/teradata.js';
import * as oracleDesign from '../../runner/engines/oracle/design.js';
import { oracleColumn, type Server } from '../../runner/engines/oracle/types.js';
import * as postgres from '../../runner/engines/postgres/types.js';
import type { Column, ColumnType } from '../../runner/types/column.js';

/*
 * Only the names of types are listed here, and the kinds of server. What each type becomes is asked of the engine's
 * own code.
 */

/** One kind of server. */
export interface Mapping {
  /** Returns undefined for a type that this kind of server lacks. */
  read(native: string): ColumnType | undefined;
  create(type: ColumnType): string;
}

export interface EngineTypes {
  natives: string[];
  servers: Record<string, Mapping>;
}

/** A comma inside parentheses separates nothing. */
const listed = (natives: string): string[] => natives.split(/,\s+(?![^(]*\))/);

const foreign = (type: ColumnType): Column[] => [
  { name: 'c', type, nullable: false, engine: '', native: '', codec: '' },
];

const CATALOG_NAMES: Record<string, string> = {
  boolean: 'bool',
  smallint: 'int2',
  integer: 'int4',
  bigint: 'int8',
  real: 'float4',
  'double precision': 'float8',
  char: 'bpchar',
};

function postgresFacts(native: string): postgres.TypeFacts {
  const spelled = nameOfType(native.replace('[]', '')).toLowerCase();
  const name = CATALOG_NAMES[spelled] ?? spelled;
  const [size, scale] = sizesOf(native) as (number | undefined)[];
  // The modifier of a number or of text counts a header of four bytes.
  const header = /numeric|char/.test(name) ? 4 : 0;
  return {
    name,
    builtIn: true,
    typmod: size === undefined ? -1 : (scale === undefined ? size : (size << 16) + scale) + header,
    element: native.endsWith('[]') ? name : undefined,
    labels: name === 'enum' ? [] : undefined,
    isLargeObject: name === 'lo',
    moneyScale: 2,
  };
}

function mysql(isMariaDb: boolean): Mapping {
  const server = { isMariaDb, collations: new Set<string>(), hasUuid: isMariaDb };
  return {
    read(native) {
      if (!isMariaDb && /^(uuid|inet)/.test(native)) return undefined;
      const [type, comment] = native.split(/ COMMENT '|'$/);
      const charset = /char|text|enum|set/.test(type) ? 'utf8mb4' : undefined;
      return mysqlColumn('c', { type, charset, comment, isMariaDb }).type;
    },
    create: (type) =>
      mysqlDesign.designColumns(foreign(type), [], server)[0].native.replace(/ CHARACTER SET \w+ COLLATE \w+/, ''),
  };
}

function oracle(major: number, charset: string): Mapping {
  const server: Server = { major, charset, longestString: 4000, isTarget: false };
  return {
    read: (native) => oracleColumn('c', native, { ...server, charset: 'AL32UTF8' }).type,
    create: (type) => oracleDesign.designColumns(foreign(type), [], server)[0].native,
  };
}

function clickhouse(families: string[]): Mapping {
  // These limits bound the values of a new column, and do not affect its type.
  const limits: Limits = {
    timeZone: 'UTC',
    date: years(1970, 2105),
    date32: years(1970, 2105),
    dateTime64: years(1970, 2105),
    lastDateTime: 0,
  };
  return {
    read: (native) => clickhouseColumn('c', native).type,
    create: (type) => clickhouseDesign.designColumns(foreign(type), new Set(families), limits)[0].native,
  };
}

const ids = (names: string): Shape[] => listed(names).map((id) => ({ id }));

const DUCKDB_SHAPES = new Map(
  [
    ...ids('BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, UTINYINT, USMALLINT, UINTEGER, UBIGINT, HUGEINT, UHUGEINT'),
    { id: 'DECIMAL', precision: 12, scale: 2 },
    ...ids('BIGNUM, FLOAT, DOUBLE, VARCHAR, TIME_TZ'),
    { id: 'ENUM', labels: ['new', 'paid'] },
    ...ids(`BLOB, GEOMETRY, BIT, DATE, ${Object.keys(CLOCKS).join(', ')}, TIME, TIME_NS, INTERVAL, UUID, JSON`),
    { id: 'STRUCT' },
    { id: 'UNION' },
    { id: 'MAP', children: ids('VARCHAR, INTEGER') },
    { id: 'LIST', children: ids('INTEGER') },
    { id: 'ARRAY', size: 3, children: ids('INTEGER') },
    { id: 'LIST', children: ids('FLOAT') },
  ].map((shape: Shape): [string, Shape] => [duckdb.declaration(shape), shape]),
);

/** These engines keep their types in a table, which supplies the names. */
function plain(typings: Record<string, Typing>): EngineTypes {
  const sizedName = (name: string): string => {
    if (/^(DECIMAL|NUMERIC|NUMBER)$/.test(name)) return `${name}(12,2)`;
    return /(CHAR|BINARY|BYTE|SHORTTEXT)$/.test(name) ? `${name}(20)` : name;
  };
  const mappingOf = (typing: Typing): Mapping => ({
    read: (native) => typing.types[nameOfType(native)]?.(...sizesOf(native)),
    create: (type) => typing.design(type, false),
  });
  return {
    natives: [...new Set(Object.values(typings).flatMap(({ types }) => Object.keys(types)))].map(sizedName),
    servers: Object.fromEntries(Object.entries(typings).map(([title, typing]) => [title, mappingOf(typing)])),
  };
}

/** The types of each engine, by the name of its page. */
export const ENGINE_TYPES: Record<string, EngineTypes> = {
  postgres: {
    natives: listed(`boolean, smallint, integer, bigint, oid, numeric(12,2), numeric, money, real, double precision,
      char(20), varchar(20), text, citext, inet, timetz, xml, int4range, name, enum, bytea, lo, bit(20), varbit, date,
      timestamp(3), timestamptz(3), time(3), interval, uuid, json, jsonb, integer[], text[], real[], vector, halfvec,
      geometry, geography`),
    servers: {
      PostgreSQL: {
        read: (native) => postgres.neutralType(postgresFacts(native)).type,
        create: (type) => postgres.nativeTypes(type)[0],
      },
    },
  },
  mysql: {
    natives: listed(`bit(1), tinyint, tinyint(1), smallint, smallint unsigned, mediumint, int, int unsigned, bigint,
      bigint unsigned, year, decimal(12,2), float, double, char(20), varchar(20), text, longtext, inet4, inet6, enum,
      set, binary(20), varbinary(20), blob, longblob, bit(20), date, datetime(3), datetime(3) COMMENT 'UTC',
      timestamp(3), time(3), uuid, json, vector, geometry, point, polygon`),
    servers: { MariaDB: mysql(true), MySQL: mysql(false) },
  },
  sqlserver: {
    natives: listed(`bit, tinyint, smallint, int, bigint, decimal(12,2), money, smallmoney, real, float, char(20),
      nchar(20), varchar(20), nvarchar(20), varchar(max), nvarchar(max), text, ntext, xml, hierarchyid, binary(20),
      varbinary(20), varbinary(max), image, rowversion, date, datetime2(7), datetime, smalldatetime, datetimeoffset(7),
      time(7), uniqueidentifier, sql_variant, geometry, geography`),
    servers: {
      'SQL Server': {
        read: (type) => mssqlColumn('c', { type }).type,
        create: (type) => designTypes(foreign(type), [], '')[0].type,
      },
    },
  },
  oracle: {
    natives: listed(`BOOLEAN, NUMBER(4), NUMBER(9), NUMBER(18), NUMBER(19), NUMBER(12,2), NUMBER, FLOAT, BINARY_FLOAT,
      BINARY_DOUBLE, CHAR(20), NCHAR(20), VARCHAR2(20), NVARCHAR2(20), ROWID, UROWID, CLOB, NCLOB, LONG, XMLTYPE,
      RAW(20), LONG RAW, BLOB, DATE, TIMESTAMP(9), TIMESTAMP(9) WITH LOCAL TIME ZONE, TIMESTAMP(9) WITH TIME ZONE,
      INTERVAL YEAR TO MONTH, INTERVAL DAY TO SECOND, JSON`),
    servers: { 'Release 23, in Unicode': oracle(23, 'AL32UTF8'), 'Release 19, not in Unicode': oracle(19, 'US7ASCII') },
  },
  duckdb: {
    natives: [...DUCKDB_SHAPES.keys()],
    servers: {
      DuckDB: {
        read(native) {
          const shape = DUCKDB_SHAPES.get(native);
          return shape && duckdb.neutralType(shape);
        },
        create: (type) => duckdb.declaration(duckdb.shapeFor(type)),
      },
    },
  },
  clickhouse: {
    natives: listed(`Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Int128, UInt256, Decimal(12, 2),
      Float32, Float64, String, IPv4, IPv6, FixedString(20), Enum8, Enum16, Date, Date32, DateTime, DateTime64(3), UUID,
      Array(Int32), Map(String, Int32), Tuple(Int32, String), Point, Polygon`),
    servers: {
      'Current versions': clickhouse(['Bool', 'Decimal256', 'Date32', 'DateTime64']),
      '18.16': clickhouse([]),
    },
  },
  hana: plain({ HANA: hana }),
  odbc: plain({ Netezza: netezza, Teradata: teradata, Db2: db2, Standard: standard }),
};
