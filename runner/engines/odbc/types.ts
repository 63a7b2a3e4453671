import type { Field } from '../generic-sql/driver.js';
import type { Described } from './messages.js';

/** The odbc package converts decimals to doubles, which is exact up to this many digits. */
const DIGITS_IN_A_DOUBLE = 15;
/**
 * Drivers give a binary float's size in digits or in bits. Oracle's driver gives 38 for a FLOAT, which is a decimal.
 */
const isFloatSize = (size: number): boolean => size <= 24 || size === 53;

/** Returns the standard SQL name for an ODBC type code. */
function nativeOf({ dataType, columnSize: size, decimalDigits: digits }: Described): string {
  const sized = (name: string, unbounded: string): string => (size > 0 ? `${name}(${size})` : unbounded);
  const names: Record<number, string> = {
    1: sized('CHAR', 'CLOB'),
    2: `DECIMAL(${size},${digits})`,
    3: `DECIMAL(${size},${digits})`,
    4: 'INTEGER',
    5: 'SMALLINT',
    6: !isFloatSize(size) ? 'DECIMAL' : size === 24 ? 'REAL' : 'DOUBLE PRECISION',
    7: 'REAL',
    8: isFloatSize(size) ? 'DOUBLE PRECISION' : 'DECIMAL',
    12: sized('VARCHAR', 'CLOB'),
    16: 'BOOLEAN',
    91: 'DATE',
    92: `TIME(${digits})`,
    93: `TIMESTAMP(${digits})`,
    [-1]: 'CLOB',
    [-2]: sized('BINARY', 'BLOB'),
    [-3]: sized('VARBINARY', 'BLOB'),
    [-4]: 'BLOB',
    [-5]: 'BIGINT',
    [-6]: 'SMALLINT',
    [-7]: 'BOOLEAN',
    [-8]: sized('NCHAR', 'NCLOB'),
    [-9]: sized('NVARCHAR', 'NCLOB'),
    [-10]: 'NCLOB',
    [-11]: 'UUID',
    // This code is specific to Db2.
    [-360]: `DECFLOAT(${size})`,
  };
  return names[dataType] ?? `ODBC type ${dataType}`;
}

export function fieldOf(described: Described): Field {
  const native = nativeOf(described);
  const inexact = native === 'REAL' || (native.startsWith('DECIMAL') && described.columnSize > DIGITS_IN_A_DOUBLE);
  return { name: described.name, native, inexact };
}
