"""`score_frame` gives a file's raw rows the scores that the night gave them."""

import numpy as np
import pandas as pd
import pytest
from tables import JAN, LOANS, loans, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError

TASK = task_of(
    LOANS,
    "columns.income={from: Annual Income, missing: [-9], special: [-8]}",
    "columns.purpose={type: category, recode: {auto: car}}",
    "columns.grade={type: integer, recode: {1: 2, 2: 3}}",
    "columns.opened=timestamp",
    "columns.ratio={sql: 'try_divide(amount, income)'}",
    "columns.hour={type: integer, sql: hour(opened)}",
    "columns.size={sql: ln(amount)}",
    "report=false",
)


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("raw"), loans()
    frame.loc[::5, "income"], frame.loc[1::11, "income"] = -9, -8
    frame.loc[frame.purpose == "car", "purpose"] = "Auto"
    frame["grade"] = np.where(frame.index % 7 < 1 + 3 * frame.defaulted, 1, 4)
    frame["opened"] = pd.Timestamp("2025-06-13") + pd.to_timedelta(
        frame.index % 12 + 6 * frame.defaulted, "h"
    )
    frame.loc[3, "amount"] = -1
    frame = frame.rename(columns={"income": "Annual Income", "branch": "BRANCH"})
    path = folder / "loans.csv"
    frame.to_csv(path, index=False, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")
    pipelines.run_night(TASK, [path], folder / "warehouse", IngestOptions(JAN))
    return frame, path, folder / "warehouse"


def assert_as_stored(frame, warehouse, rejects):
    scored = pipelines.score_frame(TASK, frame, warehouse)
    assert scored.columns == [*frame.columns, "probability", "flag", "reasons", "reject_reason"]
    rows = scored.toArrow().to_pandas().astype({"id": int}).sort_values("id")
    is_rejected = rows.reject_reason.notna()
    assert (
        rows.reject_reason[is_rejected].str.partition(":").values[:, :1].tolist() == rejects
        if rejects
        else not is_rejected.any()
    )
    assert rows.probability[is_rejected].isna().all()
    stored = table(warehouse, "scores", order=["id"])
    assert rows.probability[~is_rejected].tolist() == stored.probability.tolist()


@pytest.mark.parametrize("as_text", [True, False])
def test_raw_rows_are_cleaned_and_derived_as_ingest_does(as_text, night, spark):
    frame, path, warehouse = night
    raw = (
        spark.read.csv(str(path), sep=";", header=True) if as_text else spark.createDataFrame(frame)
    )
    assert_as_stored(raw, warehouse, [["amount"]])


def test_rows_from_records_keep_their_scores(night, spark):
    records = spark.read.format("delta").load(str(night[2] / "loans" / "records"))
    assert_as_stored(records, night[2], [])
    with pytest.raises(InputError, match='"grade" has the value 2, which cleaning would make 3'):
        pipelines.score_frame(TASK, records.drop("ingest_id"), night[2])
    given = records.drop("ingest_id", "ratio").replace(2, 1, "grade")
    assert_as_stored(given, night[2], [])


def test_a_task_that_would_clean_otherwise_is_refused(night, spark):
    with pytest.raises(InputError, match="another definition of"):
        pipelines.score_frame(task_of(), spark.createDataFrame(night[0]), night[2])
