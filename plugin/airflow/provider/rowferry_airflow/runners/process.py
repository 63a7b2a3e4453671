import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from threading import Event

from rowferry_airflow.constants import AWS_PLACE_VARIABLE, AWS_VARIABLE, INHERITED_VARIABLE
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.runners.base import GRACE_SECONDS, Launch, LineListener, Lines, Runner, Running

# This ends the process group $0 if its input closes without a line, as it does when the task's process dies.
GUARD = f'read -r _ && exit; kill -s TERM -- "-$0"; sleep {GRACE_SECONDS}; kill -s KILL -- "-$0"'


def worker_variables(*patterns: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if any(re.match(one, name) for one in patterns)}


@contextmanager
def spawn(argv: list[str], env: dict[str, str], cwd: str | None = None) -> Iterator[Running]:
    """Runs a program in a process group of its own, so that a stop reaches its children too."""
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
        )
    except OSError as error:
        raise RowferryError(f"Cannot start {argv[0]}: {error.strerror}. Put it on the worker's PATH.") from None

    ended, read_until = Event(), float("inf")

    def send(number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    def follow(on_line: LineListener) -> int:
        assert child.stdout and child.stderr
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdout, selectors.EVENT_READ, Lines(on_line, "stdout"))
            selector.register(child.stderr, selectors.EVENT_READ, Lines(on_line, "stderr"))
            while selector.get_map() and time.monotonic() < read_until:
                for key, _ in selector.select(0.2):
                    if chunk := os.read(key.fd, 1 << 16):
                        key.data.feed(chunk)
                    else:
                        key.data.flush()
                        selector.unregister(key.fd)
        code = child.wait()
        ended.set()
        return code if code >= 0 else 128 - code

    def stop() -> None:
        nonlocal read_until
        send(signal.SIGTERM)
        # A shell ends at once, and the programs that it has started need the grace too.
        ended.wait(GRACE_SECONDS)
        send(signal.SIGKILL)
        # A daemon that has left the process group may hold the pipes open for ever.
        read_until = time.monotonic() + 0.5

    guard = ["/bin/sh", "-c", GUARD, str(child.pid)]
    with child, subprocess.Popen(guard, stdin=pipe, env=worker_variables("PATH$"), process_group=0) as guarding:
        try:
            yield Running(follow, stop)
        finally:
            if child.poll() is None:
                send(signal.SIGKILL)
            guarding.communicate(b"\n")


@dataclass(frozen=True)
class Process(Runner):
    """Runs a job as a child of the task, with few of the worker's variables. `command` starts rowferry."""

    command: Sequence[str] = ("rowferry",)

    def keeps(self, path: str) -> bool:
        return True

    def start(self, launch: Launch) -> AbstractContextManager[Running]:
        # The worker's profile or token would override or spoil a task's own key.
        aws = AWS_PLACE_VARIABLE if "AWS_ACCESS_KEY_ID" in launch.env else AWS_VARIABLE
        return spawn([*self.command, *launch.args], {**worker_variables(INHERITED_VARIABLE, aws), **launch.env})
