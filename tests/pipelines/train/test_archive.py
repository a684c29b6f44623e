import json
import zipfile

import pandas as pd
import pytest
import xgboost
from tables import FEB, JAN, LOANS, MAR, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError, export_model, import_model


def night(task, frame, warehouse, day):
    path = saved(frame, warehouse.parent / f"{day}.csv")
    return pipelines.run_night(task, [path], warehouse, IngestOptions(day))


def test_a_version_goes_whole_to_another_warehouse(tmp_path):
    task, staging, production = task_of(), tmp_path / "staging", tmp_path / "production"
    night(task, loans(), staging, JAN)
    export_model(task, archive := tmp_path / "model.zip", staging)
    assert import_model(task, archive, production).model.is_champion
    for warehouse in staging, production:
        assert night(task, loans(seed=1).assign(income=80), warehouse, FEB).monitor.alarms
    for name, columns in {
        "models": ["metrics", "baseline", "definitions", "curves", "scorer", "booster", "night"],
        "scores": ["id", "probability", "flag"],
        "monitors": ["subject", "metric", "value", "status"],
    }.items():
        ours, theirs = (table(warehouse, name) for warehouse in (staging, production))
        ours = ours[ours.batch_date == FEB] if "batch_date" in ours else ours
        ours, theirs = (
            rows[columns].sort_values(columns[:2], ignore_index=True) for rows in (ours, theirs)
        )
        pd.testing.assert_frame_equal(ours, theirs)

    with zipfile.ZipFile(newer := tmp_path / "newer.zip", "w") as written:
        written.writestr("model.json", json.dumps({"format_version": 2}))
    cut = saved(archive.read_bytes()[:-99], tmp_path / "cut.zip")
    for other, file, message in (
        (task_of(LOANS, "columns.income.missing=0"), archive, "another definition of income"),
        (task, newer, "Upgrade Nightscore"),
        (task, cut, "not a whole archive"),
    ):
        with pytest.raises(InputError, match=message):
            import_model(other, file, production)
    assert len(table(production, "models")) == 1


def test_an_xgboost_model_gets_its_baseline_from_its_first_batch(warehouse, tmp_path):
    task, frame = task_of(LOANS, "decision.threshold=0.2"), loans()
    model = xgboost.XGBClassifier(n_estimators=5).fit(frame[["amount", "income"]], frame.defaulted)
    model.save_model(tmp_path / "model.json")
    import_model(task, tmp_path / "model.json", warehouse)
    for _ in range(2):
        assert "pass" not in night(task, loans(seed=1), warehouse, JAN).monitor.statuses
    steady = night(task, loans(seed=2), warehouse, FEB).monitor
    assert (steady.statuses["pass"] >= 5, steady.alarms) == (True, [])
    assert "income" in str(
        night(task, loans(seed=3).assign(income=80), warehouse, MAR).monitor.alarms
    )
