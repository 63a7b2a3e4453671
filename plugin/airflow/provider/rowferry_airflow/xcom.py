import re
from collections.abc import Mapping
from typing import Any

from airflow.sdk import Context

# Under this key, each task of a compiled DAG leaves its record.
RECORD_KEY = "_flow"


def storable(value: Any) -> Any:
    """Airflow's database refuses these characters, which would fail a task whose job has committed."""
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return re.sub("[\0\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value


def push_outputs(context: Context, outputs: Mapping[str, Any]) -> dict[str, Any]:
    """Pushes each output under its own name, unless that is taken. Returns them all, as the task's return value."""
    stored: dict[str, Any] = storable(dict(outputs))
    for key, value in stored.items():
        if key not in (RECORD_KEY, "return_value"):
            context["ti"].xcom_push(key, value)
    return stored
