"""Runs the demo's nights. Its dates and seeds are fixed, so running it again changes nothing."""

import logging
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from ...engine.choice import asked_engine, engine_name, using_engine
from ...engine.java import has_java
from ...ingest.job import ingest_files
from ...ingest.late_labels import ingest_labels
from ...ingest.options import IngestOptions
from ...records import tokens
from ...score.job import score_batch
from ...task import Task, load_task
from ...task.load import CONF, with_settings
from ...train.job import train_model
from ...train.versions import list_models
from ...validate.job import ValidationSummary
from ...warehouse.paths import Warehouse
from ..nightly import NightSummary, run_night
from ..validation import validate_model
from .cards import card_payments
from .loans import loan_applications

log = logging.getLogger(__name__)
FIRST_DAY, WEEKS, NIGHTS, CARDS = date(2025, 12, 5), 8, 3, 1500
KEY = "for the demo's generated cards only"


class Demo(list[tuple[str, NightSummary]]):
    """Each night with its task's name, and the validation of the loans' model."""

    validation: ValidationSummary


def run_demo(warehouse: Warehouse = None, overrides: tuple[str, ...] = ()) -> Demo:
    """Learn from weeks of card payments, then run three nights of them, and a book of loans."""
    log.info("Generating cards and loans")
    cards, loans = (load_task(CONF / f"demo_{name}.yaml", overrides) for name in ("cards", "loans"))
    for_cards, for_loans = demo_engines(cards)
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, {tokens.VARIABLE: KEY}):
        with using_engine(for_cards):
            demo = Demo((cards.name, n) for n in _card_nights(cards, Path(folder), warehouse))
        with using_engine(for_loans):
            night = _loan_night(loans, demo[-1][1].score.batch_date, Path(folder), warehouse)
            demo.append((loans.name, night))
            demo.validation = validate_model(loans, warehouse)
    return demo


def demo_engines(task: Task) -> tuple[str, str]:
    """Choose the engines for the cards and for the loans. Left to itself, the demo shows both."""
    name = engine_name(task.spark)
    shows_both = asked_engine() == "auto" and name == "local" and has_java()
    return "spark" if shows_both else name, name


def _card_nights(task: Task, folder: Path, warehouse: Warehouse) -> Iterator[NightSummary]:
    payments = card_payments(FIRST_DAY, 7 * WEEKS + NIGHTS, CARDS)
    paid_on, charged_back_on = payments["time"].dt.normalize(), payments.pop("charged_back_on")
    day = FIRST_DAY + timedelta(7 * WEEKS - 1)
    # The export of the past knows only of the frauds whose chargeback has come.
    known = payments.assign(is_fraud=(charged_back_on <= str(day)).astype(int))
    past = _saved(known.loc[paid_on <= str(day)], folder / "past.csv")
    ingest_files(task, past, warehouse, IngestOptions(day))
    for _ in range(NIGHTS):
        day += timedelta(1)
        disputed = payments.loc[charged_back_on == str(day), ["transaction_id"]]
        ingest_labels(
            task, _saved(disputed, folder / "chargebacks.csv"), warehouse, IngestOptions(day)
        )
        tonight = payments.loc[paid_on == str(day)].drop(columns="is_fraud")
        yield run_night(task, _saved(tonight, folder / f"{day}.csv"), warehouse, IngestOptions(day))


def _loan_night(task: Task, day: date, folder: Path, warehouse: Warehouse) -> NightSummary:
    """The night trains the champion. A challenger then scores the same book in its shadow."""
    book = _saved(loan_applications(day, rows=20_000), folder / "loans.csv")
    alone = with_settings(task, [("shadow", [])], task.name)
    first = run_night(alone, book, warehouse, IngestOptions(day))
    if len(list_models(task, warehouse)) == 1:
        train_model(with_settings(task, [("model", "logistic_regression")], task.name), warehouse)
    shadows = score_batch(task, warehouse, day).shadows
    return replace(first, score=replace(first.score, shadows=shadows))


def _saved(rows: pd.DataFrame, path: Path) -> list[Path]:
    rows.to_csv(path, index=False)
    return [path]
