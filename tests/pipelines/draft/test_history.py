"""The history that `init` drafts, beside the windows that the fraud detection handbook chose."""

import numpy as np
import pytest
from card_simulation import simulated_payments
from tables import JAN, saved

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, Roles

ROLES = Roles("fraud", key=["id"], entity=["customer", "terminal"], time="time", amount="amount")
BY_HAND = (
    "history={customer: {count: [1d, 7d, 30d], mean: [1d, 7d, 30d]},"
    " terminal: {count: [1d, 7d, 30d], adverse_rate: [1d, 7d, 30d]}}"
)


def average_precision(task, path, warehouse):
    pipelines.ingest_files(task, [path], warehouse, IngestOptions(JAN))
    return pipelines.train_model(task, warehouse).model.metrics["average_precision"]


@pytest.mark.slow
def test_the_draft_beats_windows_chosen_by_hand(tmp_path):
    drafted, by_hand = [], []
    for seed in 11, 12, 13:
        path = saved(simulated_payments(1000, 120, seed), tmp_path / f"{seed}.csv")
        file = pipelines.draft_task(path, ROLES, tmp_path / f"cards_{seed}.yaml").file
        drafted.append(average_precision(pipelines.load_task(file), path, tmp_path / "drafted"))
        by_hand.append(
            average_precision(pipelines.load_task(file, [BY_HAND]), path, tmp_path / "by_hand")
        )
    print(drafted, by_hand)
    assert np.mean(drafted) > np.mean(by_hand)
