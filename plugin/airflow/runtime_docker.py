import re

from airflow.providers.docker.exceptions import DockerContainerFailedException
from airflow.providers.docker.operators.docker import DockerOperator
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
        self.mounts = [Mount(path, path, type="bind", read_only=True) for path in files] + [
            Mount(inside, outside, type="bind" if outside.startswith("/") else "volume", read_only=mode == ["ro"])
            for outside, inside, *mode in volumes
        ]
        if self.mounts and not self.user:
            self.user = f"{os.getuid()}:{os.getgid()}"
        self._private_environment = variables
        try:
            return 0, DockerOperator.execute(self, context)
        except DockerContainerFailedException as error:
            status = re.search(r"'StatusCode': (\d+)", str(error))
            return int(status[1]) if status else 1, (error.logs or [None])[-1]
        finally:
            self._private_environment = {}
