from datetime import date

import pyarrow as pa
import pytest
from tables import FEB, JAN, MAR, fingerprint, ingested, saved, table, task_of

from nightscore.pipelines import IngestOptions, InputError, ingest_files, ingest_labels
from nightscore.pipelines.queries.export import export
from nightscore.pipelines.records.batches import stored_batches
from nightscore.pipelines.records.labels import with_labels
from nightscore.pipelines.records.workspace import live_records
from nightscore.pipelines.runs.run import running

TASK = "{label: bad, key: id, time: day, columns: {id: text, day: date}}"


def feed(task, content, warehouse, day):
    path = saved(content, warehouse.parent / "feed.csv")
    return ingest_labels(task, [path], warehouse, IngestOptions(day))


def known(task, warehouse, as_of, by=("id",)):
    with running("test", task, warehouse) as run:
        batches = stored_batches(run.store).values()
        records = with_labels(run, live_records(run, batches), batches, as_of)
        rows = records.where("label IS NOT NULL").collect([*by, "label"])
    return sorted(tuple(row.values()) for row in rows.to_pylist())


def test_one_late_default_labels_one_of_24_monthly_records(warehouse, tmp_path):
    task = task_of(TASK)
    months = [date(2024 + month // 12, month % 12 + 1, 1) for month in range(24)]
    lines = "".join(f"{id},{month}\n" for month in months for id in ("007", "7"))
    path = saved(f"id,day\n{lines}", tmp_path / "history.csv")
    ingest_files(task, [path], warehouse, IngestOptions(by_time="month"))
    before = fingerprint(warehouse)
    with pytest.raises(InputError, match=r'key "007", is in 24 batches\. Add a batch_date column'):
        feed(task, "id,bad\n007,1\n", warehouse, JAN)
    assert fingerprint(warehouse) == before

    content = (
        "ID,Batch Date,BAD\n007,2024-06-01,1\n007,2031-01-01,1\n8,2024-06-01,0\n7,2024-06-01,\n"
    )
    summary = feed(task, content, warehouse, JAN)
    assert (summary.labels, summary.unmatched, summary.still_unknown) == (1, 2, 1)
    assert known(task, warehouse, JAN, ["batch_date", "id"]) == [(months[5], "007", 1)]
    assert feed(task, content, warehouse, JAN).ingest_id is None
    assert table(warehouse, "labels")[["known_on", "source"]].values.tolist() == [[JAN, "feed.csv"]]


def test_the_latest_correction_known_on_a_date_wins(warehouse):
    task = task_of(TASK)
    ingested(task, f"id,day,bad\na,{JAN},0\nb,{JAN},\nc,{JAN},\n", warehouse)
    feed(task, "id,bad\na,0\nb,1\nb,0\n", warehouse, MAR)
    feed(task, f"id,bad,known_on\na,1,{FEB}\nc,0,{MAR}\n", warehouse, MAR)
    feed(task, "id,bad\nc,1\n", warehouse, MAR)
    assert known(task, warehouse, JAN) == [("a", 0)]
    assert known(task, warehouse, FEB) == [("a", 1)]
    assert known(task, warehouse, MAR) == [("a", 0), ("b", 0), ("c", 1)]


def test_with_chargebacks_only_mature_silence_is_favourable(warehouse):
    task = task_of(TASK, "label.adverse_only=true", "label.matures_after_days=30")
    ingested(task, f"id,day\nold_fraud,{JAN}\nold,{JAN}\nnew_fraud,{FEB}\nnew,{FEB}\n", warehouse)
    next_year = date(2027, 1, 1)
    assert known(task, warehouse, next_year) == []
    with pytest.raises(InputError, match='name the column "label" "bad"'):
        feed(task, "id,label\nold,0\n", warehouse, MAR)
    feed(task, "id\nold_fraud\nnew_fraud\n", warehouse, MAR)
    # The feed ends 28 days after February's records, so they stay unknown however long we wait.
    assert known(task, warehouse, next_year) == [("old", 0), ("old_fraud", 1)]
    feed(task, "id\n", warehouse, date(2026, 3, 3))
    assert known(task, warehouse, next_year) == [
        ("new", 0),
        ("new_fraud", 1),
        ("old", 0),
        ("old_fraud", 1),
    ]


def test_a_label_by_row_number_does_not_outlive_its_file(warehouse):
    task = task_of(TASK, "key=")
    ingested(task, f"id,day\na,{JAN}\nb,{JAN}\n", warehouse, name="x.csv")
    feed(task, "source_file,source_row,bad\nx.csv,2,1\n", warehouse, FEB)
    assert known(task, warehouse, FEB) == [("b", 1)]
    ingested(task, f"id,day\nb,{JAN}\na,{JAN}\n", warehouse, name="x.csv", replace=True)
    assert known(task, warehouse, FEB) == []


def test_reviews_are_no_feed_and_their_keys_come_back_from_a_sheet(warehouse, tmp_path):
    task = task_of(TASK, "label.adverse_only=true", "label.matures_after_days=7")
    ids = ["-a", "=b", "'+c", "d"]
    ingested(task, "id,day\n" + "".join(f"{id},{JAN}\n" for id in [*ids, "unseen"]), warehouse)
    sheet = pa.table({"id": ids, "bad": [1, 0, 1, None], "source": ["review"] * 4})
    export(sheet.to_reader(), tmp_path / "sheet.csv")
    feed(task, (tmp_path / "sheet.csv").read_text(), warehouse, FEB)
    assert known(task, warehouse, MAR) == [("'+c", 1), ("-a", 1), ("=b", 0)]


def test_labels_that_are_sent_again_are_not_stored_again(warehouse):
    task = task_of(TASK, "history={id: {adverse_rate: 7d}}")
    ingested(task, f"id,day\na,{JAN}\nb,{JAN}\nc,{JAN}\n", warehouse)
    first = f"id,bad,known_on\na,1,{JAN}\nb,1,{JAN}\nb,0,{JAN}\n"
    feed(task, first, warehouse, FEB)
    ingested(task, "id,day\na,2026-01-03\n", warehouse, date(2026, 1, 3))
    again = feed(
        task,
        f"{first}c,1,{MAR}\n".replace("\n", f",{JAN}\n").replace(f"on,{JAN}", "on,batch_date"),
        warehouse,
        MAR,
    )
    assert (again.labels, again.known_already, again.notes) == (1, 3, [])
    undated = feed(task, "id,bad\nb,1\nc,1\n", warehouse, date(2026, 3, 2))
    assert (undated.labels, undated.known_already) == (1, 1)
    assert len(table(warehouse, "labels")) == 5


def test_a_review_never_overrides_another_sources_adverse_label(warehouse):
    task = task_of(TASK)
    ingested(
        task,
        "id,day,bad\n"
        + "".join(f"{id},{JAN},{bad}\n" for id, bad in zip("abcde", "1  0 ", strict=True)),
        warehouse,
    )
    feed(task, "id,bad,source\nb,1,chargebacks\nc,1,review\ne,1,chargebacks\n", warehouse, JAN)
    feed(task, "id,bad,source\na,0,Review\nb,0,review\nc,0,review\nd,1,review\n", warehouse, FEB)
    assert known(task, warehouse, FEB) == [("a", 1), ("b", 1), ("c", 0), ("d", 1), ("e", 1)]
    feed(task, "id,bad,source\ne,0,chargebacks\n", warehouse, MAR)  # a reversal
    assert known(task, warehouse, MAR)[-1] == ("e", 0)
