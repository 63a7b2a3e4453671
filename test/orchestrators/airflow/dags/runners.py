from datetime import timedelta
from typing import Any

from airflow.sdk import DAG

from rowferry_airflow.operators import ExportOperator, QueryOperator, TransferOperator
from rowferry_airflow.runners import Docker, Kubernetes, Process

GIVEN: dict[str, Any] = {}

RUNNER = {
    "process": Process(),
    "docker": Docker(network="host", memory=1 << 30, cpus=1, pull="NEVER"),
    "kubernetes": Kubernetes(kubernetes_conn_id=GIVEN.get("CLUSTER"), memory=1 << 30),
}[GIVEN["RUNNER"]]
CONNECTIONS = {"source_conn_id": GIVEN["SHOP"], "target_conn_id": GIVEN["COPY"]}

with DAG(GIVEN["RUNNER"], default_args={"runner": RUNNER, **CONNECTIONS}):
    TransferOperator.partial(task_id="copy", load_mode="Create", runner=RUNNER, **CONNECTIONS).expand(
        tables=[["items", "absent"]]
    )
    QueryOperator(task_id="script", file_input=GIVEN["SCRIPT"])
    QueryOperator(task_id="stuck", sql="SELECT pg_sleep(600), 'stuck'", execution_timeout=timedelta(seconds=10))
    QueryOperator(task_id="killed", sql="SELECT pg_sleep(600), 'killed'")
    QueryOperator(
        task_id="orphan",
        sql="SELECT pg_sleep({{ 600 if ti.try_number == 1 else 0 }}), 'orphan'",
        retries=1,
        retry_delay=timedelta(0),
    )
    if not isinstance(RUNNER, Process):
        ExportOperator(task_id="lost", source_table="items", file_output="/tmp/items.csv")
