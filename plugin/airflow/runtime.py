import json
import logging
import operator
import os
import re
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
from airflow.sdk.exceptions import AirflowSkipException, AirflowTaskTimeout
from airflow.sdk.log import mask_secret
from airflow.timetables.trigger import MultipleCronTriggerTimetable

# The code that is generated for the flow follows this file, and uses these names.
__all__ = ["DAG", "EmptyOperator", "MultipleCronTriggerTimetable", "Param", "PythonOperator", "datetime", "timedelta"]

# The flow's expressions are functions of the task's context `c`, and not Jinja templates. So a value is never rendered
# again, and no secret is stored among a task's rendered fields.

log = logging.getLogger("airflow.task")
secrets = set()
# The code that is generated for the flow sets these patterns, which the compiler shares with the runner.
CLIENT_VARIABLE = CLIENT_PATH_VARIABLE = None


class Missing(LookupError):
    pass


class RunnerFailed(Exception):
    pass


def text(*parts):
    return "".join(
        part if isinstance(part, str) else json.dumps(part, separators=(",", ":"), ensure_ascii=False)
        for part in parts
        if part is not None
    )


def at(value, *keys):
    for key in keys:
        try:
            value = value[int(key)] if isinstance(value, list) else value[text(key)]
        except (LookupError, TypeError, ValueError):
            raise Missing(f"{key!r} has no value. Check the name, or give a fallback with ??.") from None
    return value


def failed_step(c, task_id, steps=("plan", "load")):
    """The outputs of a sharded task's plan or shard that has failed."""
    for step in steps:
        pulled = c["ti"].xcom_pull(task_ids=f"{task_id}.-{step}", key="outputs")
        for found in [pulled] if isinstance(pulled, dict) else pulled or []:
            if found["exitCode"] != 0:
                return found
    return None


def outputs(c, task_id):
    found = c["ti"].xcom_pull(task_ids=task_id, key="outputs") or failed_step(c, task_id)
    if found is None:
        raise Missing(f"Task {task_id} has no outputs.")
    return found


def trigger(c):
    run = c["dag_run"]
    return {"date": run.run_after.isoformat()} if run.run_type in ("scheduled", "backfill") else {}


def execution(c):
    run = c["dag_run"]
    return {"id": run.run_id, "startDate": (run.start_date or run.run_after).isoformat()}


def run_key(c, task_id):
    """Returns a key that is the same for each try and each step of a flow's task in one DAG run."""
    return f"{c['ti'].dag_id}/{c['ti'].run_id}/{task_id}"


def secret(name):
    value = Variable.get(name)
    mask_secret(value)
    # The runner prints its outputs and a query's row as JSON.
    in_row = json.dumps(value, ensure_ascii=False).replace("|", "\\u007c")
    secrets.update([value, json.dumps(value)[1:-1], in_row[1:-1]])
    return value


def client_variables():
    """Returns the worker's variables that set up the databases' own clients, such as PGSSLMODE."""
    found = {name: value for name, value in os.environ.items() if value and CLIENT_VARIABLE.match(name)}
    paths = [name for name in found if CLIENT_PATH_VARIABLE.match(name) and os.path.exists(found[name])]
    return {**found, **{name: os.path.abspath(found[name]) for name in paths}}


