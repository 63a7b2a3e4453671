"""What needs no scheduler. These run in the environment that the wheel was installed into."""

import json
import os
import signal
import tracemalloc
import unittest
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from queue import Queue
from typing import Any

from airflow.sdk import Connection

from rowferry_airflow.connections import address_of
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.masking import Masker
from rowferry_airflow.operators import TransferOperator
from rowferry_airflow.runners.base import LONGEST_LINE, Lines
from rowferry_airflow.runners.process import spawn

ADDRESSES: list[tuple[str, dict[str, Any], dict[str, Any], str]] = [
    ("postgres", {"host": "/run/pg", "port": 5433}, {"iam": False}, "postgres://me@/?host=%2Frun%2Fpg&port=5433"),
    ("postgres", {"host": "::1", "schema": "a/b"}, {"iam": True}, "postgres://me@[::1]/a%2Fb?iam=true"),
    ("mysql", {}, {"ssl": {"ca": "/ca"}, "cursor": "sscursor"}, "mysql://me@db/?sslca=%2Fca"),
    ("mysql", {}, {"ssl": '{"cipher": "X"}', "ssl_mode": "VERIFY_CA"}, "mysql://me@db/?sslcipher=X&ssl_mode=VERIFY_CA"),
    ("mysql", {"host": " db "}, {"ssl": {}, "charset": "utf8"}, "mysql://me@db/"),
    ("mssql", {}, {"charset": "UTF-8", "autocommit": True}, "sqlserver://me@db/"),
    ("mssql", {"port": 1433}, {"encryption": "require"}, "sqlserver://me@db:1433/?requireSSL=true"),
    ("oracle", {"schema": "HR"}, {"service_name": "shop"}, "oracle://me@db/?current_schema=HR&service_name=shop"),
    ("clickhouse", {}, {"secure": True, "ca_cert": "/ca"}, "clickhouse://me@db/?secure=true&sslrootcert=%2Fca"),
    ("redis", {}, {"db": 2, "ssl": True, "ssl_keyfile": "/k"}, "redis://me@db/2?ssl=true&sslkey=%2Fk"),
    ("elasticsearch", {"schema": "https"}, {}, "elasticsearch+https://me@db/"),
    ("opensearch", {"host": "http://db"}, {"use_ssl": True}, "opensearch+http://me@db/?use_ssl=true"),
    ("duckdb", {"host": "/data/a.duckdb"}, {}, "duckdb:/data/a.duckdb"),
]


class ProviderTest(unittest.TestCase):
    def test_is_typed(self) -> None:
        self.assertTrue(files("rowferry_airflow").joinpath("py.typed").is_file())

    def test_addresses(self) -> None:
        for kind, fields, extra, url in ADDRESSES:
            with self.subTest(url):
                fields = {"host": "db", "login": "me", "password": "p@ss", "extra": json.dumps(extra), **fields}
                self.assertEqual(address_of(Connection(conn_id="c", conn_type=kind, **fields)).url, url)

    def test_refuses_what_it_cannot_read(self) -> None:
        with self.assertRaisesRegex(RowferryError, "not a JSON object"):
            address_of(Connection(conn_id="c", conn_type="postgres", extra="sslmode=require"))
        with self.assertRaisesRegex(RowferryError, "has the type http"):
            address_of(Connection(conn_id="c", conn_type="http"))
        for host in ("postgres://db", "db:5432", "me@db", "db/shop"):
            with self.subTest(host), self.assertRaisesRegex(RowferryError, "more than a name"):
                address_of(Connection(conn_id="c", conn_type="postgres", host=host, port=5432))

    def test_a_stop_gives_grace_to_children_and_does_not_wait_for_a_daemon(self) -> None:
        child = "trap 'sleep 0.3; echo tidied; exit' TERM; echo ready; while :; do sleep 0.1; done"
        script = f"setsid sh -c 'echo $$; exec sleep 600' & sh -c \"{child}\" & wait"
        lines: Queue[str] = Queue()
        with ThreadPoolExecutor(1) as pool, spawn(["sh", "-c", script], dict(os.environ)) as running:
            following = pool.submit(running.follow, lambda line, _: lines.put(line))
            daemon = int(min(lines.get(), lines.get()))
            try:
                running.stop()
                self.assertEqual(following.result(120), 128 + signal.SIGTERM)
            finally:
                os.kill(daemon, signal.SIGKILL)
        self.assertIn("tidied", lines.queue)

    def test_refuses_a_written_password(self) -> None:
        with self.assertRaisesRegex(ValueError, "Use source_conn_id"):
            TransferOperator(task_id="t", source="mysql://me:secret@db/shop")

    def test_masks_encoded_and_cut_secrets(self) -> None:
        masker = Masker()
        masker.add('top "secret"', "pw")
        said = r'top \"secret\" top%20%22secret%22 dG9wICJzZWNyZXQi top "sec... pw upward'
        self.assertEqual(masker.mask(said), "xxxxx xxxxx xxxxx xxxxx... xxxxx upward")
        self.assertNotIn("secret", masker.mask(json.dumps({"cell": json.dumps(['top "secret"'])})))

    def test_masks_what_a_script_makes_of_a_secret(self) -> None:
        masker = Masker()
        masker.add("first-line-of-a-key\nsecond")
        masker.add_parts()
        inside = b64encode(b"me:" + b"?first-line-of-a-key\nsecond").decode()
        self.assertEqual(masker.mask("second, and line-of-a-key."), "xxxxx, and xxxxx.")
        self.assertNotIn(inside[8:20], masker.mask(inside))

    def test_an_endless_line_takes_bounded_memory(self) -> None:
        lengths: list[int] = []
        lines, chunk = Lines(lambda line, _: lengths.append(len(line)), "stdout"), b"x" * (1 << 20)
        tracemalloc.start()
        for _ in range(200):
            lines.feed(chunk)
        lines.feed(b"\nab\r\n")
        self.assertLess(tracemalloc.get_traced_memory()[1], 4 * LONGEST_LINE)
        self.assertEqual(lengths, [LONGEST_LINE, 2])
