"""A night of Nightscore for Airflow 3. docs/operations.md says how to install it."""

# Airflow lives in an environment of its own, since its pyspark-client clashes with pyspark.
# pyright: reportMissingImports=false

import glob
import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, task

PYTHON = Path(os.environ.get("NIGHTSCORE_PYTHON", "/opt/nightscore/.venv/bin/python"))
SUBMIT = os.environ.get("NIGHTSCORE_SUBMIT", "/opt/nightscore/jobs/submit.py")
TASK = Path(os.environ.get("NIGHTSCORE_TASK", "/opt/nightscore/loans.yaml"))
INPUT = os.environ.get("NIGHTSCORE_INPUT", "/data/loans/{date}.csv")
WAREHOUSE = os.environ.get("NIGHTSCORE_WAREHOUSE", "/data/warehouse")
# A manual run may have no logical date.
DATE = "{{ (dag_run.logical_date or dag_run.run_after) | ds }}"
FILES = INPUT.replace("{date}", DATE)


def stage(name: str, command: str, *arguments: str) -> SparkSubmitOperator:
    """A breached gate exits with 0 here, so that only failures are tried again."""
    shared = "--date", DATE, "--warehouse", WAREHOUSE
    return SparkSubmitOperator(
        task_id=name,
        name=f"nightscore {name}",
        application=SUBMIT,
        application_args=["--ignore-gates", command, TASK.name, *arguments, *shared],
        files=str(TASK),
        conf={"spark.pyspark.driver.python": str(PYTHON), "spark.pyspark.python": str(PYTHON)},
        driver_memory="4g",
        retries=2,
        retry_delay=timedelta(minutes=10),
    )


@task.sensor(poke_interval=300, timeout=6 * 3600, mode="reschedule")
def wait_for_input(pattern: str) -> bool:
    return bool(glob.glob(pattern))  # noqa: PTH207


@task(retries=0)
def verdict(day: str) -> None:
    """The tables say how the night went, since a cluster manager can hide an exit code."""
    command = [PYTHON.with_name("nightscore"), "status", TASK, "--date", day, "--json"]
    found = subprocess.run([*command, "--warehouse", WAREHOUSE], capture_output=True, text=True)
    if found.returncode or json.loads(found.stdout)["state"]["monitors"] != "current":
        raise RuntimeError(found.stdout or found.stderr)


with DAG(
    "nightscore",
    schedule="0 2 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
):
    steps = [
        wait_for_input(FILES),
        stage("ingest", "ingest", FILES),
        stage("first_model", "train", "--when", "no-model"),
        stage("score", "score"),
        stage("audit", "audit"),
        # A task with a review queue adds stage("queue", "queue") here.
        stage("monitor", "monitor"),
        stage("retrain", "train", "--when", "due"),
        stage("report", "report"),
        verdict(DATE),
    ]
    for earlier, later in pairwise(steps):
        earlier.set_downstream(later)
