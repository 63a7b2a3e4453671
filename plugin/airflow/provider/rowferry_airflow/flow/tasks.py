"""A flow's own tasks. Any argument may hold functions of the scope, which stand for its expressions."""

import logging
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from rowferry_airflow.assets import UNKNOWN, TableAssets, place_of
from rowferry_airflow.constants import SECRET_NAME
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.flow.records import UNMAPPED
from rowferry_airflow.flow.scope import Scope, Secret
from rowferry_airflow.flow.skipped_loads import ADVICE, EarlierTasks
from rowferry_airflow.flow.step import Outcome, Step
from rowferry_airflow.flow.values import is_true, text
from rowferry_airflow.masking import Masker
from rowferry_airflow.relay import LEVELS, JobRelay, Relay, shorten
from rowferry_airflow.runners import Docker, Runner
from rowferry_airflow.runners.base import Launch
from rowferry_airflow.runners.process import spawn
from rowferry_airflow.supervisor import check_variables, job_launch, run_key

# These hold secrets, or settings that were not meant for a task.
WITHHELD = re.compile(r"(SECRET|ROWFERRY|KESTRA|_*AIRFLOW)_", re.I)
SAYS_NOTHING = re.compile(r"Stopped by SIGTERM\.|It ended with exit code \d+\.")


def masker_of_output(scope: Scope, env: Mapping[str, str]) -> Masker:
    """Masks what a user's program prints. It is a copy, since later tasks must get the outputs as they are."""
    masker = deepcopy(scope.secrets.masker)
    named = (value for name, value in env.items() if re.search(SECRET_NAME, name))
    masker.add(*(value for value in named if not re.fullmatch("true|false|yes|no|0|1", value, re.I)))
    masker.add_parts()
    return masker


