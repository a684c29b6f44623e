import runpy
from pathlib import Path

import pytest
from tables import LOANS, task_of

from nightscore.pipelines import InputError, load_task
from nightscore.pipelines.task.load import CONF


@pytest.mark.parametrize("path", sorted(CONF.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_tasks_load_by_name_and_use_no_protected_feature(path):
    task = load_task(path.stem)
    assert task.name == path.stem
    assert task.feature_names
    assert task.protected_features == []


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("lable=y", 'unknown key "lable". The nearest is "label"'),
        ("model.params.max_dept=4", 'model.params: unknown key "max_dept". .* "max_depth"'),
        ("columns.income.mising=0", 'columns.income: unknown key "mising". .* "missing"'),
        ("columns.income=numbre", '"numbre" is not a choice. The nearest is "number"'),
        ("key=idd", 'key: "idd" is not among the columns. The nearest is "id"'),
        ("train.test=2", "train.test: input should be less than 1"),
        ("train.test=0.9", "leave no rows to fit on"),
        ("features=[income, sex]", '"sex" cannot be a feature: it is protected'),
        ("protected.income=", '"income" must be a category, or be given bands'),
        ("columns.flag=number", 'Nightscore writes its own "flag"'),
        ("columns.income.sql=income * 2", '"income" must be declared before its use'),
        ("columns.income.bands=[5, 1]", "bands must rise"),
        ("label.adverse=0", '"0" is both adverse and favourable'),
        ("label.adverse_only=true", "needs matures_after_days"),
        ("source.encoding=klingon", "no text encoding"),
        ("model.name=adaboast", 'The nearest is "adaboost"'),
        ("model.name=svm", 'model.params: unknown key "n_estimators"'),
        ("model.params.monotone={purpose: rising}", '"purpose" must be of type number'),
        ("prepare.log=id", '"id" is not a feature'),
        ("prepare.keep=5", "keep needs select"),
        ("decision={threshold: 0.5, flag_rate: 0.1}", "only one of threshold and flag_rate"),
        ("decision.by_cost=true", "need review_cost"),
        ("loss_given_default=45", 'loss_given_default: "45" is not among the columns'),
        ("max_depth", "--set takes KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(InputError, match=message):
        task_of(LOANS, override)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label: y\nlabel: z", 'line 2: bad YAML: "label" is given twice'),
        ("label: [y", "bad YAML"),
        ("", "not a task file"),
        ("label: y", "columns: dictionary should have at least 1 item"),
        ("label: y\ncolumns: [a, b]", "give each as `name: type`"),
        ("label: y\ncolumns: {Income: number, income: number}", "needs a name of its own"),
        ("name: ../x\nlabel: y\ncolumns: {a: number}", "name: string should match"),
    ],
)
def test_a_broken_file_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        task_of(text)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=autoencoder", "imbalance=smote"], "fitted without labels, so imbalance"),
        (["decision.z_score=3"], "is for the autoencoder"),
        (
            ["model={name: neural_network, params: {loss: focal_by_amount}}", "amount="],
            "needs the task's amount",
        ),
        (["tune.params.max_dept=[2, 3]"], 'tune.params: unknown key "max_dept"'),
        (["tune.params.max_depth=[2, deep]"], "tune.params.max_depth: Input should be a valid int"),
        (["mitigation=equalized_odds"], "reads each person's group.*group_at_decision: true"),
        (["mitigation=reweighing", "protected={}"], "needs a protected column"),
        (["mitigation=reweighing", "imbalance=smote"], "makes up rows, which have no group"),
        (["mitigation=grid_search", "imbalance=class_weight"], "weighs the rows itself"),
        (["mitigation=gerryfair", "model=svm"], "brings its own model"),
        (["mitigation.attribute=income"], "is not a protected column"),
        (["audit.intersections=[[sex, purpose]]"], '"purpose" is not a protected column'),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused_with_the_reason(overrides, message):
    with pytest.raises(InputError, match=message):
        task_of(LOANS, *overrides)


def test_an_unknown_task_gets_the_nearest_shipped_one():
    with pytest.raises(InputError, match='The nearest is "taiwan_default"'):
        load_task("taiwan")


def test_values_stay_as_written():
    task = task_of("label: y\ncolumns: {a: {type: category, allowed: [No, 010, 1.50]}}")
    assert task.columns["a"].allowed == ("No", "010", "1.50")


def test_names_may_be_spelled_as_in_the_file():
    task = task_of("{label: y, key: Loan ID, columns: {Loan ID: text, MonthlyIncome: number}}")
    assert (task.key, task.feature_names) == (("loan_id",), ("monthly_income",))


def test_an_override_changes_one_column_of_a_range():
    task = task_of("label: y\ncolumns: {v1..v3: {min: 0}}", "columns.v2.min=5", "spark.a.b=1")
    assert [column.min for column in task.columns.values()] == [0, 5, 0]
    assert task.spark == {"spark.a.b": "1"}


def test_what_is_made_from_the_label_or_a_protected_column_is_no_feature():
    extra = [
        "columns.defaulted=integer",
        "columns.again={from: Defaulted}",
        "columns.is_male={type: boolean, sql: \"sex = 'male'\"}",
        "columns.male_income={sql: 'if(is_male, income, 0)'}",
        "columns.harmless={sql: \"if(purpose = 'sex', 1, 0)\"}",
    ]
    assert task_of(LOANS, *extra).feature_names == (
        "amount",
        "income",
        "purpose",
        "branch",
        "harmless",
    )
    allowed = task_of(LOANS, *extra, "features.allow_protected=sex")
    assert allowed.protected_features == ["sex", "is_male", "male_income"]


def test_a_definition_follows_what_a_column_is_made_from():
    derived = "columns.ratio={sql: amount / income}"
    before = task_of(LOANS, derived).definitions(["ratio"])
    assert task_of(LOANS, derived, "columns.income.about=Yearly").definitions(["ratio"]) == before
    assert task_of(LOANS, derived, "columns.income.missing=0").definitions(["ratio"]) != before


def test_the_manuals_tables_are_those_of_the_schema():
    script = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "task_file.py"))
    assert script["page"]() == script["PAGE"].read_text(), "run `make docs`"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [x, x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "line 7: bad YAML: its aliases stand for over 16 MiB",
        ),
        ("key: &self [*self]", "its aliases stand for"),
        ("key: " + "[" * 5000, "line 1: bad YAML: it is nested over 30 deep"),
        ("columns: {a1..a9999: text, b1..b9999: text, c1..c9999: text}", "the limit is 20,000"),
    ],
    ids=["aliases", "a loop", "depth", "ranges"],
)
def test_a_small_file_that_stands_for_a_huge_one_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        task_of(text)
