"""One night run as a whole process, and its tables, for other ways of running it to equal."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from tables import BIN, JAN, LOANS, loans, saved, table

ORDERS = {
    "records": ["id"],
    "rejects": ["source_row"],
    "scores": ["id"],
    "audits": ["subject", "group_name", "metric"],
    "monitors": ["kind", "subject", "metric"],
    "batches": [],
    "models": [],
}
DIFFERS_BY_RUN = r"_id$|_at$|^ingests$|^records_version$|^group_counts$"


@dataclass
class Night:
    task: Path
    input: Path
    warehouse: Path

    def arguments(self, warehouse):
        return ["nightly", self.task, self.input, "--date", str(JAN), "--warehouse", warehouse]

    def run(self, warehouse, **options):
        command = [BIN / "nightscore", *self.arguments(warehouse)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    @staticmethod
    def environment(**more):
        """Without what the tests' own Spark session has put there."""
        return {k: v for k, v in os.environ.items() if "SPARK" not in k} | more

    def assert_equalled_by(self, warehouse):
        for name, order in ORDERS.items():
            ours, theirs = (table(own, name, order=order) for own in (self.warehouse, warehouse))
            kept = ours.columns[~ours.columns.str.contains(DIFFERS_BY_RUN)]
            # Spark adds up an audit's probabilities in any order.
            is_summed = name in ("audits", "monitors")
            pd.testing.assert_frame_equal(
                ours[kept], theirs[kept], check_exact=not is_summed, obj=name
            )
        runs = set(table(warehouse, "runs").run_id)
        scores = table(warehouse, "scores")
        assert {*scores.run_id, *scores.ingest_id, *table(warehouse, "models").run_id} <= runs


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unattended")
    frame = loans(4000).astype({"amount": object})
    frame.loc[::1000, "amount"] = "a lot"
    frame["opened"] = pd.date_range("2026-03-28 00:30", periods=len(frame), freq="7min")
    dated = "  opened: timestamp\n  hour: {type: integer, sql: hour(opened)}\nprotected:"
    task = saved(LOANS.replace("protected:", dated), folder / "loans.yaml")
    night = Night(task, saved(frame, folder / f"{JAN}.csv"), folder / "warehouse")
    result = night.run(night.warehouse)
    assert result.returncode == 0, result.stderr
    return night
