import inspect
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from airflow.sdk import Connection, Context
from airflow.sdk.exceptions import AirflowTaskTimeout
from jinja2 import Environment

from rowferry_airflow.assets import UNKNOWN, TableAssets, place_of
from rowferry_airflow.aws import aws_variables
from rowferry_airflow.connections import address_of
from rowferry_airflow.constants import FILES_LOST
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.load_key import load_key, retire_key_on_success
from rowferry_airflow.masking import Masker
from rowferry_airflow.relay import JobRelay
from rowferry_airflow.runners import Process, Runner
from rowferry_airflow.runners.base import Launch
from rowferry_airflow.supervisor import Supervisor, job_launch, run_key
from rowferry_airflow.xcom import push_outputs

CONNECTIONS = ("source_conn_id", "target_conn_id", "aws_conn_id")
HOLDS_PASSWORD = re.compile(r"://[^/@]*:[^@]+@|\b(password|pwd)\s*=", re.I)


def arguments_of(init: Callable[..., None]) -> Sequence[str]:
    return tuple(inspect.getfullargspec(init).kwonlyargs)


def variable_of(name: str) -> str:
    return f"ROWFERRY_{name.removeprefix('job_').replace('_', '').upper()}"


def refuse_password(side: str, address: object) -> None:
    if isinstance(address, str) and HOLDS_PASSWORD.search(address):
        raise ValueError(f"{side} holds a password, which Airflow would show. Use {side}_conn_id.")


