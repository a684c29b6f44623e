"""Input on an S3-compatible server, which the test starts on loopback."""

import json
import os
import subprocess

import pytest
from tables import BIN, LOANS, loans, saved, table

from nightscore.pipelines import InputError
from nightscore.pipelines.ingest.inputs import find_inputs


@pytest.mark.slow
def test_a_glob_on_s3(bucket, tmp_path):
    frame = loans()
    bucket.put_object(Key="night 1/a.csv", Body=frame[:1000].to_csv(index=False))
    bucket.put_object(Key="night 1/b.parquet", Body=frame[1000:].to_parquet(index=False))
    task = saved(LOANS, tmp_path / "loans.yaml")
    command = [BIN / "nightscore", "ingest", task, "s3://inbox/night ?/*", "--json"]
    environment = {**os.environ, "NIGHTSCORE_WAREHOUSE": str(tmp_path)}
    assert json.loads(subprocess.check_output(command, env=environment))["records"] == 1500
    assert table(tmp_path, "records", order=["id"]).amount.tolist() == frame.amount.tolist()
    assert set(table(tmp_path, "ingests").path) == {
        "s3://inbox/night 1/a.csv",
        "s3://inbox/night 1/b.parquet",
    }


def test_a_secret_in_a_uri_is_neither_stored_nor_shown():
    with pytest.raises(InputError, match="in the environment") as refusal:
        find_inputs(["s3://user:hunter2@inbox/a.csv"], [])
    assert "hunter2" not in str(refusal.value)
