"""Tells someone, through Apprise, of a failure, a breached gate or an alarm.

A message holds only the names of jobs and columns, a date and counts. Errors may quote a cell.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date

from ..errors import InputError, listed

log = logging.getLogger(__name__)
VARIABLE = "NIGHTSCORE_NOTIFY"
SCHEDULED_JOBS = {
    *("nightly", "ingest", "ingest_night", "ingest_labels", "score", "audit", "queue", "monitor"),
    *("train", "train_when_no_model", "train_when_due", "report", "maintain"),
}


@dataclass
class Alert:
    """What the stages of one command have found."""

    day: date | None = None
    failed_stages: dict[BaseException, str] = field(default_factory=dict)  # by what each raised
    breaches: set[str] = field(default_factory=set)
    alarms: list[str] = field(default_factory=list)  # such as "psi of income"


_open: ContextVar[Alert | None] = ContextVar("alert", default=None)


def current_alert() -> Alert:
    return _open.get() or Alert()


@contextmanager
def alerting(job: str, task_name: str) -> Iterator[None]:
    """Send at most one message, when the outermost such block ends."""
    if _open.get() or job not in SCHEDULED_JOBS:
        yield
        return
    alert, sentences = Alert(), []
    token = _open.set(alert)
    try:
        yield
    except Exception as error:
        how = "refused its input" if isinstance(error, InputError) else "failed"
        sentences.append(f"{alert.failed_stages.get(error, job)} {how}. Its output says why.")
        raise
    finally:
        _open.reset(token)
        if alert.breaches:
            sentences.append(f"Gates breached: {len(alert.breaches)}.")
        if alert.alarms:
            sentences.append(f"Alarms: {listed(dict.fromkeys(alert.alarms), 5)}.")
        if sentences:
            send(task_name, alert.day, " ".join(sentences))


def send(task_name: str, day: date | None, text: str) -> None:
    """Whatever goes wrong is one line of progress, which cannot quote a URL."""
    if not (urls := os.environ.get(VARIABLE, "").strip()):
        return
    title, disabled = f"Nightscore: {task_name} {day or ''}".strip(), logging.root.manager.disable
    logging.disable()  # Apprise and urllib3 log the URLs, which hold secrets
    try:
        import apprise

        services = apprise.Apprise()
        has_all = services.add(urls)
        is_sent = services.notify(text, title, apprise.NotifyType.FAILURE) and has_all
    except Exception:
        is_sent = False
    finally:
        logging.disable(disabled)
    if not is_sent:
        log.warning("The alert could not be sent to every service in %s", VARIABLE)
