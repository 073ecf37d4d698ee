"""The body that each chat service asks for. A name or an error stays text in it, and can call nobody."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal
from urllib.parse import urlsplit

from ...common.text import markdown_text
from ...db.changes import News
from .text import by_section, chat_lines

WebhookFormat = Literal["json", "slack", "discord", "teams"]

MOST_CHANGES_POSTED = 200
# Slack cuts a message at 4,000 characters. Teams refuses a body of more than 28 kB.
_MOST_BYTES = 3_500
_MOST_BYTES_FOR_DISCORD = 2_000
_SUPPRESS_EMBEDS = 4

# hooks.slack.com/services/T0/B0/x    discord.com/api/webhooks/1/x    ORG.webhook.office.com/webhookb2/x
# HOST/workflows/1/triggers/manual/paths/invoke, where Microsoft has changed the host more than once
_ADDRESSES: dict[WebhookFormat, str] = {
    "slack": r"^hooks\.slack(-gov)?\.com/|/services/T\w+/B\w+/|/api/(v\d+/)?webhooks/\d+/[^/]+/slack$",
    "discord": r"^(\w+\.)?discord(app)?\.com/|/api/(v\d+/)?webhooks/\d+/[^/]+/?$",
    "teams": r"^[^/]+\.webhook\.office\.com/|/webhookb2/|/workflows/[^/]+/triggers/manual/paths/invoke",
}


def format_of(url: str) -> WebhookFormat:
    parts = urlsplit(url)
    address = f"{parts.hostname}{parts.path}"
    for name, pattern in _ADDRESSES.items():
        if re.search(pattern, address):
            return name
    return "json"


def _slack_text(changes: Sequence[News]) -> str:
    def escape(text: str) -> str:
        # Slack calls a channel for `<!channel>`, and those that take its format for `@channel`.
        return html.escape(text, quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")

    return "\n".join(chat_lines(changes, _MOST_BYTES, escape))


def _json(changes: Sequence[News]) -> dict[str, Any]:
    first = [change for rows in by_section(changes).values() for change in rows][:MOST_CHANGES_POSTED]
    return {"text": _slack_text(changes), "count": len(changes), "changes": [change.as_json() for change in first]}


def _slack(changes: Sequence[News]) -> dict[str, Any]:
    return {"text": _slack_text(changes), "mrkdwn": False}


def _discord(changes: Sequence[News]) -> dict[str, Any]:
    content = "\n".join(chat_lines(changes, _MOST_BYTES_FOR_DISCORD, markdown_text))
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def _teams(changes: Sequence[News]) -> dict[str, Any]:
    first, *lines = chat_lines(changes, _MOST_BYTES)
    # A TextBlock reads Markdown, and a TextRun does not.
    body = [
        {"type": "TextBlock", "text": first, "weight": "Bolder", "wrap": True},
        *({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines),
    ]
    schema = "http://adaptivecards.io/schemas/adaptive-card.json"
    card = {"$schema": schema, "type": "AdaptiveCard", "version": "1.2", "body": body, "msteams": {"width": "Full"}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


PAYLOADS: dict[WebhookFormat, Callable[[Sequence[News]], dict[str, Any]]] = {
    "json": _json,
    "slack": _slack,
    "discord": _discord,
    "teams": _teams,
}
