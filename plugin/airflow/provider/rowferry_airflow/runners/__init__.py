"""Where a job runs. Docker and Kubernetes import their providers only when a task starts."""

from rowferry_airflow.runners.base import Runner
from rowferry_airflow.runners.docker import Docker
from rowferry_airflow.runners.kubernetes import Kubernetes
from rowferry_airflow.runners.process import Process

__all__ = ["Docker", "Kubernetes", "Process", "Runner"]
