from datetime import timedelta
from typing import Any

from airflow.sdk import DAG

from rowferry_airflow.operators import QueryOperator, TransferOperator

GIVEN: dict[str, Any] = {}

DEFAULTS = {"source_conn_id": GIVEN["COPY"], "target_conn_id": GIVEN["COPY"], "retries": 1, "retry_delay": timedelta(0)}

with DAG("cleared", default_args=DEFAULTS):
    QueryOperator(task_id="delete", sql="DELETE FROM refilled") >> TransferOperator.partial(
        task_id="refill", source_table="origin", target_table="refilled"
    ).expand(where=["id = 1", "id > 1"])

    # Both tries before the clearing fail after the commit.
    def lose_reply(context: Any, result: Any) -> None:
        assert context["ti"].try_number > 2

    TransferOperator(task_id="doubtful", source_table="origin", target_table="once", post_execute=lose_reply)