def plain(value: Any) -> Any:
    """A value from XCom may be a lazy list or a date. An entry of `tables` has the keys of a flow's."""
    if isinstance(value, Mapping):
        return {re.sub("_(.)", lambda m: m[1].upper(), key): plain(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "iter_references"):
        return UNKNOWN
    return [plain(item) for item in value] if isinstance(value, Sequence) else str(value)


class JobOperator(Supervisor):
    """Runs one of rowferry's jobs. Each output goes to XCom under its own key, also if the job fails.

    :param runner: Where the job runs: `Process()`, which is the default, `Docker(...)` or `Kubernetes(...)`.
    """

    command: ClassVar[str]
    # Whether an XComArg has resolved to None, also one inside a list or an entry of `tables`.
    _lacks_value = False

    def __init__(self, *, runner: Runner | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.runner = runner or Process()

    def take(self, arguments: Mapping[str, Any]) -> None:
        """Each generated `__init__` passes its arguments to this."""
        for name in self.template_fields:
            setattr(self, name, arguments[name])
        self._given = [name for name in self.template_fields if arguments[name] is not None]
        for side in ("source", "target"):
            refuse_password(side, address := arguments.get(side))
            if address is not None and arguments[f"{side}_conn_id"] is not None:
                raise ValueError(f"Give {side} or {side}_conn_id, not both. Pass None for one that default_args has.")
        self._assets = TableAssets(self, self.command)
        self._declare_assets(self._settings())

    def render_template(
        self, content: Any, context: Context, jinja_env: Environment | None = None, seen_oids: set[int] | None = None
    ) -> Any:
        """A DAG that renders native objects would turn the text `1e3` into a number, or `None` into no filter."""
        self.render_template_as_native_obj = False
        result = super().render_template(content, context, self.dag.get_template_env(force_sandboxed=True), seen_oids)
        self._lacks_value |= result is None and content is not None
        # Airflow stores the rendered fields before the task's own code runs.
        for side in ("source", "target"):
            if content is getattr(self, side, None):
                refuse_password(side, result)
        return result

    def _settings(self) -> dict[str, str]:
        values = {variable_of(name): plain(getattr(self, name)) for name in self._given if name not in CONNECTIONS}
        return {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}

    def _declare_assets(self, env: dict[str, str]) -> None:
        source, target = (
            plain(getattr(self, f"{side}_conn_id", None)) or place_of(env.get(variable_of(side), ""))
            for side in ("source", "target")
        )
        self._assets.declare(self, source, target, env)

    def _repeats(self, env: dict[str, str]) -> bool:
        """Whether a second run could add the same rows again."""
        mode = env.get("ROWFERRY_LOADMODE", "append" if self.command == "transfer" else "").lower()
        appends = mode == "append" or '"loadMode"' in env.get("ROWFERRY_TABLES", "")
        return appends and env.get("ROWFERRY_COMMIT", "").lower() != "chunk"

    def _connect(self, launch: Launch, masker: Masker) -> None:
        for side in ("source", "target"):
            if f"{side}_conn_id" in self._given:
                database = launch.env.pop(variable_of(f"{side}_database"), None)
                address = address_of(Connection.get(getattr(self, f"{side}_conn_id")), database)
                masker.add(*address.secrets)
                launch.env[variable_of(side)] = address.url
                if address.password:
                    launch.env[variable_of(f"{side}_password")] = address.password
                launch.reads += address.files
        if aws_conn_id := getattr(self, "aws_conn_id", None):
            launch.env = {**aws_variables(Connection.get(aws_conn_id), masker), **launch.env}

    def _place_files(self, launch: Launch) -> None:
        env = launch.env
        if script := env.get("ROWFERRY_FILEINPUT"):
            if not os.path.isabs(script):
                script = env["ROWFERRY_FILEINPUT"] = os.path.join(self.dag.folder, script)
            launch.reads.append(script)
        written = [env.get("ROWFERRY_DIRECTORY") or env.get("ROWFERRY_FILEOUTPUT"), env.get("ROWFERRY_REJECTS")]
        if database := re.match("duckdb:(?://)?(?!:memory:)(.+)", env.get("ROWFERRY_TARGET", ""), re.I):
            written.append(database[1])
        for path in written:
            if path and "://" not in path and not (os.path.isabs(path) and self.runner.keeps(path)):
                raise RowferryError(
                    f"What is written to {path} would be lost. "
                    "Give an absolute path, which a container or a pod must have on a volume, or use s3://."
                )
        env[FILES_LOST] = "relative"

    def _launch(self, context: Context, masker: Masker) -> Launch:
        if self._lacks_value:
            lost = next((name for name in self._given if getattr(self, name) is None), "A part of an argument")
            raise RowferryError(f"{lost} was given, but has no value. Without it the job could move other rows.")
        launch = Launch(run_key(context, self.task_id, context["ti"].map_index), [self.command], self._settings())
        self._declare_assets(launch.env)
        # If only the reply to its commit was lost, a retried Append would load its rows twice.
        if self.retries and self._repeats(launch.env) and "idempotency_key" not in self._given:
            launch.env["ROWFERRY_IDEMPOTENCYKEY"] = load_key(context)
            retire_key_on_success(self)
        if re.fullmatch("true|yes|1", launch.env.get("ROWFERRY_RESUMABLE", ""), re.I):
            launch.env.setdefault("ROWFERRY_RUNID", launch.key)
        self._connect(launch, masker)
        self._place_files(launch)
        return job_launch(context, launch)

    def execute(self, context: Context) -> dict[str, Any]:
        relay = JobRelay(Masker())
        try:
            exit_code = self.supervise(self.runner.start(self._launch(context, relay.masker)), relay)
            outputs = {name: relay.masker.mask_deep(value) for name, value in relay.outputs(exit_code).items()}
        except (Exception, AirflowTaskTimeout) as error:
            self.timed_out |= isinstance(error, AirflowTaskTimeout)
            outputs = {"error": relay.masker.mask(str(error))}
        if self.do_xcom_push:
            outputs = push_outputs(context, outputs)
        if "error" not in outputs:
            return outputs
        if self.timed_out:
            raise AirflowTaskTimeout(f"It timed out after {self.execution_timeout}. {outputs['error']}")
        raise RowferryError(outputs["error"])
