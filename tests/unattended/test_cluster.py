"""A standalone master and two workers on this machine, whose Python has no Nightscore."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pyspark
import pytest
from tables import BIN, free_port, table

pytestmark = pytest.mark.slow
ROOT, SPARK = Path(__file__).parents[2], Path(pyspark.__file__).parent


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
