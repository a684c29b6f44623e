import numpy as np
import pandas as pd
import pytest
from deltalake import write_deltalake
from tables import cleaned, loans, saved

from nightscore.pipelines import InputError, Roles, draft_task, load_task, run_night

ROWS = 400
RANDOM = np.random.default_rng(0)


def cycled(*values):
    return np.resize(np.array(values, object), ROWS)


def drafted(frame, tmp_path, roles=None, *overrides, **csv):
    frame.to_csv(tmp_path / "table.csv", **{"index": False, **csv})
    draft_task(tmp_path / "table.csv", roles or Roles("y"), tmp_path / "own.yaml", overrides, True)
    task = load_task(tmp_path / "own.yaml")
    read = cleaned(task, tmp_path / "table.csv")
    assert (len(read.records), read.rejects) == (len(frame), [])
    return task, pd.DataFrame(read.records)


def with_label(**columns):
    return pd.DataFrame({"x": RANDOM.normal(size=ROWS), "y": cycled(1, 0, 0, 0), **columns})


@pytest.mark.parametrize(
    ("name", "cells", "type", "first", "is_feature"),
    [
        ("Customer ID", np.arange(ROWS) % 90, "text", "0", False),
        ("serial", np.arange(ROWS) + 7, "text", "7", False),
        (
            "order",
            cycled("4111111111111112", "5500005555555551"),
            "text",
            "4111111111111112",
            False,
        ),
        ("remark", [f"call {n}" for n in range(ROWS)], "text", "call 0", False),
        ("nothing", None, "text", None, False),
        ("opened", cycled("02/03/2024", "25/03/2024"), "date", "2024-03-02", False),
        ("zip", cycled("01234", "90210"), "category", "01234", False),
        ("grade", cycled("b", "B", "B", "A", "N/A"), "category", "B", True),
        ("country", cycled("NA", "US", "DE", "FR"), "category", "NA", True),
        ("band", cycled("<20%", "36", "37", "38", "39", "40", "41"), "category", "<20%", True),
        ("owns home", cycled("Yes", "no"), "boolean", "True", True),
        ("income", cycled("$1,200.50", "-", "unknown", *range(9)), "number", "1200.5", True),
        ("rate", cycled("12.5%", "9%"), "number", "12.5", True),
        ("mortgage_average", cycled(30, 40), "number", "30.0", True),
        ("account_age", cycled(30, 40), "number", "30.0", True),
    ],
)
def test_a_columns_type_is_guessed(name, cells, type, first, is_feature, tmp_path):
    task, records = drafted(with_label(**{name: cells}), tmp_path)
    stored = list(task.columns)[-1]
    assert (task.columns[stored].type, stored in task.feature_names) == (type, is_feature)
    assert str(records[stored][0]) == str(first)
    assert task.protected == {}


def test_protected_columns_are_audited_and_kept_from_the_model(tmp_path):
    frame = with_label(
        AGE=cycled(22, 45, 50, 70),
        MaritalStatus=cycled(1, 2, 2),
        v7=cycled("F", "M", "M"),
        date_of_birth=cycled("1960-01-31", "1999-05-06"),
        region=cycled("north", "south", "south"),
    )
    task, _ = drafted(frame, tmp_path, Roles("y", protect=["Region=NORTH"]))
    references = {"age": "40 to 61", "marital_status": "2", "v7": "M", "region": "north"}
    assert task.protected == {**references, "age_by_date_of_birth": None}
    assert task.feature_names == ("x",)
    assert (
        drafted(frame, tmp_path, Roles("y", protect=["age=23"]))[0].protected["age"] == "under 26"
    )
    with pytest.raises(InputError, match=r'no group "nort"\. The nearest is "north"'):
        drafted(frame, tmp_path, Roles("y", protect=["region=nort"]))


