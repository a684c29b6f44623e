"""One night run as a whole process with no Java, for other ways of running it to equal."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from tables import BIN, JAN, LOANS, assert_equal_tables, loans, saved, table


@dataclass
class Night:
    task: Path
    input: Path
    warehouse: Path

    def arguments(self, warehouse):
        return ["nightly", self.task, self.input, "--date", str(JAN), "--warehouse", warehouse]

    def run(self, warehouse, *more, **options):
        command = [BIN / "nightscore", *self.arguments(warehouse), *more]
        return subprocess.run(command, capture_output=True, text=True, **options)

    @staticmethod
    def environment(**more):
        """Without what the tests' own Spark session has put there."""
        return {k: v for k, v in os.environ.items() if "SPARK" not in k} | more

    def without_java(self):
        return self.environment(JAVA_HOME="/nowhere", PATH="/nowhere", NIGHTSCORE_ENGINE="auto")

    def assert_equalled_by(self, warehouse):
        assert_equal_tables(self.warehouse, warehouse)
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
    result = night.run(night.warehouse, env=night.without_java())
    assert result.returncode == 0, result.stderr
    return night
