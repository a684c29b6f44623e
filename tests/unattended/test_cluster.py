"""A standalone master and two workers on this machine, whose Python has no Nightscore."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark
import pytest
from lake import KEY, Lake
from lake import night as card_night
from tables import BIN, JAN, assert_equal_tables, free_port, public, table

pytestmark = pytest.mark.slow
ROOT, SPARK = Path(__file__).parents[2], Path(pyspark.__file__).parent
REAL_NIGHTS = {
    "hmda": ("hmda",),
    "ulb_card_fraud": ("ulb_card_fraud", "creditcard.csv.gz"),
    "taiwan_default": ("taiwan_default", "UCI_Credit_Card.csv.gz"),
}


def environment_with(folder, *packages):
    subprocess.run([BIN / "uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = [BIN / "uv", "pip", "install", "--quiet", "--python", folder]
    subprocess.run([*install, "--constraint", ROOT / "constraints.txt", *packages], check=True)
    return folder / "bin" / "python"


@pytest.fixture(scope="module")
def workers_python(tmp_path_factory):
    return environment_with(tmp_path_factory.mktemp("workers"), "numba", "pandas", "pyarrow")


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture
def cluster(night, tmp_path):
    """The master's address, and its workers' processes."""
    port = free_port()
    environment = night.environment(SPARK_HOME=str(SPARK), SPARK_LOCAL_IP="127.0.0.1")
    with ExitStack() as running:

        def start(role, *arguments):
            command = [
                SPARK / "bin" / "spark-class",
                f"org.apache.spark.deploy.{role.lower()}.{role}",
            ]
            command += ["--host", "127.0.0.1", "--webui-port", str(free_port()), *arguments]
            process = subprocess.Popen(
                command, env=environment, start_new_session=True, stderr=subprocess.DEVNULL
            )
            running.callback(kill, process)
            return process

        start("Master", "--port", str(port))
        master = f"spark://127.0.0.1:{port}"
        sizes = "--cores", "1", "--memory", "2g"
        yield (
            master,
            [start("Worker", *sizes, "--work-dir", tmp_path / name, master) for name in "ab"],
        )


def submitted(night, master, python, warehouse, *options):
    """The task file is sent with --files, and named without its folder."""
    command = [SPARK / "bin" / "spark-submit", "--master", master, "--files", night.task, *options]
    command += [
        "--conf",
        f"spark.pyspark.driver.python={sys.executable}",
        "--conf",
        f"spark.pyspark.python={python}",
    ]
    command += ["--conf", "spark.sql.shuffle.partitions=3", ROOT / "jobs" / "submit.py"]
    arguments = [
        night.task.name if own == night.task else own for own in night.arguments(warehouse)
    ]
    environment = night.environment(SPARK_HOME=str(SPARK), SPARK_LOCAL_IP="127.0.0.1")
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    return subprocess.Popen([*command, *arguments], env=environment, cwd=warehouse.parent, **output)


@pytest.mark.parametrize("loses_a_worker", [False, True])
def test_a_night_on_a_cluster_equals_a_local_one(
    loses_a_worker, night, cluster, workers_python, warehouse
):
    master, workers = cluster
    process = submitted(night, master, workers_python, warehouse)
    said = ""
    for line in process.stdout:
        said += line
        if loses_a_worker and "Scoring" in line:
            kill(workers[0])
    assert process.wait() == 0, said
    assert (workers[0].poll() is not None) == loses_a_worker
    night.assert_equalled_by(warehouse)
    assert set(table(warehouse, "runs").engine) == {"spark"}


def test_what_a_cluster_lacks_is_named_at_the_start(night, cluster, tmp_path, warehouse):
    python = environment_with(tmp_path / "bare", "pandas", "pyarrow")
    process = submitted(night, cluster[0], python, warehouse)
    assert "numba not installed" in process.communicate()[0]
    assert process.returncode == 1


@pytest.fixture
def connect_server(night, cluster, workers_python, tmp_path):
    """Its address. It runs on the cluster, once it is asked for."""

    @contextmanager
    def serving():
        port = free_port()
        command = [SPARK / "bin" / "spark-submit", "--master", cluster[0]]
        for setting in (
            f"connect.grpc.binding.port={port}",
            "connect.grpc.binding.address=127.0.0.1",
        ):
            command += ["--conf", f"spark.{setting}"]
        command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
        environment = night.environment(
            SPARK_HOME=str(SPARK), SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=str(workers_python)
        )
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        server = subprocess.Popen(
            command, env=environment, cwd=tmp_path, start_new_session=True, **quiet
        )
        try:
            yield f"sc://127.0.0.1:{port}"
        finally:
            kill(server)

    return serving


@pytest.mark.parametrize("name", ["demo", *REAL_NIGHTS])
def test_real_nights_give_the_same_rows_with_no_java_on_a_cluster_and_over_connect(
    name, night, cluster, connect_server, workers_python, tmp_path
):
    arguments = (
        ["demo"]
        if name == "demo"
        else ["nightly", name, public(*REAL_NIGHTS[name]), "--date", str(JAN)]
    )

    def run(way, command, environment):
        command = [*command, *arguments, "--warehouse", tmp_path / way]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]

    run("local", [BIN / "nightscore"], night.without_java())
    submit = [SPARK / "bin" / "spark-submit", "--master", cluster[0]]
    submit += ["--conf", f"spark.pyspark.driver.python={sys.executable}"]
    submit += ["--conf", f"spark.pyspark.python={workers_python}", ROOT / "jobs" / "submit.py"]
    run("submitted", submit, night.environment(SPARK_HOME=str(SPARK), SPARK_LOCAL_IP="127.0.0.1"))
    with connect_server() as address:
        run("connected", [BIN / "nightscore"], night.without_java() | {"SPARK_REMOTE": address})
    for task in ["demo_cards", "demo_loans"] if name == "demo" else [name]:
        assert set(table(tmp_path / "local", "runs", task).engine) == {"local"}
        for way in "submitted", "connected":
            assert set(table(tmp_path / way, "runs", task).engine) == {"spark"}
            assert_equal_tables(tmp_path / "local", tmp_path / way, task)


def test_a_query_is_cleaned_by_the_workers_over_connect(night, connect_server, tmp_path):
    lake, day = Lake.of(tmp_path, 2, partition_by=None), card_night(2)
    command = [BIN / "nightscore", "ingest", lake.task_file, "--date", str(day), "--warehouse"]
    environment = night.without_java() | {"NIGHTSCORE_TOKEN_KEY": KEY}
    subprocess.run([*command, tmp_path / "local"], env=environment, check=True)
    (file,) = (tmp_path / "payments").glob("*.parquet")
    query = f"source={{query: 'SELECT * FROM parquet.`{file}` WHERE day = :date'}}"
    with connect_server() as address:
        remote = environment | {"SPARK_REMOTE": address}
        subprocess.run([*command, tmp_path / "connected", "--set", query], env=remote, check=True)
    local, connected = (
        table(tmp_path / way, "records", "cards", ["id"]).drop(columns=["ingest_id", "source_file"])
        for way in ("local", "connected")
    )
    assert (len(local), local.equals(connected)) == (120, True)
