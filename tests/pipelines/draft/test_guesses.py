"""A draft reads its own file as the file means it, and says what it guessed."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from tables import cleaned, saved

from nightscore.pipelines import Roles, draft_task, load_task
from nightscore.pipelines.draft.special_codes import special_codes

ROWS = 120
RANDOM = np.random.default_rng(0)


@pytest.fixture
def draft(tmp_path):
    def draft(columns, roles=None, *overrides):
        cells = {
            name: np.resize(np.array(values, object), ROWS) for name, values in columns.items()
        }
        frame = pd.DataFrame({"bad": np.resize([1, 0, 0, 0, 0], ROWS), **cells})
        path = saved(frame, tmp_path / "table.csv")
        summary = draft_task(path, roles or Roles("bad"), tmp_path / "t.yaml", overrides, True)
        task = load_task(summary.file)
        read = cleaned(task, path)
        assert (len(read.records), read.rejects) == (ROWS, [])
        return task, pd.DataFrame(read.records), "\n".join(summary.guesses)

    return draft


def test_names_keep_what_their_symbols_mean(draft):
    task, records, _ = draft({"Paid %": [5], "Paid": [100], "# Bad": [2, 3]})
    assert task.feature_names == ("paid_pct", "paid", "num_bad")
    assert records.loc[0, list(task.feature_names)].tolist() == [5, 100, 2]


def test_sas_dots_are_missing_in_labels_counts_and_dates(draft):
    columns = {"bad": [1, 0, 0, "."], "late": [0, 1, "."], "opened": ["02JAN2020:10:15:00", "."]}
    task, records, _ = draft(columns, Roles("bad", time="opened"))
    assert (task.columns["late"].type, task.columns["opened"].type) == ("number", "timestamp")
    assert records[["label", "late", "opened"]].count().tolist() == [90, 80, 60]


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("issue_d", ["Feb-2014", "Mar-2015"], date(2014, 2, 1)),
        ("last_pull", ["Feb-14", "Mar-15"], date(2014, 2, 1)),
        ("first_line", ["Feb-65", "Mar-99"], date(1965, 2, 1)),
        ("open_date", [45293, 45300], date(2024, 1, 2)),
        ("opened", ["25/03/24", "03/04/24", "00/00/00", "never"], date(2024, 3, 25)),
        ("opened", ["24-03-25", "24-04-03"], date(2024, 3, 25)),
        ("date_of_birth", ["15-03-50", "16-04-94"], date(1950, 3, 15)),
        ("income", [45293, 45300.5], 45293),
        ("days_open", [45293, 45300], 45293),
        ("opened", ["01/02/03", "02/03/04"], "01/02/03"),
    ],
)
def test_dates(draft, name, cells, first):
    task, records, _ = draft({name: cells})
    assert records[name][0] == first
    assert list(task.protected) == ["age_by_date_of_birth"] * (name == "date_of_birth")


def test_a_format_that_is_set_makes_a_time(draft):
    given = 'columns.at={type: date, format: "%Y week %W %w"}'
    _, records, _ = draft({"at": ["2024 week 01 2"]}, Roles("bad", time="at"), given)
    assert records["at"][0] == date(2024, 1, 2)


def test_a_dash_is_zero_only_in_an_accounting_format(draft):
    amounts = [f"{n}.50" for n in range(1, 10)]
    columns = {"due": [" $-   ", "$5"], "fees": [" -   ", "5"], "owed": ["-", "(5)", *amounts]}
    _, records, _ = draft(columns | {"score": ["-", *range(600, 610)]})
    assert records.loc[0, ["due", "fees", "owed"]].tolist() == [0, 0, 0]
    assert np.isnan(records.score[0])


def test_na_is_a_value_among_regions(draft):
    columns = {"x1": ["NA", "EMEA", "APAC"], "x2": ["NA", "EU", "AS"], "grade": ["NA", "A", "B"]}
    _, records, guesses = draft(columns)
    assert records.loc[0, list(columns)].tolist() == ["NA", "NA", None]
    assert "grade: NA taken as missing" in guesses


def test_special_codes_are_neither_magnitudes_nor_ages(draft):
    columns = {
        "income": [9_999_999, *range(20_000, 120_000, 5000)],
        "months": [-9, -8, -7, *range(0, 80, 3)],
        "age": [999, 0, *range(21, 60)],
    }
    task, records, guesses = draft(columns)
    assert task.feature_names == ("income", "income_special", "months", "months_special")
    assert (records.income.max(), records.months.min()) == (115_000, 0)
    assert (records.age.min(), records.age.max()) == (21, 59)
    assert records.months_special[:4].tolist() == ["-9", "-8", "-7", None]
    assert all(f"{code} taken as special codes" in guesses for code in (9_999_999, -7, 999))


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        ([*RANDOM.integers(300, 851, 900), *[999] * 20], ["999"]),
        ([*RANDOM.poisson(0.5, 900), 96, 98, 98], ["96", "98"]),
        ([*RANDOM.integers(0, 80, 900), *[-1] * 90], ["-1"]),
        ([*RANDOM.poisson(1, 900), -9, -9, -9], ["-9"]),
        ([*RANDOM.normal(size=900), *[-999] * 9], ["-999"]),
        ([*-RANDOM.integers(1, 15_000, 900), *[365_243] * 90], ["365243"]),
        (RANDOM.integers(0, 100, 900), []),
        ([*RANDOM.uniform(0, 40, 900), -4, 97], []),
        (RANDOM.integers(-2, 9, 900), []),
        (RANDOM.integers(-9, 10, 900), []),
        (RANDOM.normal(0, 2, 900).round(), []),
        (RANDOM.choice([199, 499, 999], 900), []),
        (RANDOM.lognormal(5, 2, 900).round(), []),
    ],
)
def test_which_numbers_are_codes(numbers, codes):
    assert special_codes(np.array(numbers, float)) == codes


def test_stand_ins_for_protected_groups_are_no_features(draft):
    columns = {"LastName": ["Miller", "Lee"], "zip_code": [10027, 94110], "census_tract": [1.1, 2]}
    columns |= {"p_black": [0.5, 0.1], "prob_hispanic": [0.2, 0.3], "bisg_white": [0.3, 0.6]}
    kept = {"merchant_zip": [10027, 94110], "months_at_address": [3, 4], "long_term_debt": [1, 2]}
    task, _, guesses = draft(columns | kept)
    assert (task.feature_names, task.protected) == (tuple(kept), {})
    assert "last_name, zip_code: not a feature, but for an audit by estimated race" in guesses
    assert guesses.count("a stand-in for a protected group") == 2


def test_a_separator_at_the_end_of_each_line_is_no_column(tmp_path):
    for header in "x,bad", "x,bad,":
        path = saved(f"{header}\n1,0,\n2,0,\n3,1,\n", tmp_path / "a.csv")
        summary = draft_task(path, Roles("bad"), tmp_path / "t.yaml", force=True)
        assert list(load_task(summary.file).columns) == ["x"]
