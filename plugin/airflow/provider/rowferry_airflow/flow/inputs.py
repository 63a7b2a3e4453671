"""Reads a flow's inputs from text, as plugin/flow/inputs.ts does."""

import re
from collections.abc import Mapping
from typing import Any

from rowferry_airflow.errors import RowferryError
from rowferry_airflow.flow.dates import time_in
from rowferry_airflow.flow.values import text
from rowferry_airflow.json_text import read_json

FORMS = {
    "INT": r"-?[0-9]{1,15}",
    "FLOAT": r"-?[0-9]+(\.[0-9]+)?",
    "BOOL": r"(?i)true|false",
    "BOOLEAN": r"(?i)true|false",
    "DATE": r"\d{4}-\d\d-\d\d",
    "DATETIME": r"\d{4}-\d\d-\d\dT.*",
    "ARRAY": r"\s*\[.*",
    "MULTISELECT": r"\s*\[.*",
}


def typed(kind: str, given: str) -> Any:
    if not re.fullmatch(FORMS.get(kind, ".*"), given, re.S):
        raise ValueError
    if kind in ("INT", "FLOAT"):
        return int(given) if kind == "INT" else float(given)
    if kind.startswith("BOOL"):
        return given.lower() == "true"
    if kind.startswith("DATE"):
        time_in("UTC", given)
    return read_json(given) if kind in ("ARRAY", "MULTISELECT", "JSON") else given


def read_input(spec: Mapping[str, Any], given: Any) -> Any:
    """The error does not quote the value, which may be a secret."""

    def refusal(expected: str) -> RowferryError:
        return RowferryError(f'The input "{spec["id"]}" takes {expected}.')

    if given is None:
        if spec.get("required") is False:
            return None
        raise refusal("a value, since it is required")
    try:
        value = typed(spec["type"], text(given))
    except (ValueError, RowferryError):
        raise refusal(f"a value of type {spec['type']}") from None
    if "values" in spec and not {*map(text, value if isinstance(value, list) else [value])} <= {*spec["values"]}:
        raise refusal(f"one of {', '.join(spec['values'])}")
    least, most = spec.get("min", float("-inf")), spec.get("max", float("inf"))
    if type(value) in (int, float) and not least <= value <= most:
        raise refusal(f"a number from {least} to {most}")
    if "validator" in spec and not re.fullmatch(spec["validator"], text(given), re.A):
        raise refusal(f"text that matches {spec['validator']}")
    return value
