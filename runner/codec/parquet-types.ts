/** The ways in which Parquet stores a value, numbered as in parquet.thrift. */
export const enum Physical {
  Boolean = 0,
  Int32 = 1,
  Int64 = 2,
  Float = 4,
  Double = 5,
  Bytes = 6,
  Fixed = 7,
}
