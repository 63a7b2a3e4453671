"""The idempotency key of an Append. A task keeps it until it succeeds, through its retries and when it is cleared.

A task that is cleared after a success gets a new key. Its rows may have been deleted meanwhile, as by an earlier task
that is cleared with it, and with the old key it would succeed without loading them.
"""

from uuid import uuid4

from airflow.sdk import BaseOperator, Context
from airflow.sdk.execution_time.context import NEVER_EXPIRE

from rowferry_airflow.relay import log

NAME = "rowferry_idempotency_key"


def load_key(context: Context) -> str:
    store = context["task_state_store"]
    if key := store.get(NAME):
        log.warning("An earlier try did not succeed. A table that it has committed is not appended to again.")
    else:
        store.set(NAME, key := str(uuid4()), retention=NEVER_EXPIRE)
    return str(key)


def retire_key_on_success(task: BaseOperator) -> None:
    """Until Airflow has recorded the success, the task can still fail and be tried again."""
    task.on_success_callback = [lambda context: context["task_state_store"].delete(NAME), *task.on_success_callback]