def masked(value):
    """Masks the flow's secrets. Airflow does not in XCom or in `dags test`, and the runner knows only its passwords."""
    if isinstance(value, dict):
        return {key: masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    if isinstance(value, str):
        for known in sorted(filter(None, secrets), key=len, reverse=True):
            # A short secret is masked only as a whole word, since it would turn up inside other words.
            value = re.sub(re.escape(known) if len(known) > 5 else rf"(?<!\w){re.escape(known)}(?!\w)", "xxxxx", value)
    return value


def publish(c, found, exit_code):
    for key, value in {**found, "outputs": {"vars": found, "exitCode": exit_code}}.items():
        c["ti"].xcom_push(key=key, value=value)


def fallback(first, otherwise):
    try:
        value = first()
    except Missing:
        value = None
    return otherwise() if value is None else value


def compare(how, left, right):
    numerals = how not in ("eq", "ne") and all(re.fullmatch(r"-?\d+(\.\d+)?", text(side)) for side in (left, right))
    numeric = numerals or any(type(side) in (int, float) for side in (left, right))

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
        try:
            if self.run_if is None or self.run_if(context):
                return self.work(context)
        except (Exception, AirflowTaskTimeout) as error:
            if not isinstance(error, RunnerFailed):
                publish(context, masked({"error": str(error)}), None)
            if not self.allow_failure or context["ti"].try_number <= context["ti"].max_tries:
                raise
            if isinstance(error, AirflowTaskTimeout):
                self.on_kill()
            log.warning("The task failed, which the flow allows: %s", masked(str(error)))
            return None
        raise AirflowSkipException("Its condition is false.")


class Log(FlowTask, BaseOperator):
    def __init__(self, *, messages, level, **kwargs):
        super().__init__(**kwargs)
        self.messages, self.level = messages, level

    def work(self, context):
        for message in self.messages(context):
            log.log(self.level, "%s", "".join(c if c.isprintable() else repr(c)[1:-1] for c in masked(message)))


class MaskedLog:
    def __init__(self, inner):
        self.inner = inner

    def info(self, message, *args, **kwargs):
        self.inner.info(message, *map(masked, args), **kwargs)

    def __getattr__(self, name):
        return getattr(self.inner, name)


class Relay:
    """A mixin for operators that copy the lines of a process into their own log."""

    @property
    def log(self):
        return MaskedLog(super().log)


class Runner(Relay, FlowTask):
    """Runs with `variables` in its environment, and puts the outputs on its last line into XCom, even if it fails."""

    def __init__(self, *, variables, files=None, folders=(), sources=(), **kwargs):
        super().__init__(**kwargs)
        self.variables, self.files, self.folders, self.sources = variables, files or {}, folders, sources

    def work(self, context):
        for folder in self.folders:
            os.makedirs(folder, exist_ok=True)
        with ExitStack() as stack:
            paths = {}
            for name, content in self.files.items():
                file = stack.enter_context(tempfile.NamedTemporaryFile("w", encoding="utf-8", newline=""))
                file.write(content)
                file.flush()
                paths[name] = file.name
            variables = {**self.variables(context), **paths}
            exit_code, last_line = self.launch(context, variables, [*paths.values(), *self.sources])
        try:
            found = json.loads(last_line)
        except (TypeError, ValueError):
            found = None
        found = masked(found) if isinstance(found, dict) else {}
        if exit_code != 0:
            found.setdefault("error", f"It ended with exit code {exit_code}.")
        publish(context, found, exit_code)
        if exit_code != 0:
            raise RunnerFailed(found["error"])
        return found


def per_shard(*, base, variables, **own):
    """Makes a class to map over. Airflow stores the arguments of `partial`, and it cannot store these functions."""

    class Shard(base):
        def __init__(self, *, shard, **kwargs):
            super().__init__(variables=lambda c: {**variables(c), "ROWFERRY_SHARD": str(shard)}, **own, **kwargs)

    return Shard


class RecordingHook(Relay, SubprocessHook):
    result = None

    def run_command(self, *args, **kwargs):
        self.result = super().run_command(*args, **kwargs)
        return self.result


class Rowferry(Runner, BashOperator):
    INHERITED = ("PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "NODE_OPTIONS", "NODE_EXTRA_CA_CERTS", "LD_LIBRARY_PATH")
    AWS = re.compile(r"AWS_\w+|S3_ENDPOINT")
    # The worker's profile or token would override or spoil a task's own key.
    AWS_PLACE = re.compile(r"AWS_(\w*REGION|ENDPOINT_URL\w*)|S3_ENDPOINT")

    # Airflow requires each operator class to define this method itself.
    def __init__(self, **kwargs):
        super().__init__(**kwargs)

    @cached_property
    def subprocess_hook(self):
        return RecordingHook()

    def launch(self, context, variables, files):
        aws = self.AWS_PLACE if "AWS_ACCESS_KEY_ID" in variables else self.AWS
        names = [name for name in os.environ if name in self.INHERITED or aws.fullmatch(name)]
        self.env = {**{name: os.environ[name] for name in names}, **client_variables(), **variables}
        try:
            BashOperator.execute(self, context)
        except Exception:
            if self.subprocess_hook.result is None:
                raise
        finally:
            self.env = None
        return self.subprocess_hook.result
