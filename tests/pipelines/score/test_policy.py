import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from policy import PLAIN, POLICY, TONIGHT, WITH_POLICY, by_policy, scored, trained
from tables import FEB, LOANS, fingerprint, ingested, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError
from nightscore.udfs.policy import Points, Policy


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """Version 1 has no policy and is the shadow of version 2, which has."""
    warehouse = tmp_path_factory.mktemp("policy") / "warehouse"
    trained(warehouse)
    pipelines.revise_model(WITH_POLICY, warehouse, promote=True)
    pipelines.score_batch(task_of(LOANS + POLICY, "shadow=[1]"), warehouse)
    return warehouse


def with_rule(rule):
    return task_of(LOANS, f"decision={{threshold: 0.3, rules: [{{name: it, flag: true, {rule}}}]}}")


def test_points_and_grades_meet_worked_values():
    points = Points(600, 50, 20).of(np.array([0.02, 0.1, 0.5]))
    assert points == pytest.approx([599.417, 550.521, 487.123], abs=5e-4)
    grades = Policy(grades={"C": 1, "A": 0.01, "B": 0.1}).grade(
        np.array([0, 0.01, 0.011, 1, np.nan])
    )
    assert grades.to_pylist() == ["A", "A", "B", "C", None]


def test_the_first_rule_that_holds_decides_and_the_probability_stays(night):
    rows, shadow = scored(night), scored(night, "shadow_scores")
    assert list(rows.flag) == list(by_policy(rows))
    rules = np.select([rows.income > 85, rows.amount > 15_000], ["rich", "huge_loan"], "")
    assert list(rows.rule.fillna("")) == list(rules)
    assert (rows.income.isna() & (rows.rule == "huge_loan")).any()
    assert list(rows.probability) == list(shadow.probability)
    odds = (1 - rows.probability) / rows.probability
    assert list(rows.points) == pytest.approx(list(600 + 20 * np.log2(odds / 50)))
    assert list(rows.grade) == list(pd.cut(rows.probability, [0, 0.05, 0.2, 1], labels=[*"ABC"]))


def test_a_rule_is_the_first_reason_and_related_features_are_one(night):
    rows = scored(night).query("flag == 1")
    for row in rows.itertuples():
        codes, first = [reason["code"] for reason in row.reasons], row.reasons[0]
        assert len(codes) == len(set(codes))
        if row.rule == "huge_loan":
            assert (first["code"], first["wording"]) == ("R07", "Loan too large")
            assert len(codes) == 1 or row.probability >= 0.3
    row = next(row for row in rows.itertuples() if "R02" in [r["code"] for r in row.reasons])
    explained = pipelines.explain_decision(WITH_POLICY, [str(row.id)], night)
    sizes = {part["feature"]: part["contribution"] for part in explained.contributions}
    (summed,) = (reason["contribution"] for reason in row.reasons if reason["code"] == "R02")
    assert summed == pytest.approx(sizes["purpose"] + sizes["branch"])


def test_a_shadow_decides_as_it_would_live_and_a_missing_one_is_a_note(night):
    shadow, model = scored(night, "shadow_scores"), pipelines.list_models(PLAIN, night)[0]
    assert set(shadow.model_version) == {1}
    assert list(shadow.flag) == list(shadow.probability >= model.threshold)
    again = pipelines.score_batch(task_of(LOANS + POLICY, "shadow=[1, 9]"), night)
    assert (again.written, again.shadows) == (0, [1])
    assert "Shadow 9 was not scored" in again.notes[0]
    assert len(scored(night, "shadow_scores")) == len(TONIGHT)


def test_notices_have_what_a_letter_needs(night, tmp_path):
    rows = scored(night)
    flagged = rows.query("flag == 1")
    pipelines.write_notices(WITH_POLICY, tmp_path / "notices.csv", night)
    notices = pd.read_csv(tmp_path / "notices.csv")
    assert list(notices.id) == list(flagged.id)
    assert set(notices.batch_date) == {str(FEB)}
    assert list(notices.points) == list(flagged.points.round())
    span = {(round(rows.points.min()), round(rows.points.max()))}
    assert set(zip(notices.points_low, notices.points_high, strict=True)) == span
    for at in range(4):
        expected = [
            (r[at]["code"], r[at]["wording"]) if len(r) > at else ("", "") for r in flagged.reasons
        ]
        given = notices[[f"code_{at + 1}", f"reason_{at + 1}"]].astype(object).fillna("")
        assert list(given.itertuples(index=False, name=None)) == expected
    pipelines.write_notices(WITH_POLICY, tmp_path / "notices.xlsx", night)
    assert list(pd.read_excel(tmp_path / "notices.xlsx").reason_1) == list(notices.reason_1)


