"""Follows and removes a job's pod. Importing this module takes the Kubernetes client."""

import time
from contextlib import suppress
from threading import Event
from typing import Any

from kubernetes.client.exceptions import ApiException, NotFoundException
from urllib3.exceptions import HTTPError

from rowferry_airflow.errors import RowferryError
from rowferry_airflow.runners.base import GRACE_SECONDS, TASK_LABEL, LineListener, Lines, Stream

POLL_SECONDS = 1
REQUEST_SECONDS = 60
# A job goes on while the API server is away, for an upgrade say, so its task waits this long for the server's return.
OUTAGE_SECONDS = 300
HOPELESS = {"InvalidImageName", "ErrImageNeverPull", "ImagePullBackOff"}
STOPPED = 143


def remove_pods(api: Any, namespace: str, label: str) -> None:
    deadline = time.monotonic() + OUTAGE_SECONDS
    while found := api.list_namespaced_pod(namespace, label_selector=f"{TASK_LABEL}={label}").items:
        name = found[0].metadata.name
        if time.monotonic() > deadline:
            raise RowferryError(f"The pod {name} of an earlier try does not end. Remove it, and clear the task.")
        for delete in (api.delete_namespaced_secret, api.delete_namespaced_pod):
            with suppress(NotFoundException):
                delete(name, namespace)
        time.sleep(POLL_SECONDS)


class Pod:
    def __init__(self, api: Any, namespace: str, name: str, container: str, startup_timeout: float) -> None:
        self._api = api
        self._where = (name, namespace)
        self._container = container
        self._start_by = time.monotonic() + startup_timeout
        self._stopping = Event()
        # The time of the last line that was passed on, and how many lines had that time.
        self._mark = ("", 0)

    def _read_log(self, on_line: LineListener) -> None:
        """A stream can end while the job goes on, so the log is opened again and known lines are left out."""
        position = ("", 0)

        def read(line: str, stream: Stream) -> None:
            nonlocal position
            stamp, _, text = line.partition(" ")
            position = (stamp, position[1] + 1 if stamp == position[0] else 1)
            if position > self._mark:
                self._mark = position
                on_line(text, stream)

        response = self._api.read_namespaced_pod_log(
            *self._where,
            container=self._container,
            follow=True,
            timestamps=True,
            _preload_content=False,
            _request_timeout=(REQUEST_SECONDS, OUTAGE_SECONDS),
        )
        lines = Lines(read, "stdout")
        with response:
            for chunk in response.stream(1 << 16):
                lines.feed(chunk)

    def _step(self, on_line: LineListener) -> int | None:
        status = self._api.read_namespaced_pod(*self._where, _request_timeout=REQUEST_SECONDS).status
        state = next((one.state for one in status.container_statuses or [] if one.name == self._container), None)
        if state and (state.running or state.terminated):
            self._read_log(on_line)
            return int(state.terminated.exit_code) if state.terminated else None
        if self._stopping.is_set():
            return STOPPED
        why = state.waiting if state and state.waiting else (status.conditions or [status])[-1]
        if status.phase == "Failed" or why.reason in HOPELESS or time.monotonic() > self._start_by:
            cause = " ".join(filter(None, [why.reason, why.message])) or "no node has taken it"
            raise RowferryError(f"The pod {self._where[0]} did not start: {cause}")
        return None

    def follow(self, on_line: LineListener) -> int:
        failing_since = None
        while True:
            try:
                if (exit_code := self._step(on_line)) is not None:
                    return exit_code
                failing_since = None
            except NotFoundException:
                if self._stopping.is_set():
                    return STOPPED
                raise RowferryError(f"The pod {self._where[0]} was removed while its job ran.") from None
            except (ApiException, HTTPError) as error:
                failing_since = failing_since or time.monotonic()
                if getattr(error, "status", None) == 403 or time.monotonic() - failing_since > OUTAGE_SECONDS:
                    raise
            time.sleep(POLL_SECONDS)

    def stop(self) -> None:
        self._stopping.set()
        with suppress(NotFoundException):
            self._api.delete_namespaced_pod(*self._where, grace_period_seconds=GRACE_SECONDS)

    def remove(self) -> None:
        try:
            with suppress(NotFoundException):
                self._api.delete_namespaced_secret(*self._where)
        finally:
            self.stop()
