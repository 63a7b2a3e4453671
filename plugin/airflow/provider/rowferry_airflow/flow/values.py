"""The values of a flow's expressions, as plugin/flow/render.ts defines them."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from urllib.parse import quote_plus

from rowferry_airflow.errors import RowferryError
from rowferry_airflow.json_text import to_json

NUMERAL = re.compile(r"[+-]?(?=\.?\d)\d*(\.\d*)?(e[+-]?\d{1,3})?", re.I | re.A)


class Missing(RowferryError):
    pass


def text(*parts: Any) -> str:
    return "".join(part if isinstance(part, str) else to_json(part) for part in parts if part is not None)


def at(value: Any, path: str, *keys: Any) -> Any:
    for key in map(text, keys):
        path += f".{key}"
        if isinstance(value, list):
            value = {"length": len(value), **{str(index): item for index, item in enumerate(value)}}
        if not isinstance(value, dict) or key not in value:
            raise Missing(f'"{path}" has no value. Check the name, or give a fallback with ??.')
        value = value[key]
    return value


def fallback(first: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    try:
        value = first()
    except Missing:
        value = None
    return otherwise() if value is None else value


def is_true(value: Any) -> bool:
    return not re.fullmatch(r"|false|-?0(\.0+)?", text(value).strip().lower())


def numeral(value: Any) -> Decimal | None:
    return Decimal(text(value)) if NUMERAL.fullmatch(text(value)) else None


def number(value: Any) -> Decimal | None:
    if value is not None and numeral(value) is None:
        raise RowferryError(f'"{text(value)}" is not a number, so "number" cannot read it.')
    return numeral(value)


def order_of(left: Any, right: Any, equates: bool) -> int | None:
    sides = (left, right)
    spell_numbers = not equates and all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text(side)) for side in sides)
    a: Any
    b: Any
    if spell_numbers or any(type(side) in (int, float, Decimal) for side in sides):
        a, b = (numeral(int(side) if isinstance(side, bool) else text(side).strip(" ")) for side in sides)
    else:
        # JavaScript orders text by its UTF-16 units.
        a, b = (None if side is None else text(side).encode("utf-16-be", "surrogatepass") for side in sides)
    return None if a is None or b is None else int(a > b) - int(a < b)


def compare(left: Any, how: str, right: Any) -> bool:
    equates = how in ("==", "!=")
    order = order_of(left, right, equates)
    if equates:
        return (order == 0 or (left is None and right is None)) == (how == "==")
    if order is None:
        a, b = ("null" if side is None else text(side) for side in (left, right))
        raise RowferryError(f'Cannot order "{a}" and "{b}".')
    return {"<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[how]


def in_json(value: Any) -> str:
    return to_json(text(value))[1:-1]


def urlencode(value: Any) -> str:
    return quote_plus(text(value), safe="*", errors="replace").replace("~", "%7E")