class Log(Step):
    def __init__(self, *, messages: list[Any], level: str = "INFO", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.messages, self.level = messages, level

    def work(self, scope: Scope) -> Outcome:
        for message in scope.render(self.messages):
            Relay(scope.secrets.masker).say(LEVELS.get(self.level, logging.INFO), text(message))
        return Outcome({"vars": {}, "exitCode": None})


class Fail(Step):
    def __init__(self, *, condition: Any = True, message: Any = "", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.condition, self.message = condition, message

    def work(self, scope: Scope) -> Outcome:
        if is_true(scope.render(self.condition)):
            raise RowferryError(scope.render(self.message) or "Task failure")
        return Outcome({})


class Program(Step):
    """A task that starts a process, a container or a pod."""

    def __init__(self, *, command: list[Any], env: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.command, self.env = command, env

    def launch(self, scope: Scope) -> Launch:
        env = {name: text(value) for name, value in scope.render(self.env).items()}
        check_variables(env)
        return Launch(run_key(scope.context, self.task_id, scope.index), scope.render(self.command), env)

    def run_job(self, runner: Runner, launch: Launch, masker: Masker) -> Outcome:
        relay = JobRelay(masker)
        exit_code = self.supervise(runner.start(launch), relay)
        found, error = relay.outputs(exit_code), None
        if exit_code != 0:
            # The job's own words may say more than a timeout does, such as that a commit is in doubt.
            own = str(found["error"])
            own = "" if self.timed_out and SAYS_NOTHING.fullmatch(own) else own
            error = found["error"] = masker.mask(f"{self.cause('')} {own}".strip())
        return Outcome({"vars": found, "exitCode": exit_code}, error, published=masker.mask_deep(found))


class Job(Program):
    """One of rowferry's jobs, or a step of a sharded one.

    :param keyed: The variables that the task fills in: its idempotency key, its run id, or both.
    :param sharded: For a step of a sharded task, that task's own id in the DAG.
    :param files: By the variable that is to name it, the content of each file that was compiled into the DAG.
    """

    def __init__(
        self,
        *,
        runner: Runner,
        keyed: Sequence[str] = (),
        sharded: str | None = None,
        files: Mapping[str, str] | None = None,
        reads: Sequence[str] = (),
        writes: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.runner, self.keyed, self.sharded = runner, keyed, sharded
        self.files, self.reads, self.writes = files or {}, reads, writes
        self.appends_once = "ROWFERRY_IDEMPOTENCYKEY" in keyed
        self.is_last = sharded in (None, self.task_id)
        self._assets = TableAssets(self, self.command[0])
        self._declare_assets({name: value if isinstance(value, str) else UNKNOWN for name, value in self.env.items()})

    def _declare_assets(self, env: dict[str, str]) -> None:
        addresses = (self.env.get(name, "") for name in ("ROWFERRY_SOURCE", "ROWFERRY_TARGET"))
        source, target = (
            a.name if isinstance(a, Secret) else place_of(a) if isinstance(a, str) else "" for a in addresses
        )
        if self.is_last:
            self._assets.declare(self, source, target, env)

    def _may_have_deleted(self) -> list[Program]:
        programs = (task for task in self.get_flat_relatives(upstream=True) if isinstance(task, Program))
        return [task for task in programs if not (isinstance(task, Job) and task.appends_once)]

    def work(self, scope: Scope) -> Outcome:
        launch = self.launch(scope)
        self._declare_assets({name: scope.secrets.masker.mask(value) for name, value in launch.env.items()})
        key = run_key(scope.context, self.sharded, UNMAPPED) if self.sharded else launch.key
        launch.env |= dict.fromkeys(self.keyed, key)
        earlier = EarlierTasks(scope, self._may_have_deleted()) if self.appends_once and self.is_last else None
        if self.command == ["load"]:
            launch.env["ROWFERRY_SHARD"] = str(scope.index)
        for folder in self.writes:
            os.makedirs(folder, exist_ok=True)
        launch.reads, launch.writes = [*self.reads, *scope.secrets.files], list(self.writes)
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.files.items():
                Path(folder, name).write_text(content, encoding="utf-8", newline="")
                launch.env[name] = os.path.join(folder, name)
                launch.reads.append(launch.env[name])
            outcome = self.run_job(self.runner, job_launch(scope.context, launch), scope.secrets.masker)
        if earlier and earlier.have_run_again and outcome.published.get("status") == "skipped":
            raise RowferryError(ADVICE)
        if earlier:
            earlier.note()
        return outcome if self.is_last or outcome.error else replace(outcome, outputs=None)


class Container(Program):
    """`docker` holds the arguments of `Docker`. An image other than rowferry's gets only the task's own variables."""

    def __init__(self, *, docker: dict[str, Any], is_rowferry: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.docker, self.is_rowferry = docker, is_rowferry

    def work(self, scope: Scope) -> Outcome:
        launch = self.launch(scope)
        launch.reads += scope.secrets.files if self.is_rowferry else []
        launch = job_launch(scope.context, launch) if self.is_rowferry else launch
        return self.run_job(Docker(**scope.render(self.docker)), launch, masker_of_output(scope, launch.env))


class Commands(Program):
    """Runs a script in a container, or else on the worker, in the folder that the flow was compiled in."""

    def __init__(self, *, folder: str = "", docker: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.folder, self.docker = folder, docker

    def work(self, scope: Scope) -> Outcome:
        launch = self.launch(scope)
        if self.docker:
            starting = Docker(**scope.render(self.docker)).start(launch)
        else:
            os.makedirs(self.folder, exist_ok=True)
            inherited = {name: value for name, value in os.environ.items() if not WITHHELD.match(name)}
            launch.env = {**inherited, **launch.env}
            starting = spawn(launch.args, launch.env, self.folder)
        relay = Relay(masker_of_output(scope, launch.env))
        exit_code = self.supervise(starting, relay)
        last_words = (
            relay.complaint and f" Its last line on stderr was: {shorten(relay.masker.mask(relay.complaint), 300)}"
        )
        # A script that is stopped may end with 0, through a trap or because only its background jobs were left.
        has_failed = exit_code != 0 or self.timed_out or self.killed
        error = self.cause(f"It ended with exit code {exit_code}.{last_words}") if has_failed else None
        published = relay.masker.mask_deep({**relay.framed, "error": error} if error else relay.framed)
        return Outcome({"vars": relay.framed, "exitCode": exit_code}, error, published=published)
