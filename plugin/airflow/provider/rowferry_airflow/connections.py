"""Turns an Airflow Connection into one of rowferry's addresses.

An extra becomes a parameter of the URL. The runner honours a parameter, knows it to be harmless, or refuses it by name,
so no extra that asks for TLS can be lost on the way.
"""

import json
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

from airflow.sdk import Connection

from rowferry_airflow.errors import RowferryError

SCHEMES = {
    **{name: name for name in ("postgres", "mysql", "mariadb", "oracle", "clickhouse", "hana", "duckdb", "odbc")},
    **{name: name for name in ("redis", "opensearch", "elasticsearch")},
    "postgresql": "postgres",
    "mssql": "sqlserver",
    "sap_hana": "hana",
}

# These extras choose among the Python clients and their cursors, and say nothing about the server.
FOR_PYTHON = {
    *("cursor", "client", "sqlalchemy_scheme", "placeholder", "local_infile", "tds_version", "thick_mode", "threaded"),
    *("autocommit", "charset", "encoding", "nencoding", "fetch_decimals", "fetch_lobs"),
}
# Airflow's forms store these switches even when they are off.
IDLE_WHEN_OFF = {"iam", "redshift", "azure_conn_id"}

RENAMED = {
    "ca_cert": "sslrootcert",
    "ca_certs": "sslrootcert",
    "client_cert": "sslcert",
    "client_cert_key": "sslkey",
    "client_key": "sslkey",
    "ssl_certfile": "sslcert",
    "ssl_keyfile": "sslkey",
}

# For an extra that takes one of a few words, the parameters that each word stands for.
MEANINGS: dict[str, dict[str, dict[str, str]]] = {
    "encryption": {"off": {"ssl": "false"}, "request": {}, "require": {"requireSSL": "true"}},
    "verify": {"true": {"TrustServerCertificate": "false"}, "false": {"TrustServerCertificate": "true"}},
    "ssl_check_hostname": {"true": {"TrustServerCertificate": "false"}, "false": {}},
}

NAMES_FILE = re.compile(r"ssl_?(root_?cert|ca|ca_certs|cert|key|crl)|passfile|wallet_location|tns_admin", re.I)
NAMES_SECRET = re.compile(r"pass(word|wd|phrase)|pwd|secret|token", re.I)


@dataclass
class Address:
    # The password is not in it, unless an extra holds one.
    url: str
    password: str | None = None
    # The worker's files that the URL names, such as certificates.
    files: list[str] = field(default_factory=list)
    # The password, and any extra that is as secret.
    secrets: list[str] = field(default_factory=list)


def extras_of(connection: Connection) -> dict[str, Any]:
    """Airflow's own reader takes broken JSON for no extras at all, which could drop a TLS setting."""
    try:
        extras = json.loads(connection.extra or "{}")
    except ValueError:
        extras = None
    if not isinstance(extras, dict):
        raise RowferryError(f"The extra of the Connection {connection.conn_id} is not a JSON object. Correct it.")
    return {name: value for name, value in extras.items() if value not in (None, "", {})}


def parameters_of(extras: dict[str, Any]) -> list[tuple[str, str]]:
    parameters: list[tuple[str, str]] = []
    for name, value in extras.items():
        text = value if isinstance(value, str) else json.dumps(value)
        if name == "ssl" and text.startswith("{"):
            parameters += parameters_of({f"ssl{key}": item for key, item in json.loads(text).items()})
        elif text.lower() in MEANINGS.get(name, {}):
            parameters += MEANINGS[name][text.lower()].items()
        elif name not in FOR_PYTHON and not (name in IDLE_WHEN_OFF and text.lower() == "false"):
            parameters.append((RENAMED.get(name, name), text))
    return parameters


def is_database(connection: Connection) -> bool:
    return connection.conn_type in SCHEMES


def address_of(connection: Connection, database: str | None = None, *, whole: bool = False) -> Address:
    """`database` replaces the Connection's own. With `whole`, the URL holds the password too."""
    if not is_database(connection):
        raise RowferryError(
            f"The Connection {connection.conn_id} has the type {connection.conn_type}. "
            f"Give it one of these: {', '.join(sorted(SCHEMES))}."
        )
    scheme = SCHEMES[str(connection.conn_type)]
    extras, host, schema = extras_of(connection), (connection.host or "").strip(), connection.schema or ""
    if scheme == "duckdb":
        path = extras.pop("database", host or schema)
        if extras:
            raise RowferryError(f"The Connection {connection.conn_id} has extras that DuckDB files do not take.")
        return Address(f"duckdb:{database or path}")
    if scheme in ("opensearch", "elasticsearch"):
        # Their hooks take the protocol from the schema, or from the start of the host.
        protocol, _, host = host.rpartition("://")
        scheme, schema = "+".join(filter(None, [scheme, protocol or schema])), ""
    elif scheme == "oracle" and schema and extras.keys() & {"service_name", "sid"}:
        extras, schema = {"current_schema": schema, **extras}, ""
    elif scheme == "redis":
        schema = str(extras.pop("db", schema))
    if host.startswith("/") or "\\" in host:
        extras, host = {"host": host, **extras}, ""
    elif re.search(r"[/@?#\s]", host) or (connection.port and re.fullmatch(r"[^:]+:\d+", host)):
        # In the URL, a part of it would be taken for the server, which would then be sent the password.
        raise RowferryError(f"The host of the Connection {connection.conn_id} holds more than a name. Leave just that.")

    parameters = parameters_of(extras)
    secrets = [value for name, value in parameters if NAMES_SECRET.search(name) or "PRIVATE KEY" in value]
    secrets += filter(None, [connection.password])
    login = quote(connection.login or "", safe="")
    if whole and connection.password:
        login += f":{quote(connection.password, safe='')}"
    server = f"[{host}]" if host.count(":") > 1 and not host.startswith("[") else host
    if connection.port and host:
        server += f":{connection.port}"
    elif connection.port:
        parameters.append(("port", str(connection.port)))
    query = urlencode(parameters, quote_via=quote)
    url = f"{scheme}://{login}{'@' if login else ''}{server}/{quote(database or schema, safe='')}"
    files = [value for name, value in parameters if NAMES_FILE.fullmatch(name) and os.path.isabs(value)]
    return Address(f"{url}?{query}" if query else url, None if whole else connection.password, files, secrets)
