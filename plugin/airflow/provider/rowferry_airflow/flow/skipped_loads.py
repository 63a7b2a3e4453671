"""An Append with a retry has one idempotency key for its DAG run, so it is skipped if it is cleared after its commit.

That is right only while its rows are still there. An earlier task that was cleared with it may have deleted them.
"""

from collections.abc import Sequence

from airflow.sdk import BaseOperator
from airflow.sdk.execution_time.context import NEVER_EXPIRE

from rowferry_airflow.flow.scope import Scope

NAME = "rowferry_earlier_tasks"
ADVICE = (
    "An earlier try appended these rows, and a task before it has run again since, which may have deleted them. "
    "If they are still there, mark this task as a success, and otherwise start a new run. "
    'To append again whenever a whole run is cleared, give the task idempotencyKey: "{{ execution.id }}".'
)


class EarlierTasks:
    """Tells whether some of `tasks` have run since the task's last try."""

    def __init__(self, scope: Scope, tasks: Sequence[BaseOperator]) -> None:
        loop, records = scope.step.get_closest_mapped_task_group(), scope.records
        found = (
            records.get(task, index)
            for task in tasks
            for index in records.indexes(task)
            if not loop or task.get_closest_mapped_task_group() is not loop or index == scope.index
        )
        self._latest = str(max((record.ended for record in found if record), default=0))
        self._store = scope.context["task_state_store"]
        known = self._store.get(NAME)
        self.have_run_again = known not in (None, self._latest)
        if known is None:
            self.note()

    def note(self) -> None:
        self._store.set(NAME, self._latest, retention=NEVER_EXPIRE)
