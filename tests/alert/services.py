"""Stand-ins for PagerDuty, Discord and Telegram on loopback, which refuse what the services refuse."""

import html
import json
import re
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from apprise.plugins import discord, pagerduty, telegram

URLS = {
    "pagerduty": "pagerduty://routingkey@apikey",
    "discord": f"discord://{'1' * 18}/{'t' * 64}",
    "telegram": "tgram://123456789:abcdefg_hijklmnop/100",
}


class Services:
    def __init__(self):
        # By service, the text of each message that was taken.
        self.texts = {name: [] for name in URLS}
        # PagerDuty's open incidents by key, and how many times it has called somebody.
        self.incidents, self.pages = {}, 0
        self.requests = 0
        # Takes a service's name and a request's body.
        self.is_down = lambda service, body: False

    def take(self, service, body):
        self.requests += 1
        return 503 if self.is_down(service, body) else getattr(self, service)(json.loads(body))

    def pagerduty(self, event):
        if event["event_action"] == "resolve":
            self.incidents.pop(event["dedup_key"], None)
            return 202
        key = event.get("dedup_key", f"unnamed {self.pages}")
        if len(event["payload"]["summary"].encode()) > 1024 or len(key) > 255:
            return 400
        self.pages += key not in self.incidents
        self.incidents[key] = event["payload"]
        self.texts["pagerduty"].append(event["payload"]["summary"])
        return 202

    def discord(self, message):
        return self._chat("discord", message["content"], 2000)

    def telegram(self, message):
        if set(re.findall(r"</?([^ >]*)", message["text"])) - {"b", "i", "code"}:
            return 400
        return self._chat("telegram", html.unescape(re.sub("<[^>]*>", "", message["text"])), 4096)

    def _chat(self, service, text, limit):
        if len(text.encode("utf-16-le")) > 2 * limit:
            return 400
        self.texts[service].append(text)
        return 200


@contextmanager
def standing_in(monkeypatch):
    """Apprise's plugins post here, and nothing in this process can look up or reach another host."""
    services = Services()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            self.send_response(services.take(self.path.split("/")[1], body))
            self.end_headers()

        def log_message(self, *_):
            pass

    look_up = socket.getaddrinfo

    def only_loopback(host, *more, **options):
        assert host == "127.0.0.1", "A request was about to leave this machine."
        return look_up(host, *more, **options)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        here = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
        monkeypatch.setenv("no_proxy", "*")
        for region in pagerduty.PAGERDUTY_API_LOOKUP:
            monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, f"{here}/pagerduty")
        monkeypatch.setattr(discord.NotifyDiscord, "notify_url", f"{here}/discord")
        monkeypatch.setattr(telegram.NotifyTelegram, "notify_url", f"{here}/telegram/")
        monkeypatch.setattr(pagerduty.NotifyPagerDuty, "request_rate_per_sec", 0)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield services
        finally:
            server.shutdown()
