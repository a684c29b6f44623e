"""Tasks and files for tests, and ways to look at what was stored."""

import hashlib
import json
import os
import socket
import sys
import tempfile
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from deltalake import DeltaTable, QueryBuilder
from pyarrow import parquet

from nightscore.pipelines import IngestOptions, ingest_files
from nightscore.pipelines.engine.local import LocalEngine
from nightscore.pipelines.ingest import splitting
from nightscore.pipelines.ingest.input_columns import record_columns
from nightscore.pipelines.ingest.inputs import find_inputs
from nightscore.pipelines.ingest.opening import open_file
from nightscore.pipelines.task.load import parse_task
from nightscore.udfs.location import Location
from nightscore.udfs.scorer_format import scorer_from_bytes
from nightscore.udfs.staging import Share, Staging, cleaned_schema, rejected_schema, stage
from nightscore.udfs.writing import Destination

DATA = Path(os.environ.get("NIGHTSCORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
BIN = Path(sys.executable).parent
JAN, FEB, MAR = date(2026, 1, 1), date(2026, 2, 1), date(2026, 3, 1)
LOANS = """
label: defaulted
key: id
amount: amount
columns:
  id: integer
  amount: {type: number, min: 0}
  income: number
  purpose: category
  branch: code
  sex: category
protected: {sex: male}
model: {params: {n_estimators: 30, learning_rate: 0.2, max_depth: 4}}
"""


def task_of(text=LOANS, *overrides):
    return parse_task(text, Path("loans.yaml"), overrides)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def public(*parts):
    path = DATA.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"the public table {'/'.join(parts)} is not under $NIGHTSCORE_DATA")
    return path


def loans(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 2**53,
            "amount": random.lognormal(8, 1, rows).round(2),
            "income": random.normal(50, 15, rows).round(1),
            "purpose": random.choice(["car", "home", "debt", None], rows),
            "branch": pd.array(random.choice([1, 2, 30, None], rows), "Int64"),
            "sex": random.choice(["female", "male", None], rows, p=[0.4, 0.55, 0.05]),
        }
    )
    risk = -1.8 - (frame.income - 50) / 10 + (frame.purpose == "debt") + frame.branch.isin([30])
    frame["defaulted"] = (random.random(rows) < 1 / (1 + np.exp(-risk.astype(float)))).astype(int)
    frame.loc[random.random(rows) < 0.05, "income"] = np.nan
    return frame


def saved(content, path):
    if isinstance(content, pd.DataFrame):
        content.to_csv(path, index=False)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def ingested(task, content, warehouse, day=JAN, name=None, **options):
    path = saved(content, warehouse.parent / (name or f"{day}.csv"))
    return ingest_files(task, [path], warehouse, IngestOptions(day, **options))


def table(warehouse, name, task="loans", order=()):
    """A stored table, as delta-rs reads it."""
    delta = DeltaTable(warehouse / task / name)
    rows = pa.table(QueryBuilder().register("t", delta).execute("SELECT * FROM t").read_all())
    frame = rows.cast(pa.schema(delta.schema().to_arrow())).to_pandas()
    return frame.sort_values(list(order), ignore_index=True) if order else frame


ORDERS = {
    "records": ["batch_date", "source_file", "source_row"],
    "rejects": ["batch_date", "source_file", "source_row"],
    "labels": ["sequence"],
    "audits": ["batch_date", "subject", "attribute", "group_name", "metric"],
    "monitors": ["batch_date", "kind", "subject", "metric"],
    "queue": ["batch_date", "rank"],
    "batches": ["batch_date"],
    "models": ["model_version"],
    "cases": ["opened_on", "entity"],
    "rule_lists": ["model_version", "rule", "value"],
    "validations": ["model_version", "section", "segment", "metric"],
}
DIFFERS_BY_RUN = r"ingest_id$|^run_id$|_at$|^(?:ingests|records_version|group_counts|replaced_by)$"


def assert_equal_tables(warehouse, other, task="loans"):
    names, others = (
        {log.parent.name for log in w.glob(f"{task}/*/_delta_log")} for w in (warehouse, other)
    )
    assert names == others >= {"records", "scores"}
    for name in names - {"runs", "ingests", "erasures"}:
        ours, theirs = (table(w, name, task) for w in (warehouse, other))
        kept = list(ours.columns[~ours.columns.str.contains(DIFFERS_BY_RUN)])
        order = ORDERS.get(name) or kept[: kept.index("probability")]
        ours, theirs = (rows[kept].sort_values(order, ignore_index=True) for rows in (ours, theirs))
        for rows in ours, theirs:
            if "riskiest" in rows:  # pandas cannot compare arrays in arrays
                rows["riskiest"] = rows.riskiest.map(lambda v: json.dumps(v, default=list))
        # The rounding of an audit's sums depends on how the rows were split.
        is_summed = name in ("audits", "monitors")
        pd.testing.assert_frame_equal(ours, theirs, check_exact=not is_summed, rtol=1e-9, obj=name)


def fingerprint(warehouse):
    files = (path for path in warehouse.rglob("*") if path.is_file() and "_work" not in path.parts)
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def library_probability(model, records):
    """XGBoost's own prediction for records, encoded here and corrected by the textbook formula."""
    booster = xgboost.Booster(model_file=bytearray(model.booster))
    columns = []
    for feature in scorer_from_bytes(model.scorer).features:
        values = records[feature.name]
        if feature.categories is not None:
            words = values.map(lambda v: v.lower() if isinstance(v, str) else f"{v:.0f}", "ignore")
            values = words.map({word: at for at, word in enumerate(feature.categories)})
        columns.append(values.astype(float))
    margin = booster.inplace_predict(np.column_stack(columns), predict_type="margin").astype(float)
    if (curve := scorer_from_bytes(model.scorer).calibration).slope != 1:  # by Platt scaling
        return 1 / (1 + np.exp(-curve.slope * margin - curve.offset))
    sampled = 1 / (1 + np.exp(-margin))
    favourable_rate, adverse_rate = json.loads(model["sample"])["rates"]
    beta = favourable_rate / adverse_rate
    return beta * sampled / (beta * sampled - sampled + 1)


@dataclass
class Read:
    records: list[dict]
    rejects: list[dict]
    rows: int


def cleaned(task, path, split_bytes=2**30):
    """What the tasks make of a path, with no warehouse."""
    read = Read([], [], 0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Location.local(scratch)
        for input in find_inputs([path], []):
            if not (file := open_file(input, task.source, record_columns(task, day=JAN))):
                continue
            schemas = cleaned_schema(file.plan), rejected_schema(file.plan)
            staging = Staging(*(Destination(folder, s, "test") for s in schemas), {}, (), folder)
            sizes = {"LEAST_SPLIT_BYTES": split_bytes, "MOST_SPLIT_BYTES": split_bytes}
            with patch.multiple(splitting, **sizes):
                tasks = splitting.task_inputs(LocalEngine(folder), [file])
            for staged in LocalEngine(folder).map(stage, [*map(Share, tasks)], staging):
                read.rows += staged.tally.rows.total()
                for rows, files in (read.records, staged.records), (read.rejects, staged.rejects):
                    for written in files:
                        rows += (
                            parquet.read_table(written.location.path)
                            .drop("source_file")
                            .to_pylist()
                        )
    return read
