"""Writes the files of parquet-pages.test.ts, whose SQL gives the same values. It needs PyArrow."""

from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def column(kind, value):
    return pa.array([None if n % 7 == 0 else value(n // 3 - 20) for n in range(120)], kind)


table = pa.table(
    {
        "id": pa.array(range(120), pa.int32()),
        "flag": column(pa.bool_(), lambda k: k % 5 == 0),
        "small": column(pa.int16(), lambda k: k * 99),
        "price": column(pa.decimal128(9, 2), lambda k: k * Decimal("1234.57")),
        "amount": column(pa.decimal128(24, 4), lambda k: k * Decimal("123456789012345678.9012")),
        "seen": column(pa.timestamp("ms"), lambda k: k * 98_765_432_101),
        "note": column(pa.string(), lambda k: "é😀" * abs(k)),
    }
)
table = table.cast(table.schema.set(0, pa.field("id", pa.int32(), nullable=False)))
# The pages are small, and the dictionary of notes overflows into plain pages.
small = dict(row_group_size=70, write_batch_size=16, data_page_size=100, dictionary_pagesize_limit=300)
for version, compression in (("1", "snappy"), ("2", "gzip")):
    path = Path(__file__).with_name(f"pages-v{version}.parquet")
    options = dict(data_page_version=f"{version}.0", compression=compression, store_schema=False, write_statistics=False)
    pq.write_table(table, path, **options, **small)
