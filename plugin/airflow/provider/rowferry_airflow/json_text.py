"""JSON as `flow run` reads and writes it."""

import json
import re
from decimal import Decimal
from typing import Any

STRING_OR_NUMBER = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')


def float_text(value: float) -> str:
    """Writes a number as JavaScript does."""
    exact = Decimal(repr(value + 0.0)).normalize()
    return format(exact, "f" if -7 < exact.adjusted() < 21 else "e")


def to_json(value: Any) -> str:
    if isinstance(value, dict):
        # JavaScript lists the keys that are whole numbers first.
        keys = sorted(value, key=lambda key: int(key) if re.fullmatch(r"0|[1-9][0-9]{0,8}", key) else 10**9)
        return "{" + ",".join(f"{to_json(key)}:{to_json(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(to_json, value))}]"
    if isinstance(value, Decimal):
        return format(value if value else abs(value), "f")
    return float_text(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def read_json(source: str) -> Any:
    """Raises ValueError if the text is not JSON. A number that a double would change, such as a long id, stays text."""

    def exact(token: re.Match[str]) -> str:
        return token[0] if token[0][0] == '"' or float_text(float(token[0])) == token[0] else f'"{token[0]}"'

    json.loads(source, parse_constant=int)
    return json.loads(STRING_OR_NUMBER.sub(exact, source))
