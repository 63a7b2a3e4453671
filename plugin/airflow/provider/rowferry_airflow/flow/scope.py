"""What a task's expressions can read.

They are functions of this scope, and not Jinja templates, so no value is rendered twice, and no secret is stored among
a task's rendered fields.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context

from rowferry_airflow.flow.records import UNMAPPED, Record, Records, is_mapped
from rowferry_airflow.flow.secrets import Secrets
from rowferry_airflow.flow.values import at, text

if TYPE_CHECKING:
    from rowferry_airflow.flow.step import Step


@dataclass(frozen=True)
class Secret:
    """A template that is one secret. Unlike other expressions it has a name, which assets can use."""

    name: str

    def __call__(self, scope: Scope) -> str:
        return scope.secret(self.name)


class Scope:
    def __init__(self, step: Step, context: Context) -> None:
        self.step = step
        self.context = context
        self.secrets = Secrets()
        self.records = Records(context, self.secrets)
        index = context["ti"].map_index
        self.index = UNMAPPED if index is None else index

    def render(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.render(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.render(item) for item in value]
        return value(self) if callable(value) else value

    def opening(self, gate: Step) -> Any:
        """What a gate of this task has told those behind it. It is None if the gate has stayed shut."""
        record = self.records.get(gate, self.index if is_mapped(gate) else UNMAPPED)
        return record and record.opens

    @cached_property
    def values(self) -> list[str]:
        """The values of the loops around the task. That of a loop which is mapped is known only now."""
        listed = (self.opening(gate)[self.index] for gate in self.step.gates if gate.lists_values)
        return [next(listed) if value is None else value for value in self.step.values]

    def secret(self, name: str) -> str:
        return self.secrets.get(name)

    def get(self, root: str, *keys: Any) -> Any:
        if root == "outputs":
            return at(self._outputs([text(key) for key in keys]), root, *keys)
        if root == "errorLogs":
            return at(self._error_logs(), root, *keys)
        if root == "taskrun":
            return at({"value": self.values[-1]} if self.values else {}, root, *keys)
        return at(self.opening(self.step.execution)[root], root, *keys)

    def instances_behind(self, gate: Step) -> Iterator[tuple[Step, int]]:
        for step in gate.steps_behind():
            for index in [self.index] if is_mapped(gate) else self.records.indexes(step):
                yield step, index

    def _outputs(self, keys: list[str]) -> dict[str, Any]:
        """Reads only the records that the keys can lead to. In loops, outputs are nested under each loop's value."""
        start = self.step.execution
        found: list[tuple[list[str], Record]] = []
        for step, index in self.instances_behind(start):
            path = [step.flow_task, *step.values]
            wanted = all(own in (key, None) for own, key in zip(path, keys, strict=False))
            if wanted and step.execution is start and (record := self.records.get(step, index)):
                found.append(([step.flow_task, *record.values], record))
        tree: dict[str, Any] = {}
        # Of a sharded task's steps, the first that fails gives the outputs.
        for (*above, last), record in sorted(found, key=lambda item: item[1].ended):
            if record.outputs is not None:
                level = tree
                for key in above:
                    level = level.setdefault(key, {})
                level.setdefault(last, record.outputs)
        return tree

    def failures_behind(self, gate: Step) -> Iterator[tuple[Step, int]]:
        """The failed tasks that count here. A failure that a group allows counts only inside that group."""
        around = {gate.task_id, *(own.task_id for own in self.step.gates)}
        for step, index in self.instances_behind(gate):
            excusing = [outer for outer in step.gates if outer.excuses]
            shared = all(one.task_id in around and (index == self.index or not is_mapped(one)) for one in excusing)
            if shared and self.records.state(step, index) == "failed":
                yield step, index

    def _error_logs(self) -> list[dict[str, str]]:
        lost = Record([], error="It ended without giving a cause. See its log.")
        failures = self.failures_behind(self.step.execution)
        records = [(step.flow_task, self.records.get(step, index) or lost) for step, index in failures]
        in_order = sorted(records, key=lambda item: item[1].ended)
        return [{"taskId": task, "message": record.error} for task, record in in_order if record.error]
