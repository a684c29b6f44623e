from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from tables import LOANS, loans, public, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError, Roles
from nightscore.pipelines.audit.census import load_census, shares_by_zip
from nightscore.pipelines.audit.estimated_race import _by_group
from nightscore.pipelines.stats import mixtures
from nightscore.pipelines.workflows.demo.loans import census_people
from nightscore.udfs.estimated_race import GROUPS, SURNAME, ZIP, Summing, combined, sum_moments

NAMED = "columns.surname=text", "columns.zip_code=category"
ESTIMATED = "audit.estimate_race={surname: surname, zip: zip_code}"


def estimates(surnames, zips):
    return load_census().probabilities(pa.array(surnames), pa.array(zips))


def test_it_matches_the_cfpbs_worked_examples():
    examples = pd.read_csv(public("census", "cfpb_worked_examples.csv"))
    places = shares_by_zip(pd.read_csv(public("census", "zip_adults_2010.csv.gz")))
    theirs = "white", "black", "hispanic", "api", "aian", "mult_other"
    given, expected = (
        examples[[f"{p}_{g}" for g in theirs]].to_numpy() for p in ("surname", "bisg")
    )
    np.testing.assert_allclose(combined(given, places[examples.zip]), expected, atol=1e-6)


def test_the_shipped_tables_give_worked_values():
    expected = [[0.3003, 0.6288, 0.0333, 0.0091], [0.0770, 0.0069, 0.8309, 0.0776]]
    np.testing.assert_allclose(
        estimates(["Smith", "Garcia"], ["10027", "02139"])[:, :4], expected, atol=6e-5
    )


def test_names_and_zips_as_people_write_them():
    spellings = {
        "MUNOZ": [
            "Muñoz",
            "muñoz jr.",
            "Muñoz, III",
            "J. Muñoz",
            "Muñoz-Smith",
            "Qqxz\u2013Muñoz",
            "Muñoz Qqxz",
        ],
        "OLEARY": ["O'Leary", "O\u2019Leary", "O Leary", "o'leary M.D."],
        "DELACRUZ": ["De la Cruz"],
        "SORENSEN": ["Sørensen"],
        "NULL": ["Null"],
    }
    for clean, written in spellings.items():
        given = estimates([clean, "Qqxz", *written], ["02139"] * (len(written) + 2))
        assert (given[2:] == given[0]).all(), clean
        assert not np.allclose(given[0], given[1])
    zips = ["02139", "2139", "02139-4307", "021394307", "21394307", "2139.0", " 02139 4307"]
    given = estimates(["Kim"] * len(zips), zips)
    assert (given == given[0]).all()
    assert (estimates(["Kim"], [2139]) == given[0]).all()
    lacking = estimates(
        [None, "?", "Kim", "Kim", "Kim"], ["02139", "02139", None, "SW1A 1AA", "00601"]
    )
    assert np.isnan(lacking).all()


def test_the_regressions_intervals_cover_a_known_gap():
    random, trials, rows = np.random.default_rng(0), 300, 2000
    people = census_people(trials * rows, random)
    rates = people.group.map({"black": 0.35, "hispanic": 0.28}).fillna(0.2)
    columns = {"trial": people.index // rows, "y": random.random(len(people)) < rates}
    batch = pa.record_batch(columns | {SURNAME: people.surname, ZIP: people.zip_code})
    sums = {key: s for key, _, s in sum_moments(Summing(load_census(), [*columns]), iter([batch]))}
    covered, weighted = [], []
    for trial in range(trials):
        moments = _by_group(np.array([sums[trial, False], sums[trial, True]]))
        _, low, high = mixtures.by_regression(moments).difference(0)
        covered += [low[1] < 0.15 < high[1], low[2] < 0.08 < high[2], low[3] < 0 < high[3]]
        weighted.append(mixtures.by_weighting(moments).difference(0).value[1])
    assert 0.93 < np.mean(covered) < 0.97
    assert np.mean(weighted) < 0.13  # which understates it


def test_a_night_is_audited_by_both_estimators(warehouse, tmp_path, either_engine):
    people = census_people(4000, np.random.default_rng(1))
    rows = loans(4000).join(people).assign(surname=lambda r: r.surname.mask(r.index < 40))
    rows["defaulted"] |= rows.group == "black"
    task = task_of(LOANS, *NAMED, ESTIMATED, "protected={}", "kind=denial")
    night = pipelines.run_night(task, [saved(rows, tmp_path / "a.csv")], warehouse)
    assert "40 of 4,000 records could not be estimated" in night.audit.notes[0]
    assert "zip_code" not in night.train.model.definitions
    assert not {"surname", "zip_code"} & {*pipelines.query_frame("FROM loans.decisions", warehouse)}
    assert "Recorded outcomes by estimated race" in Path(night.report.file).read_text()
    assert pipelines.batch_status(task, warehouse).is_complete

    known = rows[40:]
    p, favourable = estimates(known.surname, known.zip_code), 1 - known.defaulted.to_numpy()
    contrast = sm.OLS(favourable, p).fit(cov_type="HC0").t_test([-1, 1, 0, 0, 0, 0])
    audit = (
        table(warehouse, "audits")
        .query("subject == 'observed'")
        .set_index(["metric", "group_name"])
    )
    gap = audit.loc["statistical_parity_difference", "black"]
    assert (gap.value, gap.ci_low, gap.ci_high) == pytest.approx(
        (*contrast.effect, *contrast.conf_int()[0])
    )
    assert gap.status == "fail"
    weighted = audit.loc["favourable_rate:weighted"].value[list(GROUPS)]
    assert list(weighted) == pytest.approx(favourable @ p / p.sum(axis=0))
    assert audit.filter(like=":weighted", axis=0).status.isna().all()
    with pytest.raises(InputError, match="it is protected"):
        task_of(LOANS, *NAMED, ESTIMATED, "features=[income, zip_code]")


def test_init_offers_it(tmp_path):
    rows = loans(300).join(census_people(300, np.random.default_rng(1)).drop(columns="group"))
    path = saved(rows.assign(surname=[*rows.surname[:-150], *["Null"] * 150]), tmp_path / "a.csv")
    pipelines.draft_task(path, Roles("defaulted"), tmp_path / "loans.yaml")
    task = pipelines.load_task(tmp_path / "loans.yaml")
    assert task.audit.estimated_from == ("surname", "zip_code")
    assert not task.columns["surname"].missing
