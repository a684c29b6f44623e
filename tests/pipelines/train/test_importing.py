import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from tables import JAN, LOANS, fingerprint, loans, saved, table, task_of
from xgboost import XGBClassifier, XGBRegressor

from nightscore.pipelines import IngestOptions, InputError, import_model, run_night
from nightscore.udfs.encoding import as_sent
from nightscore.udfs.scorer_format import scorer_from_bytes

TASK = task_of(LOANS, "decision.threshold=0.2")
FRAME = loans(2000)
# Other spellings, another order, and categories that are not sorted.
VALUES = FRAME[["purpose", "income", "branch", "amount"]].rename(columns=str.title)
VALUES["Purpose"] = VALUES.Purpose.astype("category").cat.reorder_categories(
    ["home", "debt", "car"]
)
VALUES["Branch"] = VALUES.Branch.fillna(1).astype(int).astype("category")


def trained(path, values=VALUES, model=XGBClassifier, **settings):
    fitted = model(
        enable_categorical=True, **{"n_estimators": 60, "early_stopping_rounds": 20, **settings}
    )
    fitted.fit(
        values[:1500],
        FRAME.defaulted[:1500],
        eval_set=[(values[1500:], FRAME.defaulted[1500:])],
        verbose=False,
    )
    fitted.save_model(path)
    return fitted


def test_an_imported_model_runs_a_night_with_no_labels(warehouse, tmp_path):
    theirs = trained(tmp_path / "model.ubj")
    assert theirs.best_iteration + 1 < theirs.get_booster().num_boosted_rounds()
    assert import_model(TASK, tmp_path / "model.ubj", warehouse).model.is_champion
    unlabelled = FRAME.fillna({"branch": 1}).drop(columns="defaulted")
    run_night(task_of(), [saved(unlabelled, tmp_path / "a.csv")], warehouse, IngestOptions(JAN))
    scores = table(warehouse, "scores", order=["id"])
    np.testing.assert_allclose(scores.probability, theirs.predict_proba(VALUES)[:, 1], atol=1e-6)
    assert scores.flag.equals((scores.probability >= 0.2).astype("int32"))
    assert not scores.seen_in_training.any()
    assert not import_model(TASK, tmp_path / "model.ubj", warehouse).model.is_champion


def test_a_class_weight_is_undone_or_kept_only_as_told(warehouse, tmp_path):
    values = FRAME[["income", "amount"]]
    theirs = trained(tmp_path / "model.json", values.to_numpy(), scale_pos_weight=4)
    with pytest.raises(InputError, match="has no feature names"):
        import_model(TASK, tmp_path / "model.json", warehouse)
    listed = task_of(LOANS, "decision.threshold=0.2", "features=[income, amount]")
    with pytest.raises(InputError, match="scale_pos_weight 4"):
        import_model(listed, tmp_path / "model.json", warehouse)
    import_model(listed, tmp_path / "model.json", warehouse, class_weight="undo")
    weighted = theirs.predict_proba(values.to_numpy())[:, 1]
    ours = scorer_from_bytes(table(warehouse, "models").scorer[0]).probability(values)
    np.testing.assert_allclose(ours, weighted / (weighted + 4 * (1 - weighted)), atol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_bytes(pickle.dumps(trained(path))), "A pickle is never opened"),
        (lambda path: path.write_text('{"learner": 1'), "not a whole XGBoost model"),
        (
            lambda path: trained(
                path, VALUES.assign(Purpose=VALUES.Purpose.cat.rename_categories({"car": "café"}))
            ),
            "columns.purpose.allowed",
        ),
        (lambda path: None, "cannot be read"),
        (lambda path: trained(path, model=XGBRegressor), "for reg:squarederror"),
        (
            lambda path: trained(path, VALUES.rename(columns={"Income": "incme"})),
            'nearest is "income"',
        ),
        (lambda path: trained(path, VALUES.assign(sex=1)), "it is protected"),
        (
            lambda path: trained(path, VALUES.assign(Purpose=1)),
            "as a number, but the task as a category",
        ),
    ],
)
def test_what_would_be_misread_is_refused(make, message, warehouse, tmp_path):
    make(tmp_path / "model.json")
    with pytest.raises(InputError, match=message):
        import_model(TASK, tmp_path / "model.json", warehouse)
    assert not fingerprint(warehouse)


def as_before_3_1(path):
    """Such a model does not hold its categories' names."""
    model = json.loads(path.read_text())
    del model["learner"]["gradient_booster"]["model"]["cats"]
    path.write_text(json.dumps(model | {"version": [3, 0, 5]}))


def imported_probability(task, path, warehouse, values=VALUES):
    import_model(task, path, warehouse)
    scorer = scorer_from_bytes(table(warehouse, "models").scorer[0])
    records = pa.Table.from_pandas(values.rename(columns=str.lower).astype({"branch": int}))
    return scorer.probability(as_sent(scorer.features, records))


def test_an_older_models_integer_categories_are_the_allowed_values(warehouse, tmp_path):
    theirs = trained(path := tmp_path / "model.json").predict_proba(VALUES)[:, 1]
    as_before_3_1(path)
    listed = "decision.threshold=0.2", "columns.purpose.allowed=[home, debt, car]"
    for too_few in [], ["columns.branch.allowed=[1, 2]"]:
        with pytest.raises(InputError, match=r"columns\.branch\.allowed"):
            import_model(task_of(LOANS, *listed, *too_few), path, warehouse)
    task = task_of(LOANS, *listed, "columns.branch.allowed=[01, 2.0, 30]")
    np.testing.assert_allclose(imported_probability(task, path, warehouse), theirs, atol=1e-6)


def test_categories_that_came_in_an_array_are_their_own_codes(warehouse, tmp_path):
    array = VALUES[["Income", "Branch"]].to_numpy(float)
    theirs = trained(path := tmp_path / "model.json", array, feature_types=["q", "c"])
    task = task_of(LOANS, "decision.threshold=0.2", "features=[income, branch]")
    ours = imported_probability(task, path, warehouse)
    np.testing.assert_allclose(ours, theirs.predict_proba(array)[:, 1], atol=1e-6)


def test_names_beyond_ascii_keep_the_models_order(warehouse, tmp_path):
    values = VALUES.assign(Purpose=VALUES.Purpose.cat.rename_categories({"debt": "café"}))
    theirs = trained(path := tmp_path / "model.json", values).predict_proba(values)[:, 1]
    task = task_of(LOANS, "decision.threshold=0.2", "columns.purpose.allowed=[café, car, home]")
    ours = imported_probability(task, path, warehouse, values)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_dart_model_weighs_its_trees(warehouse, tmp_path):
    theirs = trained(path := tmp_path / "model.json", rate_drop=0.3, one_drop=1, n_estimators=10)
    assert (
        min(json.loads(path.read_text())["learner"]["gradient_booster"]["model"]["weight_drop"]) < 1
    )
    ours = imported_probability(TASK, path, warehouse)
    np.testing.assert_allclose(ours, theirs.predict_proba(VALUES)[:, 1], atol=1e-6)
