"""The assets for the tables that a job names. They are known without a look at any Connection or database."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from airflow.sdk import Asset, BaseOperator

UNKNOWN = "{{"


def table_asset(place: str, table: str) -> Asset:
    """`place` is a Connection's id, and `table` is spelled as in the task, as `orders` or `sales.orders`."""
    uri = f"rowferry://{quote(place, safe='')}/{quote(table, safe='')}"
    return Asset(name=uri, uri=uri)


def place_of(address: str) -> str:
    """A server's or a DuckDB file's address, without its login and parameters. It is empty for anything else."""
    found = re.fullmatch(r"(?!s3:|file:)[\w+]+://(?:.*@)?([^?]*).*|(duckdb:.*)", address, re.S)
    return (found[1] or found[2] or "") if found else ""


def entries_of(tables: str) -> list[dict[str, Any]]:
    try:
        items = json.loads(tables) if tables.startswith("[") else tables.split(",")
    except ValueError:
        return []
    entries = [item if isinstance(item, dict) else {"name": str(item).strip()} for item in items]
    return [entry for entry in entries if not re.search(r"[*?%]", str(entry.get("name", "*")))]


def tables_in(env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields the source's and the target's name of each table. A name is empty if there is none."""

    def setting(name: str) -> str:
        return env.get(f"ROWFERRY_{name.upper()}", "")

    if setting("excludeTables") or setting("onlyTables"):
        return
    for entry in entries_of(setting("tables")) if setting("tables") else [{"name": setting("sourceTable")}]:
        name, schema = str(entry["name"]), setting("sourceSchema")
        own = name if schema or UNKNOWN in name else name.rpartition(".")[2]
        own = {"lower": own.lower(), "upper": own.upper()}.get(entry.get("nameCase", setting("nameCase")), own)
        target = entry.get("targetTable") or setting("targetTable") or own
        target_schema = entry.get("targetSchema") or setting("targetSchema")
        yield (
            f"{schema}.{name}" if schema and name else name,
            f"{target_schema}.{target}" if target_schema and target else str(target),
        )


class TableAssets:
    """Keeps an operator's inlets and outlets: the user's own, and those of its tables as far as they are known."""

    def __init__(self, operator: BaseOperator, command: str) -> None:
        self._command = command
        self._own = (list(operator.inlets), list(operator.outlets))

    def declare(self, operator: BaseOperator, source: str, target: str, env: Mapping[str, str]) -> None:
        def assets(place: str, tables: list[str]) -> list[Asset]:
            known = [table for table in tables if place and table and not re.search(r"\{[{%]", place + table)]
            return [table_asset(place, table) for table in dict.fromkeys(known)]

        names = list(tables_in(env))
        sources, targets = assets(source, [one for one, _ in names]), assets(target, [one for _, one in names])
        only_looks = any(
            re.fullmatch("true|yes|1", env.get(f"ROWFERRY_{name}", ""), re.I) for name in ("DRYRUN", "CHECK")
        )
        if self._command == "diff" or only_looks or env.get("ROWFERRY_ACTION", "").lower() in ("status", "drop"):
            sources, targets = sources + targets, []
        operator.inlets, operator.outlets = self._own[0] + sources, self._own[1] + targets
