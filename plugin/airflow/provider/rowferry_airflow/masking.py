"""Masks secrets. Airflow masks only their plain spelling, only from five characters on, and not in XCom."""

import json
import re
from base64 import b64encode, urlsafe_b64encode
from typing import Any
from urllib.parse import quote, quote_plus

from airflow.sdk.log import mask_secret

MASK = "xxxxx"
# A shorter secret is masked only as a whole word, since it would turn up inside many ordinary words.
SHORTEST_INSIDE_WORDS = 6
MOST_LAYERS = 3
# A run of this many characters is taken for a part of a secret. A shorter one would match too much ordinary text.
PART_LENGTH = 12
SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def escaped(text: str) -> str:
    """Escapes text as the runner's log does, so that it cannot end a line or control a terminal."""
    safe = re.sub("[\0-\x1f\x7f-\x9f\u2028\u2029]", lambda c: SHORT_ESCAPES.get(c[0], f"\\u{ord(c[0]):04x}"), text)
    return re.sub(r"(?<=-)\|(?=-)", r"\\|", safe)


def quotings_of(text: str) -> list[str]:
    """The text as it stands in JSON, in the runner's JSON, and between SQL's quotes."""
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    doubled = [text.replace(mark, mark * 2) for mark in "'\""]
    return [text, in_json, in_json.replace("|", "\\u007c"), json.dumps(text)[1:-1], *doubled]


def pieces_of(secret: str) -> list[str]:
    """The secret's lines, and what base64 makes of it inside other text, where it has one of three spellings."""
    data = secret.encode(errors="replace")
    cores = [b64encode(bytes(n) + data).decode()[(n * 4 + 2) // 3 : (n + len(data)) * 4 // 3] for n in range(3)]
    lines = [line.strip() for line in secret.splitlines() if re.search(r"\w", line)]
    return lines + [core for core in cores if len(core) >= SHORTEST_INSIDE_WORDS]


def spellings_of(secret: str) -> list[str]:
    """A flow's tasks store indexes into this list in XCom, so it must not depend on the order of a set."""
    # A secret that was read from a file may be used without its last line break.
    plain = [secret, secret.strip() or secret]
    spellings = plain
    # A row's JSON may hold a cell of JSON, which may hold an array.
    for _ in range(MOST_LAYERS):
        spellings = list(dict.fromkeys(quoted for text in spellings for quoted in quotings_of(text)))
    for data in (text.encode(errors="replace") for text in plain):
        spellings += [quote(data, safe=""), quote(data, safe="!'()*"), quote_plus(data), data.hex()]
        spellings += [encode(data).decode().rstrip("=") for encode in (b64encode, urlsafe_b64encode)]
    return list(dict.fromkeys([*spellings, *map(escaped, spellings), *pieces_of(secret)]))


def pattern_for(spellings: list[str]) -> re.Pattern[str]:
    alternatives = [
        re.escape(text) if len(text) >= SHORTEST_INSIDE_WORDS else rf"(?<!\w){re.escape(text)}(?!\w)"
        for text in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile("|".join(alternatives) or "(?!)", re.ASCII)


def without_start_of(text: str, secret: str) -> str:
    """Masks the first part of a secret, in a message that the runner cut short in the middle of it."""
    head = secret[:SHORTEST_INSIDE_WORDS]
    at = text.find(head)
    while at >= 0:
        end = at + len(head)
        while end - at < len(secret) and text[end : end + 1] == secret[end - at]:
            end += 1
        cut = text.rfind("...", at + SHORTEST_INSIDE_WORDS, end + 3)
        if cut >= 0:
            text = text[:at] + MASK + text[cut:]
        at = text.find(head, at + 1)
    return text


class Masker:
    def __init__(self) -> None:
        self._spellings: set[str] = set()
        self._pattern = pattern_for([])
        self._secrets: set[str] = set()
        self._parts: set[str] = set()

    def add(self, *secrets: str | None) -> None:
        for secret in filter(None, secrets):
            mask_secret(secret)
            self._secrets.add(secret)
            self._spellings.update(spellings_of(secret))
            self._pattern = pattern_for(list(self._spellings))

    def add_parts(self) -> None:
        """From here on, parts of the secrets are masked too. A user's program may wrap or cut them."""
        for secret in self._secrets:
            for text in [secret, *pieces_of(secret), secret.encode(errors="replace").hex()]:
                self._parts.update(text[at : at + PART_LENGTH] for at in range(len(text) - PART_LENGTH + 1))

    def _without_parts(self, text: str) -> str:
        kept, done = [], 0
        for at in range(len(text)):
            if text[at : at + PART_LENGTH] in self._parts:
                kept.append(text[done:at] + MASK if at >= done else "")
                done = at + PART_LENGTH
        return "".join(kept) + text[done:]

    def mask_whole(self, text: str) -> str:
        return self._pattern.sub(MASK, text)

    def mask(self, text: str) -> str:
        text = self._without_parts(self.mask_whole(text)) if self._parts else self.mask_whole(text)
        for spelling in self._spellings if "..." in text else ():
            text = without_start_of(text, spelling)
        return text

    def mask_deep(self, value: Any) -> Any:
        """Keys are masked too, since a server may name a column after the value in it."""
        if isinstance(value, dict):
            return {self.mask(key): self.mask_deep(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_deep(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value
