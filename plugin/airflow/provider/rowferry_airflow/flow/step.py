from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowRescheduleException, AirflowSkipException, AirflowTaskTimeout

from rowferry_airflow.errors import RowferryError
from rowferry_airflow.flow.records import Record
from rowferry_airflow.flow.scope import Scope
from rowferry_airflow.flow.values import is_true
from rowferry_airflow.relay import Relay
from rowferry_airflow.supervisor import Supervisor
from rowferry_airflow.xcom import push_outputs


@dataclass
class Outcome:
    # What `outputs.ID` gives.
    outputs: dict[str, Any] | None = None
    error: str | None = None
    # Whether the error is only that of an inner task, passed on.
    is_passed_on: bool = False
    opens: Any = None
    # What Airflow's own tasks and pages get: each under its own key in XCom, and all as the return value.
    published: dict[str, Any] = field(default_factory=dict)


class Step(Supervisor):
    """One of Airflow's tasks in a compiled DAG.

    Airflow's dependencies give the order, and pass failures on. Conditions are gates: a task is skipped unless its gate
    has opened, which that gate did only if its own had.

    :param flow_task: The id of the task in the flow, if that is not `task_id`.
    :param values: The values of the loops around it. None stands for that of a mapped loop.
    :param branch: What the gate has to have said, if the gate is an If.
    :param timeout: `execution_timeout` as the flow spells it.
    """

    is_leaf = True
    # Whether this gate starts a flow, lists a mapped loop's values, or allows the failures behind it.
    starts_execution = False
    lists_values = False
    excuses = False

    def __init__(
        self,
        *,
        after: Sequence[str] = (),
        gate: str | None = None,
        branch: str | None = None,
        flow_task: str | None = None,
        values: Sequence[str | None] = (),
        run_if: Any = True,
        allow_failure: bool = False,
        timeout: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.gate, self.branch, self.flow_task, self.values = gate, branch, flow_task or self.task_id, values
        self.run_if, self.allow_failure, self.timeout = run_if, allow_failure, timeout
        self.set_upstream([self.dag.get_task(task_id) for task_id in after])

    @property
    def gates(self) -> list[Step]:
        """The gates that it is behind, the nearest first."""
        nearest = cast(Step, self.dag.get_task(self.gate)) if self.gate else None
        return [nearest, *nearest.gates] if nearest else []

    @property
    def execution(self) -> Step:
        """The gate that starts its flow."""
        return next(gate for gate in self.gates if gate.starts_execution)

    def steps_behind(self) -> Iterator[Step]:
        steps = (task for task in self.dag.tasks if isinstance(task, Step))
        return (step for step in steps if any(gate.task_id == self.task_id for gate in step.gates))

    def work(self, scope: Scope) -> Outcome:
        raise NotImplementedError

    def is_reached(self, scope: Scope) -> bool:
        said = scope.opening(self.gates[0]) if self.gate else True
        return said is not None and self.branch in (None, said)

    def _attempt(self, scope: Scope) -> Outcome:
        is_due = False
        try:
            if not (is_due := is_true(scope.render(self.run_if))):
                raise AirflowSkipException("Its condition is false.")
            return self.work(scope)
        except (AirflowSkipException, AirflowRescheduleException):
            raise
        except (Exception, AirflowTaskTimeout) as error:
            self.timed_out |= isinstance(error, AirflowTaskTimeout)
            cause = scope.secrets.masker.mask(self.cause(str(error) or type(error).__name__))
            outputs = {"vars": {"error": cause}, "exitCode": None} if is_due and self.is_leaf else None
            return Outcome(outputs, cause, published={"error": cause})

    def cause(self, error: str) -> str:
        return f"It timed out after {self.timeout}." if self.timed_out else error

    def execute(self, context: Context) -> Any:
        scope, ti = Scope(self, context), context["ti"]
        if not self.is_reached(scope):
            raise AirflowSkipException("The flow did not come this way.")
        outcome, masker = self._attempt(scope), scope.secrets.masker
        error = outcome.error and masker.mask(outcome.error)
        scope.records.put(Record(scope.values, outcome.outputs, None if outcome.is_passed_on else error, outcome.opens))
        published = push_outputs(context, masker.mask_deep(outcome.published))
        if not error:
            return self.returned(outcome, published)
        if not self.allow_failure or self.killed or ti.try_number <= (ti.max_tries or 0):
            raise RowferryError(error)
        # Airflow takes the task for a success, but it has updated no asset.
        self.outlets = []
        Relay(masker).say(logging.WARNING, f"The task failed, which the flow allows: {error}")
        return self.returned(outcome, published)

    def returned(self, outcome: Outcome, published: dict[str, Any]) -> Any:
        return published or None
