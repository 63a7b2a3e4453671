import json
import logging
import operator
import os
import tempfile
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import cached_property

import pendulum
from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, BaseOperator, Param, Variable
from airflow.sdk.exceptions import AirflowSkipException
from airflow.sdk.log import mask_secret
from airflow.timetables.trigger import MultipleCronTriggerTimetable

# The flow's expressions are functions of the task's context `c`, and not Jinja templates. So a value is never rendered
# again, and no secret is stored among a task's rendered fields.

log = logging.getLogger("airflow.task")


class Missing(LookupError):
    pass


def text(*parts):
    return "".join("" if p is None else p if isinstance(p, str) else json.dumps(p, separators=(",", ":")) for p in parts)


def at(value, *keys):
    for key in keys:
        try:
            value = value[int(key)] if isinstance(value, list) else value[text(key)]
        except (LookupError, TypeError, ValueError):
            raise Missing(f"{key!r} has no value. Check the name, or give a fallback with ??.") from None
    return value


def outputs(c, task_id):
    found = c["ti"].xcom_pull(task_ids=task_id, key="outputs")
    if found is None:
        raise Missing(f"Task {task_id} has no outputs.")
    return found


def trigger(c):
    run = c["dag_run"]
    return {"date": run.run_after.isoformat()} if run.run_type in ("scheduled", "backfill") else {}


def execution(c):
    run = c["dag_run"]
    return {"id": run.run_id, "startDate": (run.start_date or run.run_after).isoformat()}


def secret(name):
    value = Variable.get(name)
    mask_secret(value)
    return value


def fallback(first, otherwise):
    try:
        value = first()
    except Missing:
        value = None
    return otherwise() if value is None else value


def compare(how, left, right):
    numeric = any(type(side) in (int, float) for side in (left, right))

    def plain(side):
        try:
            return None if side is None else float(side) if numeric else text(side)
        except ValueError:
            return side

    return getattr(operator, how)(plain(left), plain(right))


def date(value, pattern, zone):
    return pendulum.parse(text(value), tz=zone).in_timezone(zone).strftime(pattern)


def is_true(value):
    return value.strip().lower() not in ("", "false", "0", "-0")


class FlowTask:
    """Gives an operator a flow task's runIf and allowFailure."""

    def __init__(self, *, run_if=None, allow_failure=False, **kwargs):
        super().__init__(**kwargs)
        self.run_if, self.allow_failure = run_if, allow_failure

    def execute(self, context):
        if self.run_if and not self.run_if(context):
            raise AirflowSkipException("Its condition is false.")
        try:
            return self.work(context)
        except BaseException as error:
            timed_out = type(error).__name__ == "AirflowTaskTimeout"
            last_try = context["ti"].try_number > context["ti"].max_tries
            if not (self.allow_failure and last_try and (timed_out or isinstance(error, Exception))):
                raise
            if timed_out:
                self.on_kill()
            log.warning("The task failed, which the flow allows: %s", error)


class Log(FlowTask, BaseOperator):
    def __init__(self, *, messages, level, **kwargs):
        super().__init__(**kwargs)
        self.messages, self.level = messages, level

    def work(self, context):
        for message in self.messages(context):
            log.log(self.level, "%s", "".join(c if c.isprintable() else repr(c)[1:-1] for c in message))


class Runner(FlowTask):
    """Runs with `variables` in its environment, and puts the outputs on its last line into XCom, even if it fails."""

    def __init__(self, *, variables, files=None, **kwargs):
        super().__init__(**kwargs)
        self.variables, self.files = variables, files or {}

    def work(self, context):
        with ExitStack() as stack:
            paths = {}
            for name, content in self.files.items():
                file = stack.enter_context(tempfile.NamedTemporaryFile("w", encoding="utf-8", newline=""))
                file.write(content)
                file.flush()
                paths[name] = file.name
            exit_code, last_line = self.launch(context, {**self.variables(context), **paths}, paths.values())
        try:
            found = json.loads(last_line)
        except (TypeError, ValueError):
            found = None
        found = found if isinstance(found, dict) else {}
        for key, value in {**found, "outputs": {"vars": found, "exitCode": exit_code}}.items():
            context["ti"].xcom_push(key=key, value=value)
        if exit_code != 0:
            raise RuntimeError(found.get("error", f"It ended with exit code {exit_code}."))
        return found


class RecordingHook(SubprocessHook):
    result = None

    def run_command(self, *args, **kwargs):
        self.result = super().run_command(*args, **kwargs)
        return self.result


class Rowferry(Runner, BashOperator):
    INHERITED = ("PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "NODE_OPTIONS", "NODE_EXTRA_CA_CERTS", "PGPASSFILE")

    @cached_property
    def subprocess_hook(self):
        return RecordingHook()

    def launch(self, context, variables, files):
        self.env = {**{name: os.environ[name] for name in self.INHERITED if name in os.environ}, **variables}
        try:
            BashOperator.execute(self, context)
        except Exception:
            if self.subprocess_hook.result is None:
                raise
        finally:
            self.env = None
        return self.subprocess_hook.result
