"""What release 0.1 stored must open, whole, in every later release. Never write it again."""

import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from lake import everything_in
from tables import FEB, MAR, fingerprint, table

from nightscore import pipelines
from nightscore.pipelines import IngestOptions
from nightscore.pipelines.warehouse.tables import ALL_TABLES

HERE = Path(__file__).parent
EXPECTED = pd.read_csv(HERE / "expected_scores.csv", float_precision="round_trip").fillna(
    {"reasons": ""}
)
LOANS, CARDS = (pipelines.load_task(HERE / f"{name}.yaml") for name in ("loans", "cards"))
RANDOMISED = 26  # the champion of the loans, by equalized odds


@pytest.fixture
def warehouse(tmp_path, monkeypatch):
    """It has its input files beside it, in `in`."""
    monkeypatch.setenv("NIGHTSCORE_TOKEN_KEY", "for generated cards only")
    shutil.unpack_archive(HERE / "stored.tar.xz", tmp_path)
    return tmp_path / "warehouse"


def assert_as_expected(scores, task, version):
    expected = EXPECTED[(EXPECTED.task == task) & (EXPECTED.model_version == version)]
    assert len(scores) == len(expected) > 0
    np.testing.assert_allclose(scores.probability.astype(float), expected.probability, rtol=1e-9)
    assert scores.flag.tolist() == expected.flag.tolist()
    reasons = [[] if row is None else row for row in scores.reasons]
    assert [" ".join(r["feature"] for r in row) for row in reasons] == expected.reasons.tolist()


def test_every_table_and_model_opens_and_reading_changes_nothing(warehouse):
    before = fingerprint(warehouse)
    stored = {log.parent.name: log.parent.parent.name for log in warehouse.glob("*/*/_delta_log")}
    assert len(stored) == 13
    for name, task in stored.items():
        counted = pipelines.query_frame(f"SELECT count(*) AS n FROM {task}.{name}", warehouse)
        assert counted.n[0] == len(table(warehouse, name, task))
    models = pipelines.list_models(LOANS, warehouse)
    assert [model.model_version for model in models if model.is_champion] == [RANDOMISED]
    assert len({model.mitigation for model in models}) == 14
    assert pipelines.batch_status(LOANS, warehouse, FEB).is_complete
    assert fingerprint(warehouse) == before


def test_every_model_gives_the_scores_that_it_gave(spark, warehouse):
    for (name, day, version), _ in EXPECTED.groupby(["task", "batch_date", "model_version"]):
        records = spark.read.format("delta").load(f"{warehouse}/{name}/records")
        records = records.where(f"batch_date = '{day}' AND source_row <= 100")
        task = pipelines.load_task(HERE / f"{name}.yaml")
        scores = pipelines.score_frame(task, records, warehouse, version).toArrow()
        assert_as_expected(scores.sort_by("source_row").to_pandas(), name, version)


def test_decisions_are_explained(warehouse):
    expected = EXPECTED.query(f"task == 'loans' and model_version == {RANDOMISED}")
    drawn = expected[expected.reasons.str.startswith("(draw)")].iloc[0]
    found = pipelines.explain_decision(LOANS, [str(drawn.source_row)], warehouse, FEB)
    assert (found.score["flag"], found.reasons[0]["feature"]) == (1, "(draw)")
    assert found.input["path"] == "/srv/risk/in/loans_february.csv"
    payment = pipelines.explain_decision(CARDS, ["1250"], warehouse)
    assert {row["feature"] for row in payment.contributions} >= set(CARDS.history_columns)


def test_another_night_of_loans_and_another_model(spark, warehouse):
    """February's rows come again, so their decisions are known, draws included."""
    before = table(warehouse, "scores", order=["batch_date", "id"])
    again = [warehouse.parent / "in" / "loans_february.csv"]
    night = pipelines.run_night(LOANS, again, warehouse, IngestOptions(MAR, allow_repeat=True))
    assert night.train is None
    scores = table(warehouse, "scores", order=["batch_date", "id"])
    kept = scores[: len(before)]
    assert kept[["rule", "points", "grade"]].isna().to_numpy().all()
    for reason in kept.reasons.explode().dropna():
        assert reason.pop("code") is None
    pd.testing.assert_frame_equal(kept[before.columns], before)
    assert_as_expected(scores[len(before) :], "loans", RANDOMISED)
    assert pipelines.batch_status(LOANS, warehouse, MAR).is_complete

    trained = pipelines.train_model(LOANS, warehouse, promote=True).model
    assert (trained.model_version, list(trained.ingests)[:2]) == (27, ["2026-01-01", "2026-02-01"])
    pipelines.score_batch(LOANS, warehouse, FEB, model_version=1, rescore=True)
    february = table(warehouse, "scores", order=["batch_date", "id"]).query("batch_date == @FEB")
    assert_as_expected(february, "loans", 1)
    pipelines.maintain_tables(LOANS, warehouse, keep_days=0)
    for stated in ALL_TABLES:
        if (path := warehouse / "loans" / stated.name).exists():
            rows = spark.read.format("delta").load(str(path)).count()
            assert rows == len(table(warehouse, stated.name))
    for name in "models", "runs":
        properties = DeltaTable(warehouse / "loans" / name).metadata().configuration
        assert properties["nightscore.formatVersion"] == "2"
    assert set(table(warehouse, "runs").engine) == {None, "local"}


def test_another_night_of_cards_goes_on_from_their_history(warehouse):
    files, day = warehouse.parent / "in", date(2026, 1, 17)
    night = pipelines.run_night(CARDS, [files / f"cards_{day}.csv"], warehouse, IngestOptions(day))
    assert night.train is None
    queue = table(warehouse, "queue", "cards")
    new, earlier = queue.query("is_update == False"), queue.query("batch_date < @day")
    assert len(new) == 5
    assert len(table(warehouse, "cases", "cards")) == len(new) + len(earlier)
    assert not {*new.entity} & {*earlier.entity}
    assert set(table(warehouse, "batches", "cards").history) == {"current"}
    paid = pd.concat(pd.read_csv(file, parse_dates=["time"]) for file in files.glob("cards_*.csv"))
    tonight = table(warehouse, "records", "cards", ["transaction_id"]).query("batch_date == @day")
    week = timedelta(days=7)
    assert tonight.card_count_7d.tolist() == [
        ((paid.card == row.card) & paid.time.between(row.time - week, row.time, "right")).sum()
        for row in paid[paid.time.dt.date == day].itertuples()
    ]


def test_the_view_an_export_and_an_erasure(warehouse, tmp_path):
    for name in "loans", "cards", "unlabelled":
        viewed = pipelines.query_frame(f"FROM {name}.decisions", warehouse)
        assert len(viewed) == len(table(warehouse, "scores", name))
    pipelines.export_model(LOANS, tmp_path / "model.zip", warehouse)
    pipelines.import_model(LOANS, tmp_path / "model.zip", tmp_path / "other")
    champion = table(warehouse, "models").query("is_champion").scorer.tolist()
    assert table(tmp_path / "other", "models").scorer.tolist() == champion
    card = table(warehouse, "queue", "cards").entity[0]
    assert pipelines.erase_person(CARDS, {CARDS.queued_entity: card}, warehouse).removed["queue"]
    assert card not in everything_in(warehouse)
