from contextlib import suppress

from airflow.providers.docker.exceptions import DockerContainerFailedException
from airflow.providers.docker.operators.docker import DockerOperator
from docker.errors import NotFound
from docker.types import Mount


class Container(Runner, DockerOperator):
    def __init__(self, *, settings, **kwargs):
        super().__init__(image="set when the task runs", auto_remove="force", mount_tmp_dir=False, **kwargs)
        self.settings = settings

    def launch(self, context, variables, files):
        settings = self.settings(context)
        volumes = [volume.split(":") for volume in settings.pop("volumes", [])]
        for name, value in settings.items():
            setattr(self, name, value)
        # An image other than rowferry's gets only the variables that its task names.
        if "ROWFERRY_LOGFORMAT" in variables:
            inherited = client_variables()
            named = {path for name, path in inherited.items() if CLIENT_PATH_VARIABLE.match(name)}
            files = [*files, *(path for path in sorted(named - {*files, *self.folders}) if os.path.exists(path))]
            variables = {**inherited, **variables}
        own = [Mount(path, path, type="bind", read_only=path in files) for path in [*files, *self.folders]]
        if own:
            self.user = f"{os.getuid()}:{os.getgid()}"
        self.mounts = own + [
            Mount(
                inside,
                outside,
                type="bind" if outside.startswith("/") else "volume",
                read_only="ro" in "".join(mode).split(","),
            )
            for outside, inside, *mode in volumes
        ]
        self._private_environment = variables
        try:
            return 0, DockerOperator.execute(self, context)
        except DockerContainerFailedException as error:
            status = re.search(r"'StatusCode': (\d+)", str(error))
            return int(status[1]) if status else 1, (error.logs or [None])[-1]
        finally:
            self._private_environment = {}

    def on_kill(self):
        # After a timeout the container has been removed already.
        with suppress(NotFound):
            super().on_kill()
