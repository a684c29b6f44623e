import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, fisher_exact
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint
from tables import LOANS, task_of

from nightscore.pipelines.audit.counts import count_sample
from nightscore.pipelines.audit.findings import findings
from nightscore.pipelines.audit.metrics import measure_groups
from nightscore.pipelines.audit.sums import IN_GROUP
from nightscore.pipelines.stats.intervals import Count, difference, rate, ratio
from nightscore.pipelines.stats.significance import fisher, q_values


def counts_up_to(most):
    return st.integers(1, most).flatmap(lambda n: st.builds(Count, st.integers(0, n), st.just(n)))


def audit(group, reference, *settings):
    """Return the group's metrics in each segment, from pairs of (favourable outcomes, rows)."""
    frames = [
        pd.DataFrame(
            {"group_name": name, "flagged": np.atleast_1d(n - a), "scored": n, "audited": n}
        )
        for name, (a, n) in (("female", group), ("male", reference))
    ]
    counts = pd.concat(frame.assign(segment=frame.index.astype(str)) for frame in frames)
    counts = counts.assign(
        attribute="sex", model_version=1, **{n: 0 for n in IN_GROUP if n not in counts}
    )
    rows = measure_groups(counts, task_of(LOANS, *settings), []).to_pandas()
    return rows[rows.group_name == "female"].set_index("metric")


# Counts, ratios and p-values are those of SolasAI's published calculations notebook.
@pytest.mark.parametrize(
    ("group", "reference", "values", "interval", "p_value", "status"),
    [
        (
            (167, 508),
            (2072, 3808),
            (0.604171, 1.472, 109.4, 0.410319, -9.1259),
            (0.5318, 0.6864),
            4.742e-20,
            "fail",
        ),
        (
            (141, 340),
            (1854, 3623),
            (0.810399, 1.199, 33.0, 0.676058, -3.4212),
            (0.7114, 0.9231),
            0.000654,
            "inconclusive",
        ),
        (
            (414, 1034),
            (808, 1622),
            (0.803747, 1.195, 101.1, 0.6727, -4.9291),
            (0.7352, 0.8787),
            8.914e-07,
            "inconclusive",
        ),
        (
            (9, 20),
            (1854, 3623),
            (0.879369, 1.126, 1.2, 0.780671, -0.5508),
            (0.5411, 1.4290),
            0.657,
            "insufficient_data",
        ),
    ],
)
def test_published_vectors(group, reference, values, interval, p_value, status):
    metrics = audit(group, reference)
    digits = {
        "disparate_impact": 6,
        "adverse_rate_ratio": 3,
        "shortfall": 1,
        "odds_ratio": 6,
        "z_score": 4,
    }
    assert tuple(round(metrics.value[name], n) for name, n in digits.items()) == values
    impact = metrics.loc["disparate_impact"]
    assert (impact.ci_low, impact.ci_high) == pytest.approx(interval, abs=5e-5)
    assert impact.p_value == pytest.approx(p_value, rel=1e-3)
    assert (impact.status, impact.n, impact.is_small) == (status, group[1], group[1] < 30)


@pytest.mark.parametrize(
    ("group", "reference", "value", "status"),
    [
        ((900, 1000), (950, 1000), 900 / 950, "pass"),
        ((0, 100), (90, 100), 0, "fail"),
        ((50, 100), (0, 100), np.nan, "insufficient_data"),
        ((29, 29), (900, 1000), 10 / 9, "insufficient_data"),
        ((900, 1000), (29, 29), 0.9, "insufficient_data"),
    ],
)
def test_status_at_the_edges(group, reference, value, status):
    impact = audit(group, reference).loc["disparate_impact"]
    assert (impact.value, impact.status) == (pytest.approx(value, nan_ok=True), status)


@pytest.mark.parametrize("reference", [(99_000, 100_000), (1000, 1000)])
def test_the_ratio_of_flag_rates_is_judged_for_every_kind_of_task(reference):
    status = audit((97_000, 100_000), reference, "kind=fraud").status
    assert (status.disparate_impact, status.adverse_rate_ratio) == (None, "fail")
    status = audit((97_000, 100_000), reference).status
    assert (status.disparate_impact, status.adverse_rate_ratio) == ("pass", "fail")


@given(counts_up_to(10**6), counts_up_to(10**6))
def test_intervals_equal_statsmodels(group, reference):
    assert rate(group)[1:] == pytest.approx(proportion_confint(*group, method="wilson"), abs=1e-9)
    expected = confint_proportions_2indep(*group, *reference, method="newcomb")
    assert difference(group, reference)[1:] == pytest.approx(expected, abs=1e-9)


def test_an_empty_group_gives_nan_and_leaves_the_others_alone():
    group, reference = Count(np.array([0, 3]), np.array([0, 10])), Count(50, 100)
    for estimate in rate(group), difference(group, reference), ratio(group, reference):
        assert np.isnan(estimate).tolist() == [[True, False]] * 3


