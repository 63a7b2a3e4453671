import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Literal

from rowferry_airflow.errors import RowferryError

# Airflow kills a task five seconds after it has asked it to stop, and the job has to be gone by then.
GRACE_SECONDS = 4
TASK_LABEL = "io.rowferry.task"
LONGEST_LINE = 16 << 20

Pull = Literal["IF_NOT_PRESENT", "ALWAYS", "NEVER"]
Stream = Literal["stdout", "stderr"]
LineListener = Callable[[str, Stream], None]


@dataclass
class Launch:
    # It is the same for each try of a task, and differs for all others.
    key: str
    # These are never secret, since a list of processes and a pod's spec show them.
    args: list[str]
    env: dict[str, str]
    # The worker's files and folders that the job reads, and the folders that it writes into.
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return sha256(self.key.encode()).hexdigest()[:32]


@dataclass
class Running:
    # Passes on each line until the job has ended, and returns its exit code.
    follow: Callable[[LineListener], int]
    # Asks the job to end, and kills it after the grace.
    stop: Callable[[], None]


class Runner(ABC):
    @abstractmethod
    def start(self, launch: Launch) -> AbstractContextManager[Running]:
        """Starts the job. Whatever was made for it is removed at the end of the `with` block."""

    @abstractmethod
    def keeps(self, path: str) -> bool:
        """Whether a file that the job writes at this absolute path outlives the job."""


def lies_within(path: str, folders: list[str]) -> bool:
    return any(f"{os.path.normpath(path)}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


@contextmanager
def importing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise RowferryError(f"{error}. Install rowferry-airflow[{extra}] on the workers.") from None


class Lines:
    """Splits a stream into lines. The end of an overlong line is dropped, so that memory stays bounded."""

    def __init__(self, on_line: LineListener, stream: Stream) -> None:
        self._on_line = on_line
        self._stream = stream
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> None:
        for index, piece in enumerate(chunk.split(b"\n")):
            if index > 0:
                self.flush()
            self._pending += piece[: LONGEST_LINE - len(self._pending)]

    def flush(self) -> None:
        if self._pending:
            self._on_line(self._pending.decode(errors="replace").removesuffix("\r"), self._stream)
            self._pending.clear()
