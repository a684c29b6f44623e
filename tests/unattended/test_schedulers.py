import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from lake import KEY, Lake
from lake import night as card_night
from tables import BIN, JAN, saved, table

from nightscore.pipelines.engine.jars import DELTA_PACKAGE, S3_PACKAGE

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_crontabs_commands_in_crons_bare_environment(night, warehouse, tmp_path):
    lines = [
        line for line in (ROOT / "conf" / "crontab").read_text().splitlines() if line[:1].isalnum()
    ]
    environment = dict(line.split("=", 1) for line in lines if line[0].isalpha())
    shutil.copy(night.input, tmp_path / f"{datetime.now(UTC).date()}.csv")
    environment |= {
        "NIGHTSCORE": str(BIN / "nightscore"),
        "TASK": str(night.task),
        "INBOX": str(tmp_path),
    }
    environment |= {"NIGHTSCORE_WAREHOUSE": str(warehouse), "HOME": str(Path.home())}
    for line in (line for line in lines if line[0].isdigit()):
        subprocess.run(["/bin/sh", "-c", line.split(maxsplit=5)[5]], env=environment, check=True)
    assert table(warehouse, "batches").is_complete.tolist() == [True]
    assert "maintain" in set(table(warehouse, "runs").job)


def test_the_dag_and_the_manual_name_the_installed_jars():
    for file in "conf/airflow_dag.py", "docs/operations.md":
        assert all(jar in (ROOT / file).read_text() for jar in (DELTA_PACKAGE, S3_PACKAGE))


@pytest.mark.slow
def test_another_time_zone_and_locale(engine, night, warehouse):
    turkish = "-Duser.language=tr -Duser.country=TR"  # where i and I are not one letter
    environment = night.environment(TZ="Pacific/Chatham", LC_ALL="C", JAVA_TOOL_OPTIONS=turkish)
    result = night.run(warehouse, env=environment)
    assert result.returncode == 0, result.stderr
    night.assert_equalled_by(warehouse)


@pytest.mark.parametrize("engine", ["local", pytest.param("spark", marks=pytest.mark.slow)])
def test_input_and_warehouse_on_s3(engine, night, bucket, warehouse):
    bucket.upload_file(str(night.input), night.input.name)
    on_s3 = type(night)(night.task, f"s3://inbox/{night.input.name}", None)
    result = on_s3.run("s3://inbox/warehouse", "--engine", engine)
    assert result.returncode == 0, result.stderr
    query = [BIN / "nightscore", "sql", "SELECT count(*) AS n FROM loans.scores", "--json"]
    assert "3996" in subprocess.check_output(
        [*query, "--warehouse", "s3://inbox/warehouse"], text=True
    )
    for file in bucket.objects.filter(Prefix="warehouse/loans/"):
        if file.size:
            (warehouse.parent / file.key).parent.mkdir(parents=True, exist_ok=True)
            bucket.download_file(file.key, str(warehouse.parent / file.key))
    night.assert_equalled_by(warehouse)


@pytest.mark.slow
def test_the_dag_under_airflow_does_not_retry_a_breached_gate(night, warehouse, tmp_path):
    own = tmp_path / "airflow_environment"
    subprocess.run([BIN / "uv", "venv", "--quiet", "--python", sys.executable, own], check=True)
    packages = "apache-airflow>=3.1,<4", "apache-airflow-providers-apache-spark"
    subprocess.run(
        [BIN / "uv", "pip", "install", "--quiet", "--python", own, *packages], check=True
    )
    (tmp_path / "dags").mkdir()
    shutil.copy(ROOT / "conf" / "airflow_dag.py", tmp_path / "dags")
    environment = night.environment(
        PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
        AIRFLOW_HOME=str(tmp_path),
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW_CONN_SPARK_DEFAULT=json.dumps({"conn_type": "spark", "host": "local[2]"}),
        NIGHTSCORE_PYTHON=sys.executable,
        NIGHTSCORE_SUBMIT=str(ROOT / "jobs" / "submit.py"),
        NIGHTSCORE_TASK=str(night.task),
        NIGHTSCORE_INPUT=str(night.input.with_name("{date:%Y-%m}-01.csv")),
        NIGHTSCORE_WAREHOUSE=str(warehouse),
    )

    def airflow(*arguments, **changes):
        command = [own / "bin" / "airflow", *arguments]
        # A stage that fails is retried only after ten minutes.
        output = {"capture_output": True, "text": True, "timeout": 500}
        return subprocess.run(command, cwd=tmp_path, env=environment | changes, **output)

    assert airflow("db", "migrate").returncode == 0
    result = airflow("dags", "test", "nightscore", str(JAN))
    assert result.returncode == 0, result.stdout[-3000:]
    night.assert_equalled_by(warehouse)

    strict = (
        "gates: {audit: true}\nkind: denial\naudit: {min_disparate_impact: 0.999, min_rows: 1}\n"
    )
    gated = night.task.read_text().replace("protected: {sex: male}", "protected: {purpose: car}")
    changed = {"NIGHTSCORE_TASK": str(saved(gated + strict, tmp_path / "loans.yaml"))}
    stages = [
        airflow("tasks", "test", "nightscore", name, str(JAN), **changed)
        for name in ("audit", "verdict")
    ]
    assert "Gate  " in stages[0].stdout
    assert "Cannot execute" not in stages[0].stdout
    assert '"status": "breached"' in stages[1].stdout
    assert table(warehouse, "runs").status.tolist().count("breached") == 1

    lake = Lake.of(tmp_path, 1)
    query = f"query: 'SELECT * FROM delta.`{tmp_path}/payments`'"
    saved(lake.task_file.read_text().replace(f"table: {tmp_path}/payments", query), lake.task_file)
    changed = {
        "NIGHTSCORE_TASK": str(lake.task_file),
        "NIGHTSCORE_INPUT": "",
        "NIGHTSCORE_TOKEN_KEY": KEY,
    }
    result = airflow("tasks", "test", "nightscore", "ingest", str(card_night(1)), **changed)
    assert "120 records" in result.stdout, result.stdout[-3000:]
