"""Delivery through Apprise. URLs come from the environment and appear nowhere."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...schemas.names import SEVERITIES
from ...schemas.settings import Notify, Settings
from .record import Alert

News = list[tuple[str, Alert]]
# Apprise's word for the worst severity among the news that is no resolution.
_LEVELS = {"critical": "failure", "warning": "warning", "info": "info", None: "success"}


@dataclass(frozen=True)
class Receiver:
    name: str
    min_severity: str
    # Takes the model's name and its news; gives what went wrong, or None.
    send: Callable[[str, News], str | None]


def receivers(settings: Settings) -> list[Receiver]:
    return [Receiver(notify.url_env, notify.min_severity, partial(_send_digest, notify)) for notify in settings.notify]


def digest(model: str, news: News) -> tuple[str, str]:
    """A title and a body."""
    counts = {what: sum(event == what for event, _ in news) for what in ("opened", "worsened", "resolved")}
    title = f"fairdrift {model}: " + ", ".join(f"{n} {what}" for what, n in counts.items() if n)
    lines = [
        f"{event.upper()} ({alert.severity}, {alert.kind}, id {alert.alert_id}): {alert.message}"
        for event, alert in news
    ]
    return title, "\n\n".join(lines)


def _send_digest(notify: Notify, model: str, news: News) -> str | None:
    unresolved = {alert.severity for event, alert in news if event != "resolved"}
    worst = max(unresolved, key=SEVERITIES.index, default=None)
    return send(notify, *digest(model, news), _LEVELS[worst])


def send(notify: Notify, title: str, body: str, level: str) -> str | None:
    import apprise

    if not (url := os.environ.get(notify.url_env)):
        return f"The variable {notify.url_env} is not set, so its receiver was not told."
    # Apprise logs the path of a URL that fails, and for a webhook the path is the secret.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    client = apprise.Apprise()
    if not client.add(url):
        return f"The variable {notify.url_env} does not hold a URL that Apprise knows."
    # As text, so that a subgroup named <!channel> or <b> is not live.
    if not client.notify(
        title=title, body=body, notify_type=apprise.NotifyType(level), body_format=apprise.NotifyFormat.TEXT
    ):
        return f"The receiver in {notify.url_env} did not take the message. The next run will try again."
    return None
