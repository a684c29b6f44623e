"""A month of an issuer that lives among tables, told from its backfill to its retention."""

import os
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest
from deltalake import DeltaTable
from lake import KEY, Lake, card, chargebacks, everything_in, night, payments
from tables import BIN, assert_equal_tables, table

from nightscore import pipelines
from nightscore.pipelines import IngestOptions
from nightscore.pipelines.engine.choice import using_engine


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("NIGHTSCORE_TOKEN_KEY", KEY)


def stored(warehouse, name, *order):
    return table(warehouse, name, "cards", order)


def decisions(warehouse):
    return pipelines.query_frame("FROM cards.decisions ORDER BY id", warehouse).set_index("id")


def backfilled(lake, warehouse):
    """Twenty nights of history to learn from, and nine that are scored."""
    task = lake.task()
    list(pipelines.each_night(pipelines.ingest_night, task, [], night(1), night(20), warehouse))
    nights = dict(pipelines.run_nights(task, [], night(21), night(29), warehouse))
    assert all(summary.queue.entries and summary.score.scores == 120 for summary in nights.values())
    assert not any(summary.ingest.earlier or summary.ingest.rescored for summary in nights.values())
    labels, feeds = stored(warehouse, "labels"), stored(warehouse, "ingests")
    seen_on = labels.ingest_id.map(dict(zip(feeds.ingest_id, feeds.batch_date, strict=True)))
    assert (seen_on == labels.known_on).all()
    assert (
        stored(warehouse, "batches", "batch_date").is_complete.tolist() == [False] * 20 + [True] * 9
    )


