"""dlt as a contender: `dlt_peer.py SOURCE TARGET TABLE append|replace`. Each end is a URL, or a file's path."""

import os
import sys

source, target, table, disposition = sys.argv[1:]

os.environ.update(
    RUNTIME__DLTHUB_TELEMETRY="false",
    DLT_DATA_DIR=os.path.expanduser("~/.dlt"),
    DATA_WRITER__DISABLE_COMPRESSION="true",
    # Several files let the load step use several connections.
    DATA_WRITER__FILE_MAX_ITEMS="250000",
    LOAD__WORKERS=str(os.cpu_count()),
    RESTORE_FROM_DESTINATION="false",
)

import dlt  # noqa: E402


def for_sqlalchemy(url):
    return url.replace("postgres://", "postgresql+psycopg2://").replace("mysql://", "mysql+pymysql://")


if "://" in source:
    from dlt.sources.sql_database import sql_table

    settings = {"conn": source, "return_type": "arrow_stream"}
    rows = sql_table(for_sqlalchemy(source), table, backend="connectorx", backend_kwargs=settings, chunk_size=100_000)
elif source.endswith(".csv"):
    from pyarrow import csv

    rows = iter(csv.open_csv(source, csv.ReadOptions(block_size=16 << 20)))
else:
    from pyarrow import parquet

    rows = parquet.ParquetFile(source).iter_batches(batch_size=100_000)

if target.startswith("postgres://"):
    destination, dataset = dlt.destinations.postgres(target.replace("postgres://", "postgresql://")), "public"
elif target.startswith("mysql://"):
    destination, dataset = dlt.destinations.sqlalchemy(for_sqlalchemy(target)), target.rsplit("/", 1)[1]
else:
    destination, dataset = dlt.destinations.filesystem(target), "bench"

pipeline = dlt.pipeline("bench", destination=destination, dataset_name=dataset)
# Parquet goes into PostgreSQL through ADBC, the fastest way. It fails on the orders and the wide table from PostgreSQL.
# From CSV, it would send the prices as doubles, which a numeric column does not take in binary.
needs_csv = (source.startswith("postgres://") or source.endswith(".csv")) and target.startswith("postgres://") and table != "blobs"
try:
    pipeline.run(rows, table_name=table, write_disposition=disposition, loader_file_format="csv" if needs_csv else "parquet")
except Exception as error:
    # Its message ends in general advice, and the cause comes first.
    sys.exit(" ".join(str(error).split())[:600])
