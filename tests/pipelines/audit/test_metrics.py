import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from nightscore.pipelines.audit.intervals import Count, difference, rate
from nightscore.pipelines.audit.metrics import measure
from nightscore.pipelines.task.schema import Audit

counts = st.integers(1, 10**6).flatmap(lambda n: st.builds(Count, st.integers(0, n), st.just(n)))


def impact(group, reference):
    groups = {"group": {"all": Count(*group)}, "reference": {"all": Count(*reference)}}
    measures = measure("model", "race", groups, "reference", Audit())
    return next(m for m in measures if m.metric == "disparate_impact")


# Counts, ratios and p-values are those of SolasAI's published calculations notebook.
@pytest.mark.parametrize(
    ("group", "reference", "ratio", "interval", "p_value", "status"),
    [
        ((167, 508), (2072, 3808), 0.604171, (0.5318, 0.6864), 4.742e-20, "fail"),
        ((141, 340), (1854, 3623), 0.810399, (0.7114, 0.9231), 0.000654, "inconclusive"),
        ((414, 1034), (808, 1622), 0.803747, (0.7352, 0.8787), 8.914e-07, "inconclusive"),
        ((9, 20), (1854, 3623), 0.879369, (0.5411, 1.4290), 0.657, "insufficient_data"),
    ],
)
def test_published_vectors(group, reference, ratio, interval, p_value, status):
    found = impact(group, reference)
    assert found.value == pytest.approx(ratio, abs=5e-7)
    assert (found.ci_low, found.ci_high) == pytest.approx(interval, abs=5e-5)
    assert found.p_value == pytest.approx(p_value, rel=1e-3)
    assert (found.status, found.n) == (status, group[1])


@pytest.mark.parametrize(
    ("group", "reference", "value", "status"),
    [
        ((900, 1000), (950, 1000), 900 / 950, "pass"),
        ((0, 100), (90, 100), 0, "fail"),
        ((50, 100), (0, 100), None, "insufficient_data"),
        ((29, 29), (900, 1000), 10 / 9, "insufficient_data"),
        ((900, 1000), (29, 29), 0.9, "insufficient_data"),
    ],
)
def test_status_at_the_edges(group, reference, value, status):
    found = impact(group, reference)
    assert (found.value, found.status) == (pytest.approx(value), status)


@given(counts, counts)
def test_intervals_equal_statsmodels(group, reference):
    assert rate(group)[1:] == pytest.approx(proportion_confint(*group, method="wilson"), abs=1e-9)
    expected = confint_proportions_2indep(*group, *reference, method="newcomb")
    assert difference(group, reference)[1:] == pytest.approx(expected, abs=1e-9)
