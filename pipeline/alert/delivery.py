"""Delivery through Apprise. URLs come from the environment and appear nowhere."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...schemas.errors import DeliveryError
from ...schemas.settings import Settings
from .digest import Message, News, digests, failure_message, page

# One refused message must not hold up the rest, nor a service that is down cost a timeout for each.
_FAILURES_IN_A_ROW = 3
# What Apprise puts between a title and a body, at most.
_JOINT = 32


@dataclass(frozen=True)
class Receiver:
    name: str
    min_severity: str
    # Takes the model's name and its news. Yields each part that arrives, then raises `DeliveryError` if any did not.
    send: Callable[[str, News], Iterator[News]]


def receivers(settings: Settings) -> list[Receiver]:
    """One for each URL of each variable, so that one which is down does not make another hear the news again."""
    found = []
    for notify in settings.notify:
        count = 1
        # A variable that is of no use is reported when there is news for it.
        with suppress(DeliveryError):
            count = len(_services(notify.url_env))
        for number in range(count):
            name = f"{notify.url_env} {number + 1}" if number else notify.url_env
            found.append(Receiver(name, notify.min_severity, partial(_send_news, notify.url_env, number)))
    return found


def tell_failure(settings: Settings, what: str, why: str) -> None:
    """To every receiver that can be reached, whatever its least severity."""
    key = f"run-{hashlib.sha256(settings.name.encode()).hexdigest()[:10]}"
    for notify in settings.notify:
        with suppress(DeliveryError):
            for service in _services(notify.url_env):
                _send(service, failure_message(settings.name, what, why, key))


def _send_news(variable: str, number: int, model: str, news: News) -> Iterator[News]:
    service = _services(variable)[number]
    messages = (
        [page(model, *item) for item in news] if _is_pager(service) else digests(model, news, partial(_fits, service))
    )
    untold, failures = len(news), 0
    for message in messages:
        if _send(service, message):
            untold, failures = untold - len(message.news), 0
            yield message.news
        elif (failures := failures + 1) == _FAILURES_IN_A_ROW:
            break
    if untold:
        raise DeliveryError(
            f"The receiver in {variable} did not take the news of {untold} of {len(news)} alerts. "
            "The next run will try those again."
        )


def _services(variable: str) -> list[Any]:
    import apprise

    if not (urls := os.environ.get(variable)):
        raise DeliveryError(f"The variable {variable} is not set, so its receiver was not told.")
    # Apprise logs the path of a URL that fails, and for a webhook the path is the secret.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    client = apprise.Apprise()
    if not client.add(urls):
        raise DeliveryError(f"The variable {variable} does not hold a URL that Apprise knows.")
    return list(client)


def _is_pager(service: Any) -> bool:
    return service.secure_protocol == "pagerduty"


def _fits(service: Any, message: Message) -> bool:
    """Measured in bytes of the service's own markup, which is no less than any way in which services count."""
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    text = f"{message.title}\n{message.body}"
    size = len(convert_between(NotifyFormat.TEXT, service.resolve_format(NotifyFormat.TEXT), text).encode()) + _JOINT
    return not (0 < service.body_maxlen < size or 0 < service.body_max_line_count <= text.count("\n"))


def _send(service: Any, message: Message) -> bool:
    import apprise

    title, body = message.title, message.body
    if _is_pager(service):
        service.dedup = f"fairdrift-{message.key}"
        service.action = "resolve" if message.level == "success" else "trigger"
        service.details["message"] = body
        title, body = "", _cut(f"{title}. {body}", service.body_maxlen)
    elif service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        # For the news of a single alert that is too long by itself.
        service.overflow_mode = apprise.OverflowMode.SPLIT
    # As text, so that a subgroup named <b> is not live.
    result = apprise.Apprise(service).notify(
        title=title, body=body, notify_type=apprise.NotifyType(message.level), body_format=apprise.NotifyFormat.TEXT
    )
    return bool(result)


def _cut(text: str, most_bytes: int) -> str:
    encoded = text.encode()
    return text if len(encoded) <= most_bytes else encoded[: most_bytes - 3].decode(errors="ignore") + "..."
