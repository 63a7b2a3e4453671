from typing import Any

from airflow.sdk import DAG

from rowferry_airflow.operators import ExportOperator, QueryOperator

GIVEN: dict[str, Any] = {}

with DAG(GIVEN["DAG"]):
    for name, conn_id in GIVEN.get("QUERIES", {}).items():
        sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        QueryOperator(task_id=name, target_conn_id=conn_id, sql=sql)
    for name, conn_id in GIVEN.get("EXPORTS", {}).items():
        file = f"{GIVEN['BUCKET']}/{name}.csv"
        ExportOperator(
            task_id=name, source="duckdb::memory:", query="SELECT 1 AS n", file_output=file, aws_conn_id=conn_id
        )
