import json
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from rowferry_airflow.constants import DEFAULT_IMAGE
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.runners.base import (
    GRACE_SECONDS,
    TASK_LABEL,
    Launch,
    Pull,
    Runner,
    Running,
    importing,
    lies_within,
)

PULL_POLICIES = {"IF_NOT_PRESENT": "IfNotPresent", "ALWAYS": "Always", "NEVER": "Never"}


def files_at(paths: list[str]) -> list[Path]:
    found = [file for path in map(Path, paths) for file in (path.iterdir() if path.is_dir() else [path])]
    return sorted({file for file in found if file.is_file()})


@dataclass(frozen=True, kw_only=True)
class Kubernetes(Runner):
    """Runs a job in a pod. Its settings and the worker's files reach it through a Secret that the pod owns.

    :param kubernetes_conn_id: The Connection to the cluster. By default it is `kubernetes_default`, if that exists.
    :param namespace: By default it is the Connection's, or else `default`.
    :param memory: A number of bytes.
    :param pod: A manifest to start from, for a service account or volumes, say. The job is its first container.
    :param startup_timeout: The seconds for which the pod may be pending.
    """

    image: str = DEFAULT_IMAGE
    kubernetes_conn_id: str | None = None
    namespace: str | None = None
    pull: Pull = "IF_NOT_PRESENT"
    cpus: float | None = None
    memory: int | None = None
    pod: Mapping[str, Any] = field(default_factory=dict)
    startup_timeout: float = 600

    def keeps(self, path: str) -> bool:
        spec = self.pod.get("spec", {})
        lasting = {volume["name"] for volume in spec.get("volumes", []) if "emptyDir" not in volume}
        mounts = spec.get("containers", [{}])[0].get("volumeMounts", [])
        return lies_within(path, [mount["mountPath"] for mount in mounts if mount["name"] in lasting])

    def _manifest(self, name: str, launch: Launch, files: list[Path]) -> dict[str, Any]:
        pod = deepcopy(dict(self.pod))
        metadata, spec = pod.setdefault("metadata", {}), pod.setdefault("spec", {})
        metadata.update(name=name, labels={**metadata.get("labels", {}), TASK_LABEL: launch.label})
        # A service called rowferry would otherwise set variables that the runner takes for settings.
        spec.update(restartPolicy="Never", enableServiceLinks=False, terminationGracePeriodSeconds=GRACE_SECONDS)
        container = spec.setdefault("containers", [{}])[0]
        container.setdefault("name", "rowferry")
        container.update(image=self.image, imagePullPolicy=PULL_POLICIES[self.pull], args=launch.args)
        container.setdefault("env", []).extend(
            {"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": variable}}}
            for variable in launch.env
        )
        if limits := {key: str(value) for key, value in (("cpu", self.cpus), ("memory", self.memory)) if value}:
            container.setdefault("resources", {}).setdefault("limits", {}).update(limits)
        if files:
            spec.setdefault("volumes", []).append({"name": "rowferry-files", "secret": {"secretName": name}})
            container.setdefault("volumeMounts", []).extend(
                {"name": "rowferry-files", "mountPath": str(file), "subPath": f"file-{index}", "readOnly": True}
                for index, file in enumerate(files)
            )
        return pod

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Running]:
        with importing("kubernetes"):
            from airflow.providers.cncf.kubernetes.hooks.kubernetes import KubernetesHook
            from kubernetes.client.exceptions import ApiException

            from rowferry_airflow.runners.pod import Pod, remove_pods
        hook = KubernetesHook(conn_id=self.kubernetes_conn_id)
        api, namespace = hook.core_v1_client, self.namespace or hook.get_namespace() or "default"
        name, files = f"rowferry-{uuid4().hex[:16]}", files_at(launch.reads)
        manifest = self._manifest(name, launch, files)
        data = {variable: value.encode() for variable, value in launch.env.items()}
        data.update({f"file-{index}": file.read_bytes() for index, file in enumerate(files)})
        try:
            # An earlier try whose worker died has left its pod running.
            remove_pods(api, namespace, launch.label)
            pod = Pod(api, namespace, name, manifest["spec"]["containers"][0]["name"], self.startup_timeout)
            try:
                # The pod comes first and waits, so that there is never a Secret without an owner to be removed with.
                created = api.create_namespaced_pod(namespace, manifest)
                owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": created.metadata.uid}
                secret = {
                    "metadata": {"name": name, "labels": {TASK_LABEL: launch.label}, "ownerReferences": [owner]},
                    "immutable": True,
                    "data": {key: b64encode(value).decode() for key, value in data.items()},
                }
                api.create_namespaced_secret(namespace, secret)
                yield Running(pod.follow, pod.stop)
            finally:
                pod.remove()
        except ApiException as error:
            is_status = str(error.body).startswith("{")
            cause = json.loads(error.body).get("message") if is_status else error.reason
            raise RowferryError(f"Kubernetes refused a request: {cause}") from None
