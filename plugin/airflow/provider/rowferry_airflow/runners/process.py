import os
import re
import selectors
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from rowferry_airflow.constants import AWS_PLACE_VARIABLE, AWS_VARIABLE, INHERITED_VARIABLE
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.runners.base import GRACE_SECONDS, Launch, LineListener, Lines, Runner, Running


def worker_variables(*patterns: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if any(re.match(one, name) for one in patterns)}


@contextmanager
def spawn(argv: list[str], env: dict[str, str], cwd: str | None = None, fds: Sequence[int] = ()) -> Iterator[Running]:
    """Runs a program in a process group of its own, so that a stop reaches its children too."""
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, pass_fds=fds, process_group=0
        )
    except OSError as error:
        raise RowferryError(f"Cannot start {argv[0]}: {error.strerror}. Put it on the worker's PATH.") from None

    def send(number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    def follow(on_line: LineListener) -> int:
        assert child.stdout and child.stderr
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdout, selectors.EVENT_READ, Lines(on_line, "stdout"))
            selector.register(child.stderr, selectors.EVENT_READ, Lines(on_line, "stderr"))
            while selector.get_map():
                for key, _ in selector.select():
                    if chunk := os.read(key.fd, 1 << 16):
                        key.data.feed(chunk)
                    else:
                        key.data.flush()
                        selector.unregister(key.fd)
        code = child.wait()
        return code if code >= 0 else 128 - code

    def stop() -> None:
        send(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        send(signal.SIGKILL)

    with child:
        try:
            yield Running(follow, stop)
        finally:
            if child.poll() is None:
                send(signal.SIGKILL)


@dataclass(frozen=True)
class Process(Runner):
    """Runs a job as a child of the task, with few of the worker's variables. `command` starts rowferry."""

    command: Sequence[str] = ("rowferry",)

    def keeps(self, path: str) -> bool:
        return True

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Running]:
        # The worker's profile or token would override or spoil a task's own key.
        aws = AWS_PLACE_VARIABLE if "AWS_ACCESS_KEY_ID" in launch.env else AWS_VARIABLE
        # The job stops when Node's channel to its parent closes, so it does not outlive a task that was killed.
        ours, theirs = socket.socketpair()
        env = {**worker_variables(INHERITED_VARIABLE, aws), **launch.env, "NODE_CHANNEL_FD": str(theirs.fileno())}
        with ours, theirs, spawn([*self.command, *launch.args], env, fds=[theirs.fileno()]) as running:
            yield running
