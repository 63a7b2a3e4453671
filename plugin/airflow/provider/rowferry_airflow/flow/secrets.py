import json
import re
from typing import Any
from urllib.parse import unquote

from airflow.sdk import Connection, Variable
from airflow.sdk.exceptions import AirflowNotFoundException

from rowferry_airflow.connections import address_of, is_database
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.masking import Masker, pattern_for, spellings_of

IN_URL = re.compile(r"://[^:/@]*:([^@]+)@")
IN_SETTING = re.compile(r"""\b(?:password|pwd)\s*=\s*['"{]?([^;&]+?)['"}]?(?=[;&]|\s+\w+=|$)""", re.I)


class Secrets:
    """The secrets that one task has read."""

    def __init__(self) -> None:
        self.masker = Masker()
        # The worker's files that the Connections name, such as certificates.
        self.files: list[str] = []
        # Each secret, followed by the parts of it that are secret by themselves.
        self._values: dict[str, list[str]] = {}

    def _look_up(self, name: str) -> list[str]:
        if (value := Variable.get(name, default=None)) is not None:
            # A script may take the password out of an address.
            return [str(value), *map(unquote, IN_URL.findall(str(value))), *IN_SETTING.findall(str(value))]
        try:
            connection = Connection.get(name)
        except AirflowNotFoundException:
            raise RowferryError(f"The secret {name} is missing. Add a Connection or a Variable of that name.") from None
        if is_database(connection):
            address = address_of(connection, whole=True)
            self.files += address.files
            return [address.url, *address.secrets]
        if not connection.password:
            raise RowferryError(f"The Connection {name} is no database's, so its password is the secret. It has none.")
        return [connection.password]

    def get(self, name: str) -> str:
        if name not in self._values:
            self._values[name] = self._look_up(name)
            self.masker.add(*self._values[name])
        return self._values[name][0]

    def _spellings(self, name: str) -> list[str]:
        return [spelling for part in self._values[name] for spelling in spellings_of(part)] if self.get(name) else []

    def seal(self, value: Any) -> Any:
        """Prepares a value for XCom. Later tasks need it as it is, so a secret in it is replaced by a reference.

        Text becomes a list of pieces and references. Lists and mappings are marked, so no data can pass for one.
        """
        references = {
            spelling: [name, index] for name in self._values for index, spelling in enumerate(self._spellings(name))
        }
        pattern = re.compile(f"({pattern_for(list(references)).pattern})", re.ASCII)

        def sealed(item: Any) -> Any:
            if isinstance(item, dict):
                return {"mapping": [[sealed(key), sealed(inner)] for key, inner in item.items()]}
            if isinstance(item, list):
                return {"list": [sealed(inner) for inner in item]}
            if not isinstance(item, str):
                return item
            return [
                references[one] if i % 2 else self.masker.mask_whole(one) for i, one in enumerate(pattern.split(item))
            ]

        # As text, it is safe from a database that reorders keys or refuses a NUL character in JSON.
        return json.dumps(sealed(value))

    def unseal(self, stored: str) -> Any:
        def opened(item: Any) -> Any:
            if isinstance(item, list):
                return "".join(one if isinstance(one, str) else self._spellings(one[0])[one[1]] for one in item)
            if isinstance(item, dict) and "list" in item:
                return [opened(inner) for inner in item["list"]]
            return {opened(key): opened(inner) for key, inner in item["mapping"]} if isinstance(item, dict) else item

        return opened(json.loads(stored))
