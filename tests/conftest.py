import os

import pytest
from hypothesis import settings

from nightscore.pipelines.session import spark_session

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    os.environ["NIGHTSCORE_LOG_DIR"] = str(tmp_path_factory.mktemp("logs"))
    os.environ["NIGHTSCORE_WAREHOUSE"] = str(tmp_path_factory.mktemp("default_warehouse"))


@pytest.fixture(scope="session")
def spark():
    """One session for the whole run. Jobs find it, as they would a caller's."""
    with spark_session() as session:
        yield session


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "warehouse"
