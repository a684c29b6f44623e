"""Small files share a task and a block, and a large one is cut, with no change to any row."""

import hashlib
from unittest.mock import patch

import pytest
from tables import saved, table, task_of

from nightscore.pipelines import InputError, ingest_files

TASK = task_of(
    "{label: bad, key: id, source: {max_rejected: 0.5},"
    " columns: {id: integer, amount: number, day: date}}"
)


def ingested(files, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, content in files.items():
        saved(content, folder / name)
    summary = ingest_files(TASK, [folder], tmp_path / "warehouse")
    order = ["source_file", "source_row"]
    return summary, *(table(tmp_path / "warehouse", n, order=order) for n in ("records", "rejects"))


def test_many_small_files_make_one_and_keep_their_names_rows_and_hashes(tmp_path):
    files = {
        f"{n:02}.csv": f"id,amount,day,bad\n{n}1,1.5,2026-01-02,0\n\n{n}2,oops,,0\n{n}3,2,,1"
        for n in range(1, 41)
    }
    files["40.csv"] += "\n11,7,,0\nshort\n"
    summary, records, rejects = ingested(files, tmp_path)
    assert records[["source_file", "source_row", "id"]].values.tolist() == [
        [f"{n:02}.csv", row, 10 * n + row] for n in range(1, 41) for row in (1, 3)
    ]
    assert rejects[["source_file", "source_row"]].values.tolist() == [
        *([name, 2] for name in files),
        ["40.csv", 4],
        ["40.csv", 5],
    ]
    assert [(f.source_file, f.source_row) for f in summary.faults] == [
        ("01.csv", 2),
        ("40.csv", 5),
        ("40.csv", 4),
    ]
    logged = table(tmp_path / "warehouse", "ingests", order=["source_file"])
    assert logged.sha256.tolist() == [
        hashlib.sha256(t.encode()).hexdigest() for t in files.values()
    ]
    assert len([*(tmp_path / "warehouse").glob("*/records/*/*/*.parquet")]) == 1


def test_each_file_keeps_its_own_spelling_header_and_totals(tmp_path):
    files = {
        "a.csv": "id;amount;day;bad\n1;1,5;13/02/2026;0\n2;1.250;01/02/2026;0\n",
        "b.csv": "id;amount;day;bad\n3;1.5;02/13/2026;0\n4;1.250;01/02/2026;0\n",
        "c.csv": "id;amount;day;bad\n5;1.5;02/13/2026;0\n6;1;01/02/2026;0\nTotal;2.5;;\n",
        "d.csv": "amount,id,bad,day\n9,7,0,2026-03-04\n",
        "e.csv": "id;amount;day;bad\n8;3;;0;\n",
    }
    _, records, rejects = ingested(files, tmp_path)
    assert records.amount.tolist() == [1.5, 1250, 1.5, 1.25, 1.5, 1, 9, 3]
    assert [f"{day:%m-%d}" for day in records.day[:7]] == [
        *("02-13", "02-01", "02-13", "01-02", "02-13", "01-02", "03-04")
    ]
    assert rejects[["source_file", "reason"]].values.tolist() == [["c.csv", "a row of totals"]]


def test_a_bad_file_among_small_ones_is_named(tmp_path):
    files = {f"{n}.csv": f"id,amount,day,bad\n{n},1,,0\n".encode() for n in range(5)}
    files["3.csv"] += b"9,\xff,,0\n"
    with pytest.raises(InputError, match=r"3\.csv is not UTF-8"):
        ingested(files, tmp_path)


def test_a_file_that_is_cut_has_the_hash_of_its_whole(tmp_path):
    content = "id,amount,day,bad\n" + "".join(f"{n},{n}.5,,0\r\n" for n in range(1, 5001))
    with (
        patch("nightscore.pipelines.ingest.splitting.MOST_SPLIT_BYTES", 9000),
        patch("nightscore.pipelines.ingest.staged.LEAST_SPLIT_BYTES", 9000),
    ):
        _, records, _ = ingested({"large.csv": content.encode()}, tmp_path)
    assert records.id.tolist() == records.source_row.tolist() == [*range(1, 5001)]
    logged = table(tmp_path / "warehouse", "ingests")
    assert logged.sha256.tolist() == [hashlib.sha256(content.encode()).hexdigest()]
    assert len([*(tmp_path / "warehouse").glob("*/records/*/*/*.parquet")]) > 5
