"""Posts the nightly report. A webhook's URL is its password, so no message and no stored row ever holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import requests

from ...common.errors import InputError, WorkError
from ...db.changes import News
from .text import by_section, chat_text

MOST_CHANGES_POSTED = 200
_SECONDS_TO_ANSWER = 30
_CAUSES = (
    (requests.Timeout, f"it did not answer in {_SECONDS_TO_ANSWER} s"),
    (requests.exceptions.SSLError, "its TLS certificate or handshake was refused"),
    (requests.exceptions.ProxyError, "the proxy could not reach it"),
    (requests.ConnectionError, "its host is unknown, or refused or dropped the connection"),
)


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)

    def __post_init__(self) -> None:
        try:
            requests.Request("POST", self.url).prepare()
            valid = urlsplit(self.url).scheme in ("http", "https")
        except ValueError:
            valid = False
        if not valid:
            raise InputError("the webhook is not an http:// or https:// URL.")

    def post(self, changes: Sequence[News]) -> None:
        first = [change for rows in by_section(changes).values() for change in rows][:MOST_CHANGES_POSTED]
        body = {"text": chat_text(changes), "count": len(changes), "changes": [change.as_json() for change in first]}
        try:
            # A redirect would turn the POST into a GET, whose success says nothing.
            with requests.post(
                self.url, json=body, timeout=_SECONDS_TO_ANSWER, allow_redirects=False, stream=True
            ) as answer:
                cause = None if 200 <= answer.status_code < 300 else f"it answered with status {answer.status_code}"
        except (OSError, ValueError) as error:
            cause = next((text for kind, text in _CAUSES if isinstance(error, kind)), type(error).__name__)
        if cause:
            raise WorkError(f"the webhook did not take the report: {cause}. The next night sends it again.")
