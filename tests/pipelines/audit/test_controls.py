from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import logit, ols
from tables import ingested, public, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError
from nightscore.pipelines.audit import regressions
from nightscore.pipelines.ingest.hmda import FILED_LAR

TASK = task_of("""
kind: denial
label: denied
key: id
columns: {id: integer, score: number, ltv: number, product: category, branch: category,
  race: category, spread: number}
protected: {race: white}
audit:
  controls: [score, ltv, product]
  pricing: {column: spread}
  sample_rows: 100
""")
TERMS = "C(race, Treatment('white')) + score + filled + ltv.isna() + C(product)"


def applications(rows=3000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": range(rows),
            "score": random.normal(700, 50, rows).round(),
            "ltv": np.where(random.random(rows) < 0.05, np.nan, random.integers(50, 100, rows)),
            "product": random.choice(["fixed", "variable", "jumbo"], rows),
            "branch": random.choice(["north", "south"], rows),
            "race": random.choice(
                ["white", "black", "asian", "unknown"], rows, p=[0.6, 0.25, 0.1, 0.05]
            ),
        }
    )
    frame["filled"], is_black = frame.ltv.fillna(0), frame.race == "black"
    risk = (680 - frame.score) / 40 + (frame.ltv.fillna(75) - 75) / 20 + 0.6 * is_black
    frame["denied"] = (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(int)
    spread = 0.3 * risk + random.normal(0, 0.2 + 0.4 * is_black)
    return frame.assign(spread=spread.round(3).mask(frame.denied == 1), approved=1 - frame.denied)


ROWS = applications()


def test_controlled_gaps_equal_statsmodels_in_all_and_by_segment(warehouse, either_engine):
    ingested(TASK, ROWS, warehouse)
    findings = pipelines.audit_batch(TASK, warehouse).findings
    pipelines.audit_batch(TASK, warehouse, by=["branch"])
    assert ("controlled_price_gap", "black") in {(f.metric, f.group_name) for f in findings}
    audit = table(warehouse, "audits").set_index(["metric", "segment", "group_name"]).sort_index()
    for segment, rows in {"all": ROWS, "branch=south": ROWS[ROWS.branch == "south"]}.items():
        fits = {
            "controlled_odds_ratio": (logit(f"approved ~ {TERMS}", rows).fit(disp=0), np.exp),
            "controlled_price_gap": (ols(f"spread ~ {TERMS}", rows).fit(cov_type="HC1"), np.array),
        }
        for (metric, (fit, scale)), group in zip(fits.items(), ("asian", "black"), strict=True):
            term, ours = (
                f"C(race, Treatment('white'))[T.{group}]",
                audit.loc[metric, segment, group],
            )
            expected = *scale([fit.params[term], *fit.conf_int().loc[term]]), fit.pvalues[term]
            assert (ours.value, ours.ci_low, ours.ci_high, ours.p_value) == pytest.approx(
                expected, rel=1e-5
            )
    page = Path(pipelines.write_report(TASK, warehouse).file).read_text()
    order = [
        page.index(f"<h3>{part}")
        for part in ("The raw gap", "The gap after", "Pricing", "Files to")
    ]
    assert order == sorted(order)


def test_segments_that_settle_early_or_late_equal_statsmodels(warehouse, monkeypatch):
    monkeypatch.setattr(regressions, "MOST_SUMS_IN_ALL", 1)  # one task reads both days
    random, days = np.random.default_rng(1), [date(2026, 1, 1), date(2026, 1, 2)]
    steepness = np.where(ROWS.branch == "north", 0, 0.15)
    denied = random.logistic((700 - ROWS.score) * steepness) > 0
    rows = ROWS.assign(denied=denied.astype(int), approved=1 - denied)
    for at, day in enumerate(days):
        ingested(TASK, rows[at::2], warehouse, day)
    pipelines.audit_batch(TASK, warehouse, first_day=days[0], by=["branch"])
    audit = table(warehouse, "audits").query("metric == 'controlled_odds_ratio'")
    ours = audit.set_index(["segment", "group_name"]).value
    for branch, part in rows.groupby("branch"):
        fit = logit(f"approved ~ {TERMS}", part).fit(disp=0)
        expected = np.exp(fit.params["C(race, Treatment('white'))[T.black]"])
        assert ours[f"branch={branch}", "black"] == pytest.approx(expected, rel=1e-6)


def test_a_gap_that_the_controls_determine_is_not_told(warehouse):
    rows = ROWS.assign(product=ROWS["product"].mask(ROWS.race == "asian", "theirs"))
    ingested(TASK, rows.assign(denied=rows.denied.mask(rows.race == "unknown", 1)), warehouse)
    pipelines.audit_batch(TASK, warehouse)
    audit = table(warehouse, "audits").query("metric == 'controlled_odds_ratio'")
    assert set(audit.group_name[audit.value.isna()]) == {"asian", "unknown"}


def test_matches_are_those_of_comparing_all_pairs(warehouse, tmp_path, either_engine):
    ingested(TASK, ROWS, warehouse)
    summary = pipelines.write_matches(
        TASK, tmp_path / "pairs.csv", warehouse, by=["branch"], most=2
    )
    assert summary.directions == {"score": "higher", "ltv": "lower"}
    slopes = logit(f"approved ~ {TERMS}", ROWS).fit(disp=0).params[["score", "filled"]]
    rows = ROWS.assign(merit=ROWS[slopes.index] @ slopes, has_ltv=ROWS.ltv.notna())
    denied, approved = (
        rows.query("denied == 1 and race in ('black', 'asian')"),
        rows.query("approved == 1 and race == 'white'"),
    )
    pairs = denied.merge(approved, on=["branch", "product", "has_ltv"])
    pairs = pairs.query("score_y <= score_x and filled_y >= filled_x").eval(
        "lead = merit_x - merit_y"
    )
    expected = (
        pairs.sort_values(["id_x", "lead", "id_y"], ascending=[True, False, True])
        .groupby("id_x")
        .head(2)
    )
    written = pd.read_csv(tmp_path / "pairs.csv")
    assert written.groupby("case").lead.max().is_monotonic_decreasing
    written = written.sort_values("denied_id", kind="stable")
    np.testing.assert_array_equal(written[["denied_id", "approved_id"]], expected[["id_x", "id_y"]])
    np.testing.assert_allclose(written.lead, expected.lead, atol=1e-5)


def test_the_register_is_read_as_it_is_filed(warehouse, tmp_path):
    task, path = pipelines.load_task("hmda_lender"), public("hmda_lender_format", "lar_2024.txt")
    sheet, *lines = path.read_text().splitlines()
    with pytest.raises(InputError, match="counts 100 records, but it has 99"):
        ingested(task, "\n".join([sheet, *lines[1:]]), warehouse)
    with pytest.raises(InputError, match="The task hmda_lender reads it"):
        pipelines.ingest_files(pipelines.load_task("hmda"), [path], warehouse)
    assert pipelines.run_night(task, [path], warehouse).ingest.rejects == 0
    records = table(warehouse, "records", "hmda_lender", ["source_row"])
    assert records.action_taken.value_counts().sort_index().tolist() == [10, 12, 21, 8, 15, 34]
    assert set(records.activity_year) == {2024}
    fields = pd.DataFrame([line.split("|") for line in lines], columns=range(1, 111))
    positions = {
        "loan_amount": 10,
        "applicant_credit_score": 62,
        "debt_to_income": 80,
        "property_value": 88,
        "applicant_race_1": 33,
        "co_applicant_race_1": 41,
        "aus_result_1": 102,
        "open_end_line_of_credit": 109,
    }
    for name, position in positions.items():
        numbers = pd.to_numeric(fields[position], "coerce").replace(
            [1111, 7777, 8888, 9999], np.nan
        )
        np.testing.assert_array_equal(records[name].astype(float), numbers, name)
    stored = " ".join(
        table(warehouse, n, "hmda_lender").to_csv() for n in ("records", "ingests", "runs")
    )
    streets = [street for street in fields[13] if len(street) > 10]
    assert not [text for text in (*streets, *sheet.split("|")[4:8]) if text in stored]


def test_a_separator_may_end_each_line_of_a_register(warehouse):
    record = pd.DataFrame("", range(2), FILED_LAR).assign(
        record_identifier=2, uli=["A", "B"], action_taken=1, business_or_commercial_purpose=2
    )
    text = "1|Bank|2019|4|||||||||2||LEI\n" + record.to_csv(sep="|", header=False, index=False)
    ingested(pipelines.load_task("hmda_lender"), text.replace("\n", "|\n"), warehouse)
    records = table(warehouse, "records", "hmda_lender", ["source_row"])
    assert list(records.uli) == ["A", "B"]
    assert list(records.business_or_commercial_purpose) == [2, 2]


def test_its_features_do_not_give_the_decision_away(warehouse, tmp_path):
    """The filing rules leave all of these empty or coded for a denial alone."""
    task, is_denied = pipelines.load_task("hmda_lender"), ROWS.denied == 1
    register = pd.DataFrame("", ROWS.index, FILED_LAR).assign(
        record_identifier=2,
        uli=ROWS.id,
        action_taken=1 + 2 * ROWS.denied,
        loan_amount=1000 * ROWS.index,
        applicant_credit_score=ROWS.score,
        combined_loan_to_value_ratio=ROWS.ltv,
    )
    leaks = (
        "rate_spread",
        "interest_rate",
        "total_loan_costs",
        "purchaser_type",
        "aus_result_1",
        "denial_reason_1",
    )
    for name in (*leaks, "hoepa_status", "initially_payable_to_institution"):
        register[name] = np.where(is_denied, "NA", "1")
    text = f"1|Bank|2019|4|||||||||{len(ROWS)}||LEI\n" + register.to_csv(
        sep="|", header=False, index=False
    )
    pipelines.ingest_files(task, [saved(text, tmp_path / "lar.txt")], warehouse)
    quick = pipelines.load_task("hmda_lender", ["model=scorecard"])
    assert 0.7 < pipelines.train_model(quick, warehouse).model.metrics["roc_auc"] < 0.9
