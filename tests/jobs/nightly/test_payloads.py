"""Each service gets what its documentation asks for, however much news there is."""

import json

import pytest
from ptxwatch.db.changes import News
from ptxwatch.jobs.nightly.payloads import format_of
from ptxwatch.jobs.nightly.webhook import Webhook

NAME = "<!channel> @everyone *a*[x](y)"


def post(hook, path, count=500, **options):
    row = {"case": "c", "variant": "default", "kernel": NAME, "summary": "界" * 40, "investigation": ["seen", "cause"]}
    changes = [News(change="new", id=f"{number:08}", **row) for number in range(count)]
    Webhook(hook.url.replace("/s3cret", path), **options).post(changes)
    return hook.received.pop()


def test_discord(hook):
    body = post(hook, "/api/webhooks/12/token?thread_id=3")
    assert hook.last_path == "/api/webhooks/12/token?thread_id=3&wait=true"
    assert body.keys() == {"content", "allowed_mentions", "flags"}
    assert (len(body["content"]) <= 2000, body["allowed_mentions"]) == (True, {"parse": []})
    assert r"\@everyone \*a\*\[x\]" in body["content"]
    assert body["content"].endswith("more changes")


def test_teams(hook):
    body = post(hook, "/workflows/1f/triggers/manual/paths/invoke?sig=x")
    (attachment,) = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert attachment["content"]["type"] == "AdaptiveCard"
    title, first, *_ = attachment["content"]["body"]
    assert title["text"] == "ptxwatch nightly. New findings: 500."
    assert (first["type"], NAME in first["inlines"][0]["text"]) == ("RichTextBlock", True)
    assert len(json.dumps(body)) < 28_000


def test_slack(hook):
    body = post(hook, "/services/T0/B0/token")
    assert (body.keys(), len(body["text"]) < 4000) == ({"text", "mrkdwn"}, True)
    assert "&lt;!channel&gt;" in body["text"]
    assert "@everyone" not in body["text"]


def test_a_short_message_has_room_for_investigations_and_the_format_can_be_named(hook):
    assert post(hook, "/relay", count=1, format="discord")["content"].endswith("\n    cause")


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("discord.com/api/v10/webhooks/1/x", "discord"),
        ("discord.com/api/webhooks/1/x/slack", "slack"),
        ("hooks.slack.com/triggers/T0/1/x", "slack"),
        ("org.webhook.office.com/webhookb2/x", "teams"),
        ("e.api.powerplatform.com:443/powerautomate/direct/workflows/1/triggers/manual/paths/invoke", "teams"),
        ("chat.example/hooks/x?next=discord.com/", "json"),
    ],
)
def test_the_address_names_the_service(address, name):
    assert format_of(f"https://{address}") == name
