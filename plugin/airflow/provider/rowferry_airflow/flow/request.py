"""An HTTP request, as plugin/run/request.ts sends it."""

import logging
from base64 import b64encode
from typing import Any

import httpx

from rowferry_airflow.errors import RowferryError
from rowferry_airflow.flow.scope import Scope
from rowferry_airflow.flow.step import Outcome, Step
from rowferry_airflow.flow.values import text, urlencode
from rowferry_airflow.relay import Relay, shorten

LARGEST_RESPONSE = 19 << 20
TIMEOUT = httpx.Timeout(300, connect=10)


def pairs_of(data: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, text(item)) for name, value in data.items() for item in (value if type(value) is list else [value])]


def form_of(data: dict[str, Any]) -> str:
    return "&".join(f"{urlencode(name)}={urlencode(value)}" for name, value in pairs_of(data))


def address_of(uri: str, params: dict[str, Any]) -> httpx.URL:
    """The errors do not quote the address, since the path of a webhook is its secret."""
    try:
        address = httpx.URL(uri.strip())
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https"):
        raise RowferryError('"uri" is not an address that starts with http:// or https://.')
    if address.userinfo:
        raise RowferryError('"uri" holds a user or a password. Give them in options.auth, with type: BASIC.')
    query = b"&".join(filter(None, [address.query, form_of(params).encode()]))
    return address.copy_with(raw_path=address.raw_path.partition(b"?")[0] + (query and b"?" + query))


def headers_of(request: dict[str, Any], scope: Scope) -> httpx.Headers:
    pairs = pairs_of(request.get("headers", {}))
    headers = httpx.Headers([(name, value.strip(" \t\r\n")) for name, value in pairs], encoding="latin-1")
    if auth := request.get("options", {}).get("auth"):
        login = b64encode(f"{auth.get('username', '')}:{auth.get('password', '')}".encode()).decode()
        scheme, token = ("Basic", login) if auth["type"] == "BASIC" else ("Bearer", auth.get("token", "").strip())
        scope.secrets.masker.add(token)
        headers["authorization"] = f"{scheme} {token}"
    is_form = "formData" in request
    kind = "application/x-www-form-urlencoded;charset=UTF-8" if is_form else request["contentType"]
    headers.setdefault("content-type", kind)
    return headers


def text_of(response: httpx.Response) -> str:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > LARGEST_RESPONSE:
            raise RowferryError("The response is larger than 19 MB. Download it with a shell command.")
    return body.decode(errors="replace")


class Request(Step):
    def __init__(self, *, request: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.request = request

    def work(self, scope: Scope) -> Outcome:
        request, masker = scope.render(self.request), scope.secrets.masker
        method, address = request.get("method", "GET"), address_of(request["uri"], request.get("params", {}))
        body = form_of(request["formData"]) if "formData" in request else request.get("body")
        call = f"{method} to {address.scheme}://{address.netloc.decode()}"
        # httpx would log the whole address.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        try:
            headers = headers_of(request, scope)
            with httpx.stream(
                method, address, headers=headers, content=body, follow_redirects=True, timeout=TIMEOUT
            ) as response:
                answer = text_of(response)
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            raise RowferryError(f"{call} failed: a header holds a character that no header can.") from None
        except httpx.HTTPError as error:
            raise RowferryError(f"{call} failed: {error or type(error).__name__}.") from None
        line = f"{call} got status {response.status_code}"
        if response.status_code >= 400 and not request.get("options", {}).get("allowFailed"):
            # A server may quote the path that it does not know, or a part of the token that it refuses.
            sent = [part for part in (address.path, address.query.decode()) if len(part) > 1]
            masker.add(*sent)
            masker.add_parts()
            quote = shorten(masker.mask(shorten(answer.strip(), 1000)), 300)
            raise RowferryError(f"{line}: {quote}" if quote else f"{line}.")
        Relay(masker).say(logging.INFO, line)
        received = {name: [value] for name, value in sorted(response.headers.items())}
        outputs = {"code": response.status_code, "body": answer, "headers": received, "uri": str(address)}
        return Outcome(outputs, published={"code": response.status_code})
