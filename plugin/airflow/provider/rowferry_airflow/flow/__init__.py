"""What compiled DAGs import. Hand-written DAGs use `rowferry_airflow.operators`."""

from rowferry_airflow.flow.dates import date, date_add, now
from rowferry_airflow.flow.gates import Gate, If, Join, Start, Subflow, Turn, Values, group, mapped
from rowferry_airflow.flow.request import Request
from rowferry_airflow.flow.scope import Secret
from rowferry_airflow.flow.tasks import Commands, Container, Fail, Job, Log
from rowferry_airflow.flow.values import compare, fallback, in_json, is_true, number, text, urlencode
from rowferry_airflow.json_text import to_json

__all__ = [
    "Commands",
    "Container",
    "Fail",
    "Gate",
    "If",
    "Job",
    "Join",
    "Log",
    "Request",
    "Secret",
    "Start",
    "Subflow",
    "Turn",
    "Values",
    "compare",
    "date",
    "date_add",
    "fallback",
    "group",
    "in_json",
    "is_true",
    "mapped",
    "now",
    "number",
    "text",
    "to_json",
    "urlencode",
]
