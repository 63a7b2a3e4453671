"""Copies a job's lines into the task's log at their own levels, and gathers its outputs. No line is kept."""

import json
import logging
import re
from collections.abc import Callable
from typing import Any

from rowferry_airflow.constants import FIGURES
from rowferry_airflow.json_text import read_json
from rowferry_airflow.masking import Masker, escaped
from rowferry_airflow.runners.base import Stream

log = logging.getLogger("airflow.task.rowferry")

LEVELS = {
    **dict.fromkeys(["TRACE", "VERBOSE", "DEBUG"], logging.DEBUG),
    **dict.fromkeys(["WARN", "WARNING"], logging.WARNING),
    **dict.fromkeys(["ERROR", "FATAL"], logging.ERROR),
}
RECORD = re.compile(r".*?\d{4}-\d\d-\d\dT[\d:.]+ ?(?:Z|[+-]\d\d:\d\d)" + r" -\|- (.*?)" * 5)
MOST_WARNINGS = 10
LONGEST_LOGGED = 100_000


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


def json_object(text: str, read: Callable[[str], Any] = json.loads) -> dict[str, Any] | None:
    try:
        found = read(text)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


class Relay:
    """Reads any program's lines. Its outputs are those that it prints for Kestra, as `::{"outputs":{…}}::`."""

    def __init__(self, masker: Masker) -> None:
        self.masker = masker
        self.framed: dict[str, Any] = {}
        self.complaint = ""

    def say(self, level: int, text: str) -> None:
        log.log(level, "%s", escaped(self.masker.mask(shorten(text, LONGEST_LOGGED))))

    def read(self, line: str, stream: Stream) -> None:
        frame = json_object(line[2:-2], read_json) if line.startswith("::{") and line.endswith("}::") else None
        if frame and isinstance(frame.get("outputs"), dict):
            self.framed.update(frame["outputs"])
        elif line.strip():
            self.say(logging.INFO if stream == "stdout" else logging.WARNING, line)
            if stream == "stderr":
                self.complaint = line


class JobRelay(Relay):
    """Reads the `-|-` log too. rowferry ends it with its outputs, and FastTransfer has only its summary lines."""

    def __init__(self, masker: Masker) -> None:
        super().__init__(masker)
        self._found: dict[str, Any] = {"warnings": []}

    def read(self, line: str, stream: Stream) -> None:
        if record := " -|- " in line and RECORD.fullmatch(line):
            _, run_id, level, target, message = record.groups()
            self.say(LEVELS.get(level, logging.INFO), f"{target}: {message}" if target else message)
            self._found.setdefault("runId", run_id)
            self._note(level, message)
        elif "runId" in self._found and line.startswith("{") and (closing := json_object(line)):
            self._found = {"warnings": [], **closing}
        else:
            super().read(line, stream)

    def _note(self, level: str, message: str) -> None:
        label, _, value = message.partition(" : ")
        if level == "WARNING":
            self._found["warnings"] = [*self._found["warnings"], shorten(message, 500)][:MOST_WARNINGS]
        elif label == "Message":
            self._found["error"] = shorten(value, 2000)
        elif level in ("ERROR", "FATAL"):
            self._found.setdefault("error", shorten(message, 2000))
        elif label in FIGURES and (number := re.match(r"(?:Elapsed ?= ?)?(\d+)", value)):
            self._found[FIGURES[label]] = int(number[1])

    def outputs(self, exit_code: int) -> dict[str, Any]:
        """They have an `error` if and only if the job failed."""
        found = {name: value for name, value in self._found.items() if name != "error"}
        if exit_code != 0:
            found["error"] = self._found.get("error", f"It ended with exit code {exit_code}.")
        return {**found, **self.framed}
