"""The tasks that stand for a flow's groups."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, TaskGroup, XComArg, task_group
from airflow.sdk.exceptions import AirflowRescheduleException, AirflowSkipException

from rowferry_airflow.errors import RowferryError
from rowferry_airflow.flow.dates import iso
from rowferry_airflow.flow.inputs import read_input
from rowferry_airflow.flow.scope import Scope
from rowferry_airflow.flow.step import Outcome, Step
from rowferry_airflow.flow.values import is_true, text
from rowferry_airflow.json_text import read_json, to_json

# A scheduled run that starts later than this was missed. A run starts before its tasks wait for a pool or a worker.
MISSED_AFTER = timedelta(minutes=15)
ENDED = ("success", "skipped", "failed", "upstream_failed", "removed")


def Join(*, after: Sequence[str], **kwargs: Any) -> None:
    """The scheduler settles this task by itself, without a worker."""
    join = EmptyOperator(**kwargs)
    join.set_upstream([join.dag.get_task(task_id) for task_id in after])


def group_arguments(name: str, parent: TaskGroup | None) -> dict[str, Any]:
    # A group's id may hold no dot, and may not be a task's. Airflow adds a number to one that is taken.
    arguments = {"group_id": f"_{name}".replace(".", "_")[:180], "group_display_name": name, "prefix_group_id": False}
    return {**arguments, "parent_group": parent} if parent else arguments


def group(name: str, parent: TaskGroup | None = None) -> TaskGroup:
    """It only folds its tasks together in Airflow's pages, and changes neither their ids nor their order."""
    return TaskGroup(add_suffix_on_collision=True, **group_arguments(name, parent))


def mapped(
    dag: DAG, name: str, over: str | int, parent: TaskGroup | None = None
) -> Callable[[Callable[[], None]], None]:
    """Repeats the tasks that the decorated function makes, once for each item that the task `over` returns.

    A number says how often.
    """

    def decorate(make_tasks: Callable[[], None]) -> None:
        def each(index: int) -> None:
            make_tasks()

        indexes = list(range(over)) if isinstance(over, int) else XComArg(dag.get_task(over))
        task_group(**group_arguments(name, parent))(each).expand(index=indexes)

    return decorate


