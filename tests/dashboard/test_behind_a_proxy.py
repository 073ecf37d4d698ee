"""The dashboard behind a reverse proxy on loopback, which has another name and port."""

import http.client
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

TOKEN = "a secret of the test"


@pytest.fixture
def proxy_to():
    """`proxy_to(server)` gives the proxy's address. It passes on every header, as the manual asks."""
    proxies = []

    def start(server):
        class Forward(BaseHTTPRequestHandler):
            def forward(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(server.url).port)) as upstream:
                    upstream.request(self.command, self.path, body, {**self.headers, "X-Forwarded-For": "192.0.2.7"})
                    answer = upstream.getresponse()
                    self.send_response_only(answer.status)
                    for name, value in answer.getheaders():
                        if name.lower() not in ("connection", "transfer-encoding"):
                            self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(answer.read())

            do_GET = do_POST = forward

        proxies.append(ThreadingHTTPServer(("127.0.0.1", 0), Forward))
        threading.Thread(target=proxies[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{proxies[-1].server_port}"

    yield start
    for proxy in proxies:
        proxy.shutdown()
        proxy.server_close()


def test_signing_in_triage_and_downloads_stay_on_the_proxy(proxy_to, page, serve, history, monkeypatch):
    monkeypatch.setenv("PTXWATCH_TOKEN", TOKEN)
    finding = history.add({"12.0": 32, "12.1": 128}).finding()
    proxy, asked = proxy_to(serve(history.database.path)), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{proxy}/finding?id={finding.id}&token={TOKEN}")
    page.get_by_label("Note").fill("through the proxy")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".entries li").first).to_contain_text("through the proxy")
    with page.expect_download() as download:
        page.locator(".card", has_text="Archs").get_by_role("link", name="CSV").first.click()
    assert download.value.url.startswith(proxy)
    assert page.url == f"{proxy}/finding?id={finding.id}"
    assert [url for url in asked if not url.startswith(proxy)] == []