def killed_while_looking_back(lake, warehouse):
    log = warehouse / "cards" / "records" / "_delta_log"
    commits = len(list(log.glob("*.json")))
    command = [BIN / "nightscore", "nightly", lake.task_file, "--date", str(night(30))]
    with subprocess.Popen([*command, "--warehouse", warehouse], start_new_session=True) as process:
        while process.poll() is None and len(list(log.glob("*.json"))) == commits:
            time.sleep(0.001)
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["local", "spark"])
def test_the_whole_story(engine, tmp_path, warehouse, monkeypatch):
    monkeypatch.setenv("NIGHTSCORE_ENGINE", engine)
    lake = Lake.of(tmp_path, 30)
    task = lake.task()
    backfilled(lake, warehouse)
    before = decisions(warehouse)

    # Late rows, a corrected one, and a reversed chargeback.
    late, corrected = payments(28, rows=15, first=500), int(payments(28).id[3])
    lake.add("payments", late)
    DeltaTable(tmp_path / "payments").update({"amount": "900.0"}, predicate=f"id = {corrected}")
    reversed_id = int(chargebacks(payments(22)).id.iloc[0])
    lake.add("chargebacks", pd.DataFrame({"id": [reversed_id], "fraud": 0, "reported": night(30)}))
    undisturbed = shutil.copytree(warehouse, tmp_path / "undisturbed")
    with using_engine("local"):
        summary = pipelines.run_night(task, None, undisturbed, IngestOptions(night(30)))
    assert [earlier.batch_dates for earlier in summary.ingest.earlier] == [[night(28)]]
    assert summary.ingest.rescored == [night(28), night(29)]
    killed_while_looking_back(lake, warehouse)
    pipelines.run_night(task, None, warehouse, IngestOptions(night(30)))
    assert_equal_tables(warehouse, undisturbed, "cards")

    after = decisions(warehouse)
    assert (before.label[reversed_id], after.label[reversed_id]) == (1, 0)
    assert set(after.index) == {*before.index, *late.id, *payments(30).id}
    decided = ["probability", "flag", "expected_loss"]
    differing = before.index[(before[decided] != after.loc[before.index, decided]).any(axis=1)]
    assert corrected in differing
    assert stored(warehouse, "score_history", "id").id.tolist() == differing.tolist()
    assert len(differing) < 120
    paid = DeltaTable(tmp_path / "payments").to_pyarrow_table().to_pandas()
    for row in paid[paid.day >= night(28)].sample(40, random_state=0).itertuples():
        since = row.time - paid.time[paid.card == row.card]
        within = since.between(pd.Timedelta(0), pd.Timedelta(days=2), "left")
        assert (after.amount[row.id], after.card_count_2d[row.id]) == (row.amount, within.sum())

    # Erasure, of the card that leads the last queue.
    token = stored(warehouse, "queue", "batch_date", "rank").entity.iloc[-5]
    (number,) = (
        card(n) for n in range(60) if pipelines.token_for(task, card(n), warehouse) == token
    )
    theirs = paid.id[paid.card == number]
    erased = pipelines.erase_person(task, {"card": number}, warehouse)
    assert (erased.removed["records"], erased.models) == (len(theirs), [1])
    left = everything_in(warehouse)
    assert not [text for text in (token, number, *map(str, theirs)) if text in left]
    pd.testing.assert_frame_equal(decisions(warehouse), after[after.card != token])
    other = decisions(warehouse).index[-1]
    explained = pipelines.explain_decision(task, [str(other)], warehouse)
    assert explained.score["probability"] == after.probability[other]
    lake.add("payments", payments(31).assign(card=[number] * 20 + [card(99)] * 100))
    again = pipelines.run_night(task, None, warehouse, IngestOptions(night(31)))
    assert (again.ingest.records, again.ingest.earlier) == (100, [])
    rejects = stored(warehouse, "rejects")
    assert (set(rejects.reason), rejects.raw.count(), len(rejects)) == ({"erased"}, 0, 20)

    # Retention.
    task, kept = lake.task("retention.days=8"), decisions(warehouse)
    pipelines.maintain_tables(task, warehouse)
    pd.testing.assert_frame_equal(decisions(warehouse), kept[kept.batch_date >= night(23)])
    left = everything_in(warehouse)
    assert not [id for id in paid.id[paid.day < night(23)].iloc[::7] if str(id) in left]
    assert stored(warehouse, "batches").is_complete.tolist() == [True] * 9
    assert not pipelines.run_night(task, None, warehouse, IngestOptions(night(31))).ingest.rescored
    assert not sum(done.deleted_files for done in pipelines.maintain_tables(task, warehouse))


def test_a_backfill_is_the_nights_one_by_one_as_the_tables_grew(tmp_path):
    whole, growing = Lake.of(tmp_path, 13), Lake(tmp_path / "growing")
    settings = [
        f"source.table={growing.folder}/payments",
        f"label.table={growing.folder}/chargebacks",
    ]
    task, reported = (
        whole.task("report=false", *settings),
        chargebacks(pd.concat(map(payments, range(1, 14)))),
    )
    growing.add("chargebacks", reported[:1])
    for number in range(1, 14):
        growing.add("payments", payments(number))
        if len(known := reported[reported.reported <= night(number)]):
            growing.add("chargebacks", known, mode="overwrite")
        job = pipelines.run_night if number > 10 else pipelines.ingest_night
        job(task, None, tmp_path / "one_by_one", IngestOptions(night(number)))
    for command, first, last in ("ingest", 1, 10), ("nightly", 11, 13):
        dates = "--from", str(night(first)), "--to", str(night(last))
        words = command, whole.task_file, *dates, "--set", "report=false"
        subprocess.run([BIN / "nightscore", *words, "--warehouse", tmp_path / "w"], check=True)
    for name, order in {
        "scores": "id",
        "queue": "entity",
        "labels": "id",
        "monitors": "value",
    }.items():
        ours, theirs = (
            stored(tmp_path / w, name, "batch_date", order).filter(
                ["batch_date", order, "probability", "rank", "label", "known_on"]
            )
            for w in ("w", "one_by_one")
        )
        pd.testing.assert_frame_equal(ours, theirs)