@pytest.mark.parametrize(
    ("name", "values", "adverse", "kind"),
    [
        ("Class", ["1", "0", "0"], "1", "default"),
        ("is_fraud", ["TRUE", "TRUE", "false"], "TRUE", "fraud"),
        ("approved", ["1.0", "0.0", "0.0"], "0", "denial"),
        ("not_fully_paid", ["1", "0", "0"], "1", "default"),
        (
            "status",
            ["Charged Off", "Charged Off", "Fully Paid", "pending"],
            "Charged Off",
            "default",
        ),
        ("status", ["Non-Default", "Default", "Default"], "Default", "default"),
        ("rating", ["1", "1", "2"], "2", "default"),
        ("churn", ["1", "-1"], "1", "churn"),
    ],
)
def test_the_adverse_value_is_guessed(name, values, adverse, kind, tmp_path):
    frame = pd.DataFrame({"x": 1, name: cycled(*values)})
    task, records = drafted(frame, tmp_path, Roles(name))
    assert (task.label.adverse, task.kind) == ((adverse,), kind)
    assert records.label.sum() == frame[name].str.startswith(adverse).sum()


@pytest.mark.parametrize("values", [["Y", "Y", "N"], ["a", "b"], ["a", "b", "c"]])
def test_an_unclear_label_is_asked_about(values, tmp_path):
    frame = with_label(y=cycled(*values))
    with pytest.raises(InputError, match="Name it with --adverse"):
        drafted(frame, tmp_path)
    task, _ = drafted(frame, tmp_path, Roles("y", adverse=[values[-1].lower()]))
    assert task.label.adverse == (values[-1],)


def test_awkward_names_and_values_stay_text(tmp_path):
    values = cycled("a: b", "#c", "null ", "x\ny: [", "*z", "~", "{'q'}", '"')
    names = ["flag", "Amount", "amount", "a\nkind: churn", "größe", "1st", "{x}, y"]
    task, records = drafted(with_label(**dict.fromkeys(names, values)), tmp_path)
    assert (len(task.feature_names), task.kind) == (8, "default")
    assert records.flag_own[:8].tolist() == ["a: b", "#c", None, *values[3:8]]


def test_a_european_file_and_one_with_no_header(tmp_path):
    frame = with_label()
    task, records = drafted(frame, tmp_path, sep=";", decimal=",")
    assert (task.source.decimal, records.x.tolist()) == (",", frame.x.tolist())
    _, records = drafted(frame, tmp_path, Roles("2"), header=False, sep=" ")
    assert records.column_1.tolist() == frame.x.tolist()


def test_an_edited_task_is_not_written_over(tmp_path):
    drafted(with_label(), tmp_path)
    saved("edited", tmp_path / "own.yaml")
    with pytest.raises(InputError, match="--force"):
        draft_task(tmp_path / "table.csv", Roles("y"), tmp_path / "own.yaml")


def test_card_numbers_become_tokens_under_any_name(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTSCORE_TOKEN_KEY", "a key for this test")
    numbers = cycled("4111 1111 1111 1111", "4111111111111111", "5500-0055-5555-5559")
    tokens = drafted(with_label(payer=numbers), tmp_path)[1].payer
    assert (tokens.nunique(), tokens[0][:4], tokens[0][-5:]) == (2, "tok_", "_1111")


def test_a_draft_with_every_role_runs_a_night(warehouse, tmp_path):
    at = pd.date_range("2025-01-01", periods=1500, freq="7h", tz="UTC").as_unit("us")
    frame = loans().assign(
        at=at, born=(at - pd.to_timedelta(np.arange(1500) % 50 * 365 + 7000, "D")).date
    )
    write_deltalake(tmp_path / "source", frame.rename(columns={"born": "Date of birth"}))
    roles = Roles("defaulted", key=["ID"], entity=["branch"], time="at", amount="amount")
    draft = draft_task(tmp_path / "source", roles, tmp_path / "own.yaml")
    assert draft.features[:5] == ["amount", "income", "purpose", "at_hour", "branch_count_1h"]
    assert not [name for name in draft.features if "adverse" in name]  # a default takes months
    with pytest.raises(InputError, match='--amount: "purpose" must be a number, but holds'):
        draft_task(
            tmp_path / "source", Roles("defaulted", amount="purpose"), tmp_path / "other.yaml"
        )
    summary = run_night(load_task(draft.file), [tmp_path / "source"], warehouse)
    assert (summary.score.scores, summary.train.model.split["method"]) == (1500, "time")
    assert summary.audit.attributes == ["sex", "age_by_date_of_birth"]
