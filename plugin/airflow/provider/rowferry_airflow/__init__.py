"""rowferry's provider for Airflow. Airflow imports this module while it starts, so it must not import Airflow."""

import re

from rowferry_airflow.constants import VERSION

__version__ = VERSION


def get_provider_info() -> dict[str, object]:
    return {
        "package-name": "rowferry-airflow",
        "name": "rowferry",
        "description": "Moves tables between databases and files.",
        "operators": [{"integration-name": "rowferry", "python-modules": ["rowferry_airflow.operators"]}],
    }


def require(version: str) -> None:
    """A compiled DAG calls this with its compiler's version, before it imports anything else of the provider."""

    def numbers(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", text)[:3]]

    if numbers(VERSION) < numbers(version):
        raise ImportError(
            f"This DAG was compiled by rowferry {version}, and the provider rowferry-airflow is at {VERSION}. "
            f"Upgrade the provider, or compile the flow with rowferry {VERSION}."
        )