def test_a_loaded_model_gives_raw_rows_the_nights_decisions(night):
    model, stored = pipelines.load_model(WITH_POLICY, night), scored(night)
    raw = TONIGHT.drop(columns=["defaulted", "sex"])
    as_text = pd.read_csv(night.parent / f"{FEB}.csv", dtype=str).rename(columns=str.upper)
    for given in raw, pa.table(raw), as_text:
        decided = model.score(given)
        for name in "probability", "flag", "points", "grade", "rule":
            assert list(decided[name].fillna(0)) == list(stored[name].fillna(0))
        assert [*map(str, decided.reasons)] == [*map(str, stored.reasons)]
    applicant = {"amount": "20,000.00", "income": 60, "purpose": "Car", "branch": None}
    decided = model.score([applicant, applicant | {"amount": "-1"}])
    assert (decided.rule[0], decided.flag[0]) == ("huge_loan", 1)
    assert pd.isna(decided.flag[1])
    assert decided.reject_reason[1].startswith("amount")
    with pytest.raises(InputError, match='"income" is missing'):
        model.score(raw.drop(columns="income"))


def test_a_spark_frame_gets_the_nights_decisions(night, spark):
    frame = spark.createDataFrame(pa.table(TONIGHT.drop(columns="defaulted")))
    decided = pipelines.score_frame(WITH_POLICY, frame, night).toArrow().sort_by("id").to_pandas()
    for name in "probability", "flag", "points", "grade", "rule":
        assert list(decided[name].fillna(0)) == list(scored(night)[name].fillna(0))
    assert [*map(str, decided.reasons)] == [*map(str, scored(night).reasons)]


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ("when: incme > 1", 'nearest is "income"'),
        ("when: income + 1", "is not true or false"),
        ("when: cast(purpose AS int) > 1", "decision.rules.it"),
        ("when: 1 / (branch - 30) > 1", "decision.rules.it"),
        ("when: \"sex = 'male'\"", "it is protected"),
        ("when: label = 1", "label"),
        ("column: id, in: nowhere.csv", "no such file"),
    ],
)
def test_a_bad_rule_is_refused_with_nothing_stored(night, rule, advice):
    before = fingerprint(night)
    with pytest.raises(InputError, match=advice):
        pipelines.revise_model(with_rule(rule), night)
    assert fingerprint(night) == before


def test_a_pasted_name_in_a_list_matches_with_plain_spaces(warehouse, tmp_path):
    trained(warehouse)
    blocked = saved("purpose\nnew\xa0car\n", tmp_path / "blocked.csv")
    pipelines.revise_model(with_rule(f"column: purpose, in: {blocked}"), warehouse, promote=True)
    applicants = TONIGHT[:2].assign(purpose=["new car", "old car"])
    decided = pipelines.load_model(PLAIN, warehouse).score(applicants)
    assert list(decided.rule.fillna("")) == ["it", ""]


def test_a_list_is_read_as_users_save_it_and_stays_with_its_version(warehouse, tmp_path):
    trained(warehouse)
    first, second = TONIGHT.id[:2]
    write_deltalake(tmp_path / "delta", pd.DataFrame({"id": [first, second, first]}))
    pd.DataFrame({"Id": [str(first), str(second)]}).to_excel(tmp_path / "book.xlsx", index=False)
    texts = {
        "plain.csv": f"id\n{first}\n{second}\n",
        "bare.txt": f"{first}\r\n\r\n {second} \r\n",
        "titled.csv": f"Blocked\n\nwhy;ID\nlost;{first}\nstolen;{second}\nnone;\n",
    }
    for name in "delta", "book.xlsx", *texts:
        if name in texts:
            saved(texts[name], tmp_path / name)
        task = with_rule(f"column: id, in: {tmp_path / name}")
        version = pipelines.revise_model(task, warehouse, promote=True).model.model_version
        stored = table(warehouse, "rule_lists").query(f"model_version == {version}")
        assert sorted(stored.value) == [str(first), str(second)], name
    (tmp_path / "titled.csv").unlink()
    pipelines.score_batch(task, warehouse)
    assert list(scored(warehouse).query("rule == 'it'").id) == [first, second]

    for text, advice in {"id\n12\n1x\n": "row 2", "a;b\n1;2\n": '"id" is missing'}.items():
        with pytest.raises(InputError, match=advice):
            pipelines.revise_model(
                with_rule(f"column: id, in: {saved(text, tmp_path / 'l.csv')}"), warehouse
            )


def test_a_rule_that_needs_spark_decides_a_night_and_is_refused_for_one_applicant(warehouse, spark):
    trained(warehouse)
    task = with_rule("when: \"soundex(purpose) = 'H500'\"")
    pipelines.revise_model(task, warehouse, promote=True)
    pipelines.score_batch(task, warehouse)
    rows = scored(warehouse)
    assert list(rows.rule == "it") == list(rows.purpose == "home")
    with pytest.raises(InputError, match=r"decision\.rules\.it: only Spark"):
        pipelines.load_model(task, warehouse)


def test_a_tasks_own_grade_stands_beside_the_scores(warehouse):
    task = task_of(LOANS + POLICY, "columns.grade=category", "reasons.codes={}")
    ingested(task, TONIGHT.assign(grade="own"), warehouse)
    pipelines.train_model(task, warehouse)
    pipelines.score_batch(task, warehouse)
    rows = pipelines.query_frame(
        "SELECT DISTINCT grade, record_grade FROM loans.decisions", warehouse
    )
    assert (set(rows.grade), set(rows.record_grade)) == ({"A", "B", "C"}, {"own"})
