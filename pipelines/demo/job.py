"""Runs the demo's nights. Its dates and seeds are fixed, so running it again changes nothing."""

import logging
import tempfile
from datetime import date
from pathlib import Path

from ..ingest.claims import IngestOptions
from ..nightly import NightSummary, run_night
from ..task import load_task
from ..task.load import CONF
from ..warehouse.place import Warehouse
from .data import card_transactions, loan_applications

log = logging.getLogger(__name__)
HISTORY, TONIGHT = date(2026, 1, 31), date(2026, 2, 1)


def run_demo(
    warehouse: Warehouse = None, overrides: tuple[str, ...] = ()
) -> list[tuple[str, NightSummary]]:
    """A month of cards to learn from, a night of cards with no labels yet, and a book of loans."""
    log.info("Generating cards and loans")
    nights = [
        ("demo_cards", HISTORY, card_transactions(HISTORY, days=31, rows=90_000)),
        ("demo_cards", TONIGHT, card_transactions(TONIGHT, 1, 3000).drop(columns="is_fraud")),
        ("demo_loans", HISTORY, loan_applications(HISTORY, rows=20_000)),
    ]
    summaries = []
    with tempfile.TemporaryDirectory() as folder:
        for name, day, rows in nights:
            path = Path(folder, f"{name}_{day}.csv")
            rows.to_csv(path, index=False)
            task = load_task(CONF / f"{name}.yaml", overrides)
            summaries.append((name, run_night(task, [path], warehouse, IngestOptions(day))))
    return summaries
