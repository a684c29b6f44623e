import os
import subprocess
import sys

import boto3
import pytest
from botocore.config import Config
from hypothesis import settings
from tables import BIN, free_port

from nightscore.pipelines.engine.jars import delta_jars_folder
from nightscore.pipelines.engine.session import spark_session, with_required_settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Fetch Delta's jars before the test processes start, or they would race for Ivy's cache."""
    if session.config.getoption("numprocesses") and not delta_jars_folder().is_dir():
        start = f"from {spark_session.__module__} import spark_session; spark_session()"
        subprocess.run([sys.executable, "-c", start], check=True)


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    # On tables this small, the JVM's optimising compiler only takes a core from the tests.
    os.environ.setdefault(
        "JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
    )
    os.environ.pop("SPARK_REMOTE", None)
    os.environ["NIGHTSCORE_LOG_DIR"] = str(tmp_path_factory.mktemp("logs"))
    os.environ["NIGHTSCORE_WAREHOUSE"] = str(tmp_path_factory.mktemp("default_warehouse"))


@pytest.fixture(scope="session")
def spark():
    """One session for the whole run. Jobs run on it only if they are told to."""
    session = spark_session()
    with with_required_settings(session):
        yield session


@pytest.fixture(params=["local", "spark"])
def engine(request, monkeypatch):
    """Runs a test on each engine."""
    monkeypatch.setenv("NIGHTSCORE_ENGINE", request.param)
    return request.param


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.slow)])
def either_engine(request, monkeypatch):
    """Does the same, but leaves Spark to the slow tests."""
    monkeypatch.setenv("NIGHTSCORE_ENGINE", request.param)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder in which the demo ran, into the warehouse `w`."""
    folder = tmp_path_factory.mktemp("demo")
    settings = os.environ | {"TZ": "Pacific/Kiritimati", "NIGHTSCORE_LOG_DIR": str(folder / "logs")}
    command = [BIN / "nightscore", "demo", "--json", "--warehouse", "w"]
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        code = subprocess.call(command, cwd=folder, env=settings, stdout=out, stderr=err)
    assert code == 0, (folder / "err").read_text()
    return folder


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "warehouse"


@pytest.fixture
def bucket(monkeypatch):
    """On a server of its own that speaks S3, which the environment points to."""
    port = free_port()
    given = {
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
    }
    given |= {"REGION": "us-east-1", "DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}
    for name, value in given.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    command = [BIN / "moto_server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            patient = Config(retries={"max_attempts": 10})  # until the server is up
            yield boto3.resource("s3", config=patient).create_bucket(Bucket="inbox")
        finally:
            server.terminate()