class Gate(Step):
    """Opens if it is reached and its condition is true."""

    is_leaf = False

    def __init__(self, *, excuses: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.excuses = excuses

    def work(self, scope: Scope) -> Outcome:
        return Outcome(opens=True)


class If(Gate):
    def __init__(self, *, condition: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.condition = condition

    def work(self, scope: Scope) -> Outcome:
        result = is_true(scope.render(self.condition))
        return Outcome({"evaluationResult": result}, opens="then" if result else "else")


class Values(Gate):
    """Lists the values of a loop, or with `count` the shards of a task, for the tasks that are mapped over them."""

    def __init__(self, *, items: Any = None, count: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.items, self.count, self.lists_values = items, count, count is None

    def work(self, scope: Scope) -> Outcome:
        if self.count is not None:
            return Outcome(opens=list(range(int(scope.render(self.count)))))
        items = scope.render(self.items)
        try:
            items = items if isinstance(items, list) else read_json(text(items))
        except ValueError:
            items = None
        if not isinstance(items, list):
            raise RowferryError(f'The "values" of {self.flow_task} must be a list, or the JSON of one.')
        return Outcome(opens=list(dict.fromkeys(item if isinstance(item, str) else to_json(item) for item in items)))

    def returned(self, outcome: Outcome, published: dict[str, Any]) -> list[int]:
        return list(range(len(outcome.opens)))

    def execute(self, context: Any) -> Any:
        # Airflow fails a task that maps over a skipped one.
        return super().execute(context) if self.is_reached(Scope(self, context)) else []


class Turn(Gate):
    """Holds a branch of a group back until fewer than `limit` earlier ones are running. Airflow limits only tasks.

    Branch N has the tasks `GROUP.-turn_N`, `GROUP.-over_N` and `GROUP.-outcome_N`. If they are mapped, N is the index.
    """

    POLLS = 10

    def __init__(self, *, group: str, limit: int, number: int | None = None, is_loop: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.group, self.limit, self.number, self.is_loop = group, limit, number, is_loop

    def work(self, scope: Scope) -> Outcome:
        number = scope.index if self.number is None else self.number
        suffix = "" if self.number is None or scope.index < 0 else f"_{scope.index}"
        for _ in range(self.POLLS):
            states = scope.records.fresh_states()
            turns, overs, outcomes = (
                [states.get(f"{self.group}.-{role}_{earlier}{suffix}") for earlier in range(number)]
                for role in ("turn", "over", "outcome")
            )
            ended = [outcome for over, outcome in zip(overs, outcomes, strict=True) if {over, outcome} <= {*ENDED}]
            if self.is_loop and number >= self.limit and {"failed", "upstream_failed"} & {*ended}:
                raise AirflowSkipException("An earlier iteration has failed.")
            ahead = sum(state not in ENDED for state in turns[self.limit :])
            if ahead == 0 and number - len(ended) < self.limit:
                return Outcome(opens=True)
            if ahead > 0:
                break
            time.sleep(1)
        # The task gives up its worker meanwhile, which the branches that it waits for may need.
        later = datetime.now(UTC) + timedelta(seconds=min(5 + 2 * ahead, 300))
        raise AirflowRescheduleException(later)  # type: ignore[no-untyped-call]


class Start(Gate):
    """Starts a flow, unless a secret is missing. What it tells its tasks is the values that their expressions read.

    :param given: The inputs of a subflow. Those of the DAG's own flow are the run's params.
    """

    starts_execution = True

    def __init__(
        self,
        *,
        flow: Mapping[str, Any],
        given: dict[str, Any] | None = None,
        secrets: Sequence[str] = (),
        skips_missed: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.flow, self.given, self.secret_names, self.skips_missed = flow, given, secrets, skips_missed

    def work(self, scope: Scope) -> Outcome:
        run, specs = scope.context["dag_run"], self.flow["inputs"]
        started = datetime.now(UTC)
        is_late = run.run_type == "scheduled" and (run.start_date or started) - run.run_after > MISSED_AFTER
        if self.skips_missed and is_late and not run.clear_number:
            # Airflow would show a run of skipped tasks as a success.
            raise RowferryError(
                f"The run for {iso(run.run_after, 'seconds')} was missed, so none of its tasks has run. Clear the run "
                "to make up for it. To have that done by itself, give the trigger recoverMissedSchedules: LAST."
            )
        for name in self.secret_names:
            scope.secret(name)
        if self.given is None:
            # TriggerDagRunOperator adds that key to the conf if OpenLineage is on.
            if unknown := sorted({*(run.conf or {})} - {"openlineage", *(spec["id"] for spec in specs)}):
                raise RowferryError(f'The flow has no input "{unknown[0]}". Correct the conf of the run.')
            params = scope.context["params"]
            given = {spec["id"]: params.get(spec["id"]) for spec in specs}
            given.update({spec["id"]: to_json(given[spec["id"]]) for spec in specs if spec["type"] == "JSON"})
        else:
            own = {name: value for name, value in scope.render(self.given).items() if value is not None}
            given = {spec["id"]: own.get(spec["id"], spec.get("defaults")) for spec in specs}
        is_triggered = self.given is None and run.run_type in ("scheduled", "backfill")
        values = {
            "inputs": {spec["id"]: read_input(spec, given[spec["id"]]) for spec in specs},
            "vars": self.flow["variables"],
            "flow": {"id": self.flow["id"], "namespace": self.flow["namespace"]},
            # Airflow's own run id is the same for all DAGs that are scheduled at one time.
            "execution": {"id": str(uuid4()), "startDate": iso(started, "milliseconds")},
            "trigger": {"date": iso(run.run_after.astimezone(UTC), "milliseconds")} if is_triggered else {},
        }
        return Outcome(opens=values)


class Subflow(Step):
    """Ends a subflow in the state of its tasks.

    :param start: The id of the gate that started it.
    :param quiet: The tasks whose allowed failure is not even a warning.
    """

    def __init__(self, *, start: str, transmit_failed: bool = True, quiet: Sequence[str] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start, self.transmit_failed, self.quiet = start, transmit_failed, quiet

    def _start(self) -> Step:
        gate = self.dag.get_task(self.start)
        assert isinstance(gate, Step)
        return gate

    def is_reached(self, scope: Scope) -> bool:
        return scope.opening(self._start()) is not None

    def work(self, scope: Scope) -> Outcome:
        start = self._start()
        steps = scope.instances_behind(start)
        records = (scope.records.get(step, index) for step, index in steps if step.task_id not in self.quiet)
        if any(scope.failures_behind(start)):
            state = "FAILED"
        else:
            state = "WARNING" if any(record and record.error for record in records) else "SUCCESS"
        outputs = {"executionId": scope.opening(start)["execution"]["id"], "state": state}
        error = "A task of the subflow has failed." if state == "FAILED" and self.transmit_failed else None
        return Outcome(outputs, error, is_passed_on=True, published=outputs)
