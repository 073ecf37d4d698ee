"""Posts the nightly report. A webhook's URL is its password, so no message and no stored row ever holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import requests

from ...common.errors import InputError, WorkError
from ...db.changes import News
from .payloads import PAYLOADS, WebhookFormat, format_of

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
    format: WebhookFormat | None = None
    """By default, that of the service whose address the URL is."""

    def __post_init__(self) -> None:
        try:
            requests.Request("POST", self.url).prepare()
            valid = urlsplit(self.url).scheme in ("http", "https")
        except ValueError:
            valid = False
        if not valid:
            raise InputError("the webhook is not an http:// or https:// URL.")

    def post(self, changes: Sequence[News]) -> None:
        service = self.format or format_of(self.url)
        body = PAYLOADS[service](changes)
        # Without it, Discord answers before it has tried to save the message.
        query = {"wait": "true"} if service == "discord" and "wait=" not in urlsplit(self.url).query else None
        try:
            # A redirect would turn the POST into a GET, whose success says nothing.
            with requests.post(
                self.url, params=query, json=body, timeout=_SECONDS_TO_ANSWER, allow_redirects=False, stream=True
            ) as answer:
                cause = None if 200 <= answer.status_code < 300 else f"it answered with status {answer.status_code}"
        except (OSError, ValueError) as error:
            cause = next((text for kind, text in _CAUSES if isinstance(error, kind)), type(error).__name__)
        if cause:
            raise WorkError(f"the webhook did not take the report: {cause}. The next night sends it again.")
