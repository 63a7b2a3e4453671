import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from rowferry_airflow.constants import DEFAULT_IMAGE
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.runners.base import (
    GRACE_SECONDS,
    TASK_LABEL,
    Launch,
    LineListener,
    Lines,
    Pull,
    Runner,
    Running,
    importing,
    lies_within,
)


@dataclass(frozen=True, kw_only=True)
class Docker(Runner):
    """Runs a job in a container.

    :param docker_conn_id: The Connection with the registry's login.
    :param docker_url: The daemon. By default it is found through `DOCKER_HOST`.
    :param memory: A number of bytes.
    :param volumes: Each as in `docker run --volume`.
    :param extra_hosts: Each as `NAME:ADDRESS`.
    """

    image: str = DEFAULT_IMAGE
    docker_conn_id: str | None = None
    docker_url: str | None = None
    pull: Pull = "IF_NOT_PRESENT"
    network: str | None = None
    cpus: float | None = None
    memory: int | None = None
    user: str | None = None
    volumes: Sequence[str] = ()
    extra_hosts: Sequence[str] = ()
    entrypoint: Sequence[str] | None = None

    def keeps(self, path: str) -> bool:
        return lies_within(path, [volume.split(":")[1] for volume in self.volumes if ":" in volume])

    def _connect(self) -> Any:
        with importing("docker"):
            from airflow.providers.docker.hooks.docker import DockerHook
            from docker.constants import DEFAULT_UNIX_SOCKET
            from docker.utils import kwargs_from_env
        found = kwargs_from_env()
        url = self.docker_url or found.get("base_url", DEFAULT_UNIX_SOCKET)
        return DockerHook(self.docker_conn_id, base_url=url, version="auto", tls=found.get("tls")).api_client

    def _pull(self, client: Any) -> None:
        from docker.errors import ImageNotFound

        if self.pull != "ALWAYS":
            with suppress(ImageNotFound):
                client.inspect_image(self.image)
                return
        if self.pull == "NEVER":
            raise RowferryError(f"The image {self.image} is missing, and may not be pulled. Build or load it.")
        for event in client.pull(self.image, stream=True, decode=True):
            if "error" in event:
                raise RowferryError(f"Cannot pull {self.image}: {event['error']}")

    def _create(self, client: Any, launch: Launch) -> Any:
        from docker.types import Mount

        # A file inside a writable mount gets no mount of its own, since a mounted file cannot be replaced.
        reads = [path for path in launch.reads if not lies_within(path, launch.writes)]
        own = [Mount(path, path, type="bind", read_only=path in reads) for path in sorted({*reads, *launch.writes})]
        host = client.create_host_config(
            init=True,
            mounts=own,
            binds=list(self.volumes),
            network_mode=self.network,
            extra_hosts=list(self.extra_hosts),
            mem_limit=self.memory,
            nano_cpus=self.cpus and round(self.cpus * 1e9),
        )
        return client.create_container(
            self.image,
            command=launch.args or None,
            entrypoint=self.entrypoint and list(self.entrypoint),
            environment=launch.env,
            # The worker's files may be open to their owner alone.
            user=self.user or (f"{os.getuid()}:{os.getgid()}" if own else None),
            labels={TASK_LABEL: launch.label},
            host_config=host,
        )

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Running]:
        client = self._connect()

        def remove_all() -> None:
            for found in client.containers(all=True, filters={"label": f"{TASK_LABEL}={launch.label}"}):
                client.remove_container(found, force=True, v=True)

        # An earlier try whose worker died has left its container running.
        remove_all()
        try:
            self._pull(client)
            container = self._create(client, launch)
            frames = client.attach(container, stream=True, demux=True)
            client.start(container)

            def follow(on_line: LineListener) -> int:
                streams = Lines(on_line, "stdout"), Lines(on_line, "stderr")
                for chunks in frames:
                    for lines, chunk in zip(streams, chunks, strict=True):
                        lines.feed(chunk or b"")
                for lines in streams:
                    lines.flush()
                return int(client.wait(container)["StatusCode"])

            yield Running(follow, lambda: client.stop(container, timeout=GRACE_SECONDS))
        finally:
            remove_all()
