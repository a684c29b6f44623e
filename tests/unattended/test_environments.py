"""Nights in other people's settings: over Spark Connect, from a notebook, on YARN, with no Java."""

import shutil
import subprocess
import sys
from pathlib import Path

import pyspark
import pytest
from tables import BIN, JAN, table

ROOT, SPARK = Path(__file__).parents[2], Path(pyspark.__file__).parent
# A caller's session with no Delta, whose executors have the libraries but not Nightscore.
IN_A_SESSION = """
import datetime, sys
folder, master, task, input, warehouse = sys.argv[1:]
sys.path.insert(0, folder)
from pyspark.sql import SparkSession
from nightscore import pipelines
builder = SparkSession.builder.config("spark.sql.session.timeZone", "Asia/Tokyo")
builder = builder.remote("local[2]") if master == "connect" else builder.master(master)
spark = builder.getOrCreate()
task = pipelines.load_task(task)
narrowed = pipelines.load_task(sys.argv[3], ["audit.where=ln(amount + 1) >= 0"])
pipelines.run_night(task, [input], warehouse, pipelines.IngestOptions(datetime.date(2026, 1, 1)))
pipelines.audit_batch(narrowed, warehouse)
records = spark.read.parquet(f"{warehouse}/loans/records")
print(pipelines.score_frame(task, records, warehouse).agg({"flag": "sum"}).first()[0])
print(spark.conf.get("spark.sql.session.timeZone"))
spark.stop()
"""


@pytest.fixture(scope="module")
def python_without_nightscore(tmp_path_factory):
    """It sees this environment's libraries, but not the hook by which Nightscore is installed."""
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (next(folder.glob("lib/*/site-packages")) / "libraries.pth").write_text(str(SPARK.parent))
    return folder / "bin" / "python"


@pytest.mark.slow
@pytest.mark.parametrize("master", ["local[2]", "connect"])
def test_a_callers_session_is_sent_the_code(master, night, python_without_nightscore, warehouse):
    for folder in "conf", "pipelines", "udfs":
        shutil.copytree(ROOT / folder, warehouse.parent / "code" / "nightscore" / folder)
    arguments = [warehouse.parent / "code", master, night.task, night.input, warehouse]
    result = subprocess.run(
        [python_without_nightscore, "-c", IN_A_SESSION, *arguments],
        env=night.environment(PYSPARK_PYTHON=str(python_without_nightscore)),
        cwd=warehouse.parent,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert result.stdout.split()[-2:] == [str(table(warehouse, "scores").flag.sum()), "Asia/Tokyo"]
    assert set(table(warehouse, "runs").engine) == {"spark"}
    night.assert_equalled_by(warehouse)


def test_under_spark_submit_every_job_starts_a_context_and_needs_no_home(night, tmp_path):
    """YARN reports a job in cluster mode as failed if it never starts one."""
    (events := tmp_path / "events").mkdir()
    command = [SPARK / "bin" / "spark-submit", "--master", "local[1]"]
    for setting in (
        f"pyspark.python={sys.executable}",
        "eventLog.enabled=true",
        f"eventLog.dir={events}",
    ):
        command += ["--conf", f"spark.{setting}"]
    command += [ROOT / "jobs" / "submit.py", "status", night.task, "--warehouse", night.warehouse]
    environment = night.environment(SPARK_HOME=str(SPARK), HOME="/dev/null", TMPDIR=str(tmp_path))
    del environment["NIGHTSCORE_LOG_DIR"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert str(JAN) in result.stdout
    assert list(events.iterdir())


def test_with_no_java_an_expression_that_needs_spark_is_named(night, warehouse):
    command = [BIN / "nightscore", *night.arguments(warehouse), "--set", "columns.x.sql=ln(amount)"]
    result = subprocess.run(command, env=night.without_java(), capture_output=True, text=True)
    assert "columns.x: only Spark can evaluate `ln(amount)`. Java 25" in result.stderr
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