def test_a_group_that_all_passed_is_no_more_certain_than_its_size_allows():
    reference = Count(880, 1000)
    one, hundred = (ratio(Count(rows, rows), reference) for rows in (1, 100))
    assert one.low < 0.8 < 1 < hundred.low
    by_hand = np.exp(-1.959964 * np.sqrt(0.5 / 100**2 + 1 / 880 - 1 / 1000)) / 0.88
    assert hundred.low == pytest.approx(by_hand)


@given(counts_up_to(40) | counts_up_to(10**5), counts_up_to(40) | counts_up_to(10**5))
def test_fishers_test_equals_scipys(group, reference):
    expected = fisher_exact([[a, n - a] for a, n in (group, reference)]).pvalue
    assert fisher(group, reference) == pytest.approx([expected], rel=1e-6, abs=1e-280)


@given(st.lists(st.floats(0, 1), min_size=1))
def test_the_correction_equals_scipys(p_values):
    adjusted = q_values(np.array([*p_values, np.nan]))
    assert adjusted[:-1] == pytest.approx(false_discovery_control(p_values))


def test_with_no_true_gap_intervals_cover_it_as_often_as_they_say():
    random, task = np.random.default_rng(0), task_of()
    audits, rows = 6000, 900
    probability = random.beta(1.2, 4, audits * rows)
    sex = np.where(random.random(len(probability)) < 0.3, "female", "male")
    group = pd.Series(np.arange(len(sex)) // rows).astype(str) + "/" + sex
    scored = pd.DataFrame({"probability": probability, "seen_in_training": False})
    scored = scored.assign(flag=(probability > 0.3) * 1, label=random.binomial(1, probability))
    with pytest.MonkeyPatch.context() as patch:  # each audit is counted as two groups
        patch.setattr("nightscore.pipelines.audit.groups.MOST_GROUPS", 2 * audits)
        counts = count_sample(pd.DataFrame({"sex": group}), scored, task)
    counts[["segment", "group_name"]] = counts.group_name.str.split("/", expand=True)
    metrics = measure_groups(counts, task, []).to_pandas().query("ci_low.notna()")
    metrics = metrics[~metrics.metric.str.contains("_rate$|:|_against_best")]
    truth = metrics.metric.str.contains("impact|ratio|expected") * 1
    coverage = (
        truth.between(metrics.ci_low, metrics.ci_high)
        .groupby([metrics.subject, metrics.metric])
        .mean()
    )
    assert len(coverage) == 14
    assert coverage.between(0.94, 0.96).all(), coverage


def test_an_audit_of_a_thousand_lenders_keeps_its_false_discovery_rate():
    random, shares, power = np.random.default_rng(0), [], 0
    is_unfair = np.arange(1000) < 100
    for _ in range(40):
        n, m = random.integers(30, 1000, 1000), random.integers(100, 5000, 1000)
        group = random.binomial(n, np.where(is_unfair, 0.6, 0.8)), n
        impact = audit(group, (random.binomial(m, 0.8), m)).loc["disparate_impact"]
        is_discovered = (impact.q_value <= 0.05).to_numpy()
        shares.append((is_discovered & ~is_unfair).sum() / is_discovered.sum())
        power += (is_discovered & is_unfair).mean() / 4
        assert not (impact.status == "fail").to_numpy()[~is_unfair].any()
    assert np.mean(shares) <= 0.05
    assert power > 0.9


def findings_of(approved, *settings):
    """`approved` has each group's favourable decisions of 2,000."""
    counts = pd.DataFrame(
        {"group_name": list(approved), "flagged": [2000 - n for n in approved.values()]}
    )
    counts = counts.assign(
        scored=2000, audited=2000, segment="all", attribute="sex", model_version=1
    )
    counts = counts.assign(**{name: 0 for name in IN_GROUP if name not in counts})
    return findings(measure_groups(counts, task_of(LOANS, *settings), []))


@pytest.mark.parametrize("reference", ["low", "middle", "high", "nobody", ""])
def test_a_gap_is_found_whichever_group_is_the_reference(reference):
    """The middle group is within four fifths of both the others."""
    limits = "audit={max_difference: null, max_flag_ratio: 100}"
    (finding,) = findings_of(
        {"low": 1100, "middle": 1340, "high": 1620}, f"protected.sex={reference}", limits
    )
    assert (finding.group_name, finding.reference_group) == ("low", "high")
    assert finding.value == pytest.approx(1100 / 1620)


def test_being_denied_three_times_as_often_is_a_finding():
    (finding,) = findings_of({"male": 1940, "female": 1820})
    assert (finding.metric, finding.value) == ("adverse_rate_ratio", pytest.approx(3))
    assert findings_of({"male": 1000, "female": 900}, "audit.max_difference=null") == []


def test_unknown_groups_are_listed_last_and_are_never_the_reference():
    listed = findings_of({"male": 1800, "female": 1600, "unknown": 100, "Sex Not Available": 200})
    assert listed[0].group_name == "female"
    assert {finding.group_name for finding in listed} == {"female", "unknown", "Sex Not Available"}
    assert findings_of({"male": 1000, "female": 1000, "unknown": 1900}) == []
