"""A night of Nightscore for Airflow 3. docs/operations.md says how to install it."""

# Airflow lives in an environment of its own, since its pyspark-client clashes with pyspark.
# pyright: reportMissingImports=false

import glob
import json
import os
import re
import subprocess
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, task

PYTHON = Path(os.environ.get("NIGHTSCORE_PYTHON", "/opt/nightscore/.venv/bin/python"))
SUBMIT = os.environ.get("NIGHTSCORE_SUBMIT", "/opt/nightscore/jobs/submit.py")
TASK = Path(os.environ.get("NIGHTSCORE_TASK", "/opt/nightscore/loans.yaml"))
# With {date} or such as {date:%Y%m}. It is empty for a task with a table or query.
INPUT = os.environ.get("NIGHTSCORE_INPUT", "/data/loans/{date}.csv")
WAREHOUSE = os.environ.get("NIGHTSCORE_WAREHOUSE", "/data/warehouse")
# A manual run may have no logical date.
DATE = "{{ (dag_run.logical_date or dag_run.run_after) | ds }}"


def packages() -> str | None:
    """List the jars with which Spark reads a catalog's tables, and S3."""
    settings = TASK.read_text("utf-8") if TASK.is_file() else ""
    jars = os.environ.get("NIGHTSCORE_PACKAGES", "").replace(",", " ").split()  # as for JDBC
    if re.search(r"\b(table|query):", settings):
        jars.append("io.delta:delta-spark_4.3_2.13:4.5.0")
    if re.search(r"s3a?://", f"{INPUT} {WAREHOUSE} {settings}"):
        jars.append("org.apache.hadoop:hadoop-aws:3.5.0")
    return ",".join(jars) or None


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
        packages=packages(),
        driver_memory="4g",
        retries=2,
        retry_delay=timedelta(minutes=10),
    )


@task.sensor(poke_interval=300, timeout=6 * 3600, mode="reschedule")
def wait_for_input(day: str) -> bool:
    """Only a folder is watched. For a table or S3, `ingest` fails and is tried again."""
    if not INPUT or "://" in INPUT:
        return True
    fill = date.fromisoformat(day).strftime
    pattern = re.sub(r"\{date(?::([^{}]+))?\}", lambda form: fill(form[1] or "%Y-%m-%d"), INPUT)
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
        wait_for_input(DATE),
        stage("ingest", "ingest", *filter(None, [INPUT])),
        stage("first_model", "train", "--when", "no-model"),
        stage("score", "score"),
        stage("audit", "audit"),
        stage("queue", "queue", "--if-nightly"),
        stage("monitor", "monitor"),
        stage("retrain", "train", "--when", "due"),
        stage("report", "report"),
        verdict(DATE),
    ]
    for earlier, later in pairwise(steps):
        earlier.set_downstream(later)
