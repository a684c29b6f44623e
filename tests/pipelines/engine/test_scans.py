"""Scans and shuffles of many splits, beside pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from nightscore.pipelines.engine import scan, shuffle
from nightscore.pipelines.engine.local import LocalEngine
from nightscore.pipelines.engine.scan import Scan
from nightscore.udfs.aggregation import Aggregate
from nightscore.udfs.location import Location
from nightscore.udfs.splits import Split

KEYS = np.random.default_rng(0).permutation(5000)
MANY = pd.DataFrame({"key": KEYS.astype(str), "shop": (KEYS % 7).astype(str), "amount": 3 * KEYS})


def scan_of(frame, folder, files):
    folder.mkdir()
    splits = []
    for at in range(files):
        frame[at::files].to_parquet(folder / f"{at}.parquet", index=False)
        splits.append(Split(Location.local(folder / f"{at}.parquet"), len(frame[at::files])))
    schema = pa.Schema.from_pandas(frame, preserve_index=False)
    return Scan.of(LocalEngine(Location.local(folder)), splits, schema)


def test_splits_that_share_a_task_are_each_counted_once(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MOST_PARTS", 3)
    rows = scan_of(MANY, tmp_path / "many", 10).where("amount > 30")
    totals = rows.aggregate(["shop"], total=Aggregate("sum", "amount")).to_pandas()
    expected = MANY[MANY.amount > 30].groupby("shop").amount.sum()
    assert totals.set_index("shop").total.to_dict() == expected.to_dict()


@pytest.mark.parametrize("keys", [["17", "4999", "none", "17"], ["none"]])
def test_a_few_rows_meet_their_own_among_many(keys, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "FEW_ROWS", 0)
    few = scan_of(pd.DataFrame({"key": keys}), tmp_path / "few", 1)
    joined = shuffle.joined(few, scan_of(MANY, tmp_path / "many", 10), ["key"], ["amount"])
    amounts = joined.collect(["amount"])["amount"].to_pylist()
    assert amounts == [3 * int(key) if key.isdigit() else None for key in keys]
    shuffled = (pa.ipc.open_file(file).read_all() for file in tmp_path.glob("few/*/*.arrow"))
    assert sum(map(len, shuffled)) < len(MANY) / 5
