"""The dates of a flow's expressions, as plugin/flow/dates.ts defines them."""

import re
from calendar import monthrange
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from rowferry_airflow.errors import RowferryError
from rowferry_airflow.flow.values import text


def zone_named(name: str) -> tzinfo | None:
    if fixed := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?", name, re.I):
        return datetime.strptime(f"{fixed[1]}{int(fixed[2]):02}{fixed[3] or '00'}", "%z").tzinfo
    return UTC if name.upper() == "UTC" else ZoneInfo(name)


def from_iso(value: str) -> datetime:
    """Python lacks some of ISO 8601's forms, and takes any character between the date and the time."""
    found = re.fullmatch(r"(\d{4}[\dW-]*)([Tt]\S+)?", re.sub(r"(?<=^\d{4}-\d\d-\d\d) (?=\d)", "T", value))
    if not found:
        raise ValueError
    day, clock = found[1], found[2] or ""
    if re.fullmatch(r"\d{4}-?\d{3}", day):
        day = datetime.strptime(day.replace("-", ""), "%Y%j").date().isoformat()
    day += {4: "-01-01", 7: "" if "W" in day else "-01"}.get(len(day), "")
    if re.fullmatch(r"[Tt]24[0:.,]*([Zz+-].*)?", clock):
        return datetime.fromisoformat(f"{day}T00{clock[3:]}") + timedelta(days=1)
    return datetime.fromisoformat(day + clock)


def time_in(zone: str, value: str) -> datetime:
    """A time without an offset is in `zone`. A skipped time moves forward, and a repeated one is the first."""
    try:
        time, place = from_iso(value), zone_named(zone)
        return time.replace(tzinfo=time.tzinfo or place).astimezone(UTC).astimezone(place)
    except (ValueError, KeyError, OverflowError):
        message = f'Cannot format "{value}" as a date in {zone}. It must be ISO 8601, in a known zone.'
        raise RowferryError(message) from None


def iso(time: datetime, timespec: str = "microseconds") -> str:
    # An offset from before standard time has seconds, which ISO 8601 does not.
    return re.sub(r"([+-]\d\d:\d\d):\d\d$", r"\1", time.isoformat(timespec=timespec)).replace("+00:00", "Z")


def now() -> str:
    return iso(datetime.now(UTC))


def date(value: Any, pattern: str, zone: str) -> str:
    time = time_in(zone, text(value))
    # The C library does not pad a year.
    return re.sub("%.", lambda code: f"{time.year:04}" if code[0] == "%Y" else time.strftime(code[0]), pattern)


def plus(time: datetime, amount: int, unit: str) -> datetime:
    if unit in ("SECONDS", "MINUTES", "HOURS"):
        return time.astimezone(UTC) + timedelta(**{unit.lower(): amount})
    if unit in ("DAYS", "WEEKS"):
        moved = time + timedelta(**{unit.lower(): amount})
    else:
        year, month = divmod(time.year * 12 + time.month - 1 + amount * (12 if unit == "YEARS" else 1), 12)
        moved = time.replace(year=year, month=month + 1, day=min(time.day, monthrange(year, month + 1)[1]))
    # In an hour that the clocks repeat, the time keeps the offset that it had.
    early, late = moved.replace(fold=0), moved.replace(fold=1)
    is_repeated = early.timestamp() < late.timestamp()
    return late if is_repeated and late.utcoffset() == time.utcoffset() else early


def date_add(value: Any, amount: Any, unit: str, zone: str) -> str:
    time = time_in(zone, text(value))
    try:
        if not re.fullmatch(r"-?[0-9]{1,12}", text(amount)):
            raise ValueError
        return iso(plus(time, int(text(amount)), unit).astimezone(UTC).astimezone(time.tzinfo))
    except (ValueError, OverflowError):
        raise RowferryError(
            f'Cannot add "{text(amount)}" {unit} to "{text(value)}". '
            "Give a whole number that keeps the year within 1 to 9999."
        ) from None
