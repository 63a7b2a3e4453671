import os
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from contextvars import copy_context
from hashlib import sha256
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowTaskTimeout

from rowferry_airflow.constants import CLIENT_PATH_VARIABLE, CLIENT_VARIABLE
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.relay import Relay
from rowferry_airflow.runners.base import Launch, Running
from rowferry_airflow.runners.process import worker_variables

# Linux limits the size of one environment variable, its name included.
LONGEST_VARIABLE = 131_000


def run_key(context: Context, task_id: str, map_index: int | None) -> str:
    """This is the same for each try of a task in one DAG run, and differs for all other tasks."""
    ti = context["ti"]
    return f"{ti.dag_id}/{ti.run_id}/{task_id}" + ("" if map_index in (None, -1) else f"/{map_index}")


def check_variables(env: dict[str, str]) -> None:
    for name, text in env.items():
        if "\0" in text:
            raise RowferryError(f"{name} holds a NUL character, which no setting can.")
        if len(text.encode(errors="replace")) > LONGEST_VARIABLE:
            raise RowferryError(f"{name} is longer than {LONGEST_VARIABLE} bytes. Pass a file instead.")


def job_launch(context: Context, launch: Launch) -> Launch:
    """Adds what each of rowferry's jobs gets, such as the worker's PGSSLMODE and the files that such variables name."""
    inherited = {name: value for name, value in worker_variables(CLIENT_VARIABLE).items() if value}
    named = worker_variables(CLIENT_PATH_VARIABLE).items()
    paths = {name: os.path.abspath(path) for name, path in named if os.path.exists(path)}
    # Tasks that wait for one DuckDB file recognise each other by this id.
    execution = sha256(run_key(context, "", None).encode()).hexdigest()[:32]
    env = {**inherited, **paths, "ROWFERRY_EXECUTION": execution, "ROWFERRY_LOGFORMAT": "airflow", **launch.env}
    check_variables(env)
    return Launch(launch.key, launch.args, env, [*launch.reads, *paths.values()], launch.writes)


class Supervisor(BaseOperator):
    """An operator that stops what it has started when its task is killed or times out."""

    killed = False
    timed_out = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def on_kill(self) -> None:
        self.killed = True

    def supervise(self, starting: AbstractContextManager[Running], relay: Relay) -> int:
        """Returns the exit code. After a stop that may still be 0, for a job that had already committed."""
        # Airflow raises a timeout in the main thread, so another one reads on, and gets the job's last words.
        with ThreadPoolExecutor(1) as pool, starting as running:
            following = pool.submit(copy_context().run, running.follow, relay.read)
            try:
                while not (self.killed or following.done()):
                    wait([following], timeout=0.2)
            except AirflowTaskTimeout:
                self.timed_out = True
            finally:
                if not following.done():
                    running.stop()
            return following.result()
