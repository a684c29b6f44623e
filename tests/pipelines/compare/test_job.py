import pytest
from tables import LOANS, fingerprint, ingested, loans, saved, table, task_of

from nightscore.pipelines import InputError, compare_recipes, load_task, train_model
from nightscore.pipelines.compare import trials
from nightscore.pipelines.compare.study import load_study, recipes_of
from nightscore.pipelines.task.load import CONF, with_settings

STUDY = """
folds: 2
recipes:
  - Tom's tree: {model: decision_tree}
    linear: {model: logistic_regression}
    too many components: {prepare.components: 500}
  - plain: {}
    smote: {imbalance: smote}
"""


def test_a_study_survives_failures_and_resumes_where_it_was_interrupted(
    warehouse, tmp_path, monkeypatch
):
    task, study = task_of(), saved(STUDY, tmp_path / "own.yaml")
    ingested(task, loans(), warehouse)
    calls, fit = [], trials.fit_tuned

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(trials, "fit_tuned", interrupted)
    with pytest.raises(KeyboardInterrupt):
        compare_recipes(task, warehouse, study)
    summary = compare_recipes(task, warehouse, study)
    assert (summary.resumed, len(calls)) == (3, 4 + 9)
    assert [s.recipe[:6] for s in summary.leaderboard] == ["linear"] * 2 + ["Tom's "] * 2 + [
        "too ma"
    ] * 2
    assert "prepare.components" in summary.leaderboard[-1].error

    stored = table(warehouse, "trials")
    assert not stored.duplicated(["recipe", "fold", "metric"]).any()
    best, aucs = summary.leaderboard[0], stored.query("metric == 'roc_auc'").groupby("recipe").value
    assert best.metrics["roc_auc"].value == pytest.approx(aucs.mean().max())
    assert stored.query("metric == 'adverse_rate'").groupby("fold").value.nunique().tolist() == [
        1,
        1,
    ]

    saved("folds: 1\nrecipes: {the task: {}}", study)
    alone = compare_recipes(task, warehouse, study).leaderboard[0].metrics["roc_auc"].value
    assert alone == train_model(task, warehouse).model.metrics["roc_auc"]
    assert set(table(warehouse, "trials").recipe) == {"the task"}


@pytest.mark.slow
def test_the_search_for_alternatives_flags_equally_and_confirms_on_other_rows(warehouse):
    frame = loans(4000)
    frame.loc[frame.sex == "female", "amount"] *= 5
    frame["defaulted"] |= (frame.sex == "female") & (frame.index % 5 == 0)
    ingested(task_of(), frame, warehouse)
    summary = compare_recipes(task_of(), warehouse, "alternatives")
    figures = {
        s.recipe: {name: f.value for name, f in s.metrics.items()} for s in summary.leaderboard
    }
    first = figures["the task"]
    assert [own["flag_rate"] for own in figures.values()] == pytest.approx(
        [first["flag_rate"]] * len(figures), abs=0.04
    )
    assert figures["without amount"]["disparate_impact"] > first["disparate_impact"] + 0.1
    assert {"the task"} < {s.recipe for s in summary.confirmed} < figures.keys()
    cells = table(warehouse, "trials").query(
        "recipe == 'the task' and metric.str.endswith('tives')"
    )
    assert cells.groupby(cells.fold > 0).value.sum().tolist() == pytest.approx([800, 3200], abs=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recipes: {a: {model: svn}}", r'own, "a": model.name.*nearest is "svm"'),
        ("recipes: {a: {train.seed: 3}}", "would change the rows that all recipes share"),
        ("recipes: {a: {mitigation: reject_option}}", "reads each person's group"),
        ("folds: 3", "recipes: this key is required"),
        ("- a", "must hold keys"),
        ("extends: modles", 'nearest is "models"'),
    ],
)
def test_a_bad_study_is_refused_before_any_work(text, message, warehouse, tmp_path):
    with pytest.raises(InputError, match=message):
        compare_recipes(task_of(LOANS), warehouse, saved(text, tmp_path / "own.yaml"))
    assert not fingerprint(warehouse)


@pytest.mark.parametrize("path", sorted((CONF / "studies").glob("*.yaml")), ids=lambda p: p.stem)
def test_each_shipped_study_fits_its_task(path):
    name = "ulb_card_fraud" if "fraud" in path.stem else "taiwan_default"
    study, task = (
        load_study(path.stem),
        load_task("kdd2009_churn" if path.stem == "churn" else name),
    )
    recipes = recipes_of(study, with_settings(task, study.set.items(), study.name))
    assert len({str(recipe.task) for recipe in recipes}) == len(recipes)
