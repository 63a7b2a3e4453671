from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, task

from rowferry_airflow.assets import table_asset
from rowferry_airflow.operators import DiffOperator, ExportOperator, MigrateOperator, QueryOperator, TransferOperator

GIVEN: dict[str, Any] = {}

CONNECTIONS = {"source_conn_id": GIVEN["SHOP"], "target_conn_id": GIVEN["COPY"]}

with DAG("operators", default_args=CONNECTIONS, params={"text": "", "odd": ""}, render_template_as_native_obj=True):

    @task
    def tables(params: Any = None) -> list[str]:
        return ["items", params["odd"]]

    each = TransferOperator.partial(task_id="each", load_mode="Create", **CONNECTIONS).expand(source_table=tables())
    each >> DiffOperator(task_id="check", source_table="items")

    # The first try commits and then fails, as if the reply to its commit had been lost.
    def lose_reply(context: Any, result: Any) -> None:
        assert context["ti"].try_number > 1

    TransferOperator(
        task_id="append",
        source_table="items",
        target_table="appended",
        where="id <= {{ 5 + 5 }}",
        retries=1,
        retry_delay=timedelta(0),
        post_execute=lose_reply,
    )
    TransferOperator(
        task_id="partly",
        tables=[{"name": "items", "target_table": "some", "where": "id < 4"}, "absent"],
        load_mode="Create",
    )
    MigrateOperator(task_id="migrate", tables=["items"], target_schema="moved")
    ExportOperator(
        task_id="export", source_table="items", columns=["id"], file_output=GIVEN["FILE"], run_id="{{ '1e3' }}"
    )
    ExportOperator(task_id="lost", source_table="items", file_output="relative.csv")
    QueryOperator(task_id="said", sql="SELECT $said${{ params.text }}$said$ AS text")

    QueryOperator(task_id="shown", target_conn_id=None, target="{{ var.value.WHOLE_URL }}", sql="SELECT 1")

    @task
    def no_filter() -> None:
        return None

    nothing = no_filter()
    TransferOperator(task_id="unfiltered", source_table="items", target_table="appended", where=nothing)
    TransferOperator(task_id="unlimited", tables=[{"name": "items", "target_table": "appended", "where": nothing}])
    QueryOperator(task_id="nul", target_conn_id=None, target="duckdb::memory:", sql="SELECT 'a' || chr(0) AS text")

with DAG("consumer", schedule=[table_asset(GIVEN["COPY"], "items") & table_asset(GIVEN["COPY"], "appended")]):
    QueryOperator(task_id="count", target_conn_id=GIVEN["COPY"], sql="SELECT count(*) AS n FROM appended")
