"""Leaks that no one column shows."""

import numpy as np
import pytest
from recipes import FRAME, fitted

from nightscore.pipelines import InputError

RANDOM = np.random.default_rng(0)
PART, NUMBER = RANDOM.integers(0, 7, len(FRAME)) % 4, RANDOM.uniform(1, 500, len(FRAME))
COLUMNS = "noise", "twin", "amount"


def filled_in(label, usual):
    """Each of three columns has another value in a part of one label's rows."""
    is_label = FRAME.defaulted == label
    parts = PART if label else PART % 3
    return FRAME.assign(
        **{
            name: np.where(is_label & (parts == at), NUMBER, usual)
            for at, name in enumerate(COLUMNS)
        }
    )


@pytest.mark.parametrize(("label", "usual"), [(1, 0), (1, np.nan), (1, 999), (0, 0), (0, np.nan)])
def test_columns_that_together_give_the_label_away_are_named(label, usual):
    with pytest.raises(InputError) as refusal:
        fitted(filled_in(label, usual))
    assert all(f'"{name}"' in str(refusal.value) for name in COLUMNS)
    assert '"income"' not in str(refusal.value)
    allowed = f"features.allow_leak=[{', '.join(COLUMNS)}]"
    assert fitted(filled_in(label, usual), allowed)[0].metrics["roc_auc"] > 0.95


def test_a_mostly_zero_feature_that_both_labels_have_passes():
    is_late = RANDOM.random(len(FRAME)) < np.where(FRAME.defaulted, 0.6, 0.03)
    assert fitted(FRAME.assign(noise=is_late * NUMBER))[0].metrics["roc_auc"] > 0.85
