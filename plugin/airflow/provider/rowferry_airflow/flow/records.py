"""What the tasks of a compiled DAG know of each other: Airflow's states, and a record that each leaves in XCom."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from airflow.sdk import BaseOperator, Context

from rowferry_airflow.flow.secrets import Secrets
from rowferry_airflow.xcom import RECORD_KEY

UNMAPPED = -1


@dataclass(frozen=True)
class Record:
    # The values of the loops around the task.
    values: list[str]
    # What `outputs.ID` gives.
    outputs: dict[str, Any] | None = None
    error: str | None = None
    # What a gate tells the tasks behind it.
    opens: Any = None
    ended: float = float("inf")


def is_mapped(task: BaseOperator) -> bool:
    return task.get_closest_mapped_task_group() is not None


class Records:
    def __init__(self, context: Context, secrets: Secrets) -> None:
        self._ti = context["ti"]
        self._secrets = secrets
        self._known: dict[tuple[str, int], Record | None] = {}

    def fresh_states(self) -> dict[str, str]:
        """Airflow names a mapped task's instances `ID_INDEX` here."""
        found = self._ti.get_task_states(dag_id=self._ti.dag_id, run_ids=[self._ti.run_id])
        return dict(found.get(self._ti.run_id, {}))

    @cached_property
    def _states(self) -> dict[str, str]:
        return self.fresh_states()

    def state(self, task: BaseOperator, index: int) -> str | None:
        return self._states.get(task.task_id if index == UNMAPPED else f"{task.task_id}_{index}")

    def indexes(self, task: BaseOperator) -> list[int]:
        if not is_mapped(task):
            return [UNMAPPED]
        parts = (name.rpartition("_") for name in self._states)
        return sorted(int(index) for task_id, _, index in parts if task_id == task.task_id and index.isdigit())

    def get(self, task: BaseOperator, index: int) -> Record | None:
        """A task that was cleared and then did not run still has its old XCom, so its state has to agree."""
        if (key := (task.task_id, index)) not in self._known:
            has_run = self.state(task, index) in ("success", "failed")
            stored = self._ti.xcom_pull(task_ids=task.task_id, key=RECORD_KEY, map_indexes=index) if has_run else None
            fields = json.loads(stored) if stored else {}
            self._known[key] = Record(**{n: self._secrets.unseal(v) for n, v in fields.items()}) if fields else None
        return self._known[key]

    def put(self, record: Record) -> None:
        fields = {**vars(record), "ended": time.time()}
        self._ti.xcom_push(RECORD_KEY, json.dumps({name: self._secrets.seal(value) for name, value in fields.items()}))
