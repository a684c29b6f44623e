"""The manual's way to read from a database and to publish to it, against a real PostgreSQL."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
import yaml
from lake import KEY, Lake, night, payments
from tables import BIN, free_port, saved, table

MANUAL = (Path(__file__).parents[2] / "docs" / "lakehouse.md").read_text().split("## A database")[1]


@pytest.fixture
def postgres():
    """Yields its port. PostgreSQL refuses to run as root."""
    if not shutil.which("pg_ctl"):
        pytest.skip("PostgreSQL's pg_ctl is not on the PATH")
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*words):
            subprocess.run(
                ["pg_ctl", "-D", f"{folder}/data", *words], user=user, cwd=folder, check=True
            )

        control("init", "-o", "-U nightscore -A trust")
        control("start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield port
        finally:
            control("stop", "-m", "immediate")


@pytest.mark.slow
def test_a_night_reads_from_postgres_and_publishes_to_it(postgres, tmp_path, warehouse):
    def psql(sql, database="bank", input=None):
        command = ["psql", "-h", "127.0.0.1", "-p", str(postgres), "-U", "nightscore", "-Atc", sql]
        return subprocess.check_output([*command, database], input=input, text=True)

    psql("CREATE DATABASE bank", "postgres")
    psql(
        "CREATE TABLE payments (id bigint, time timestamptz, card text, shop text, "
        "amount double precision, sex text, day date)"
    )
    paid = pd.concat([payments(12), payments(13)])
    psql("COPY payments FROM STDIN CSV HEADER", input=paid.to_csv(index=False))
    lake = Lake.of(tmp_path, 12)
    environment = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    environment |= {"NIGHTSCORE_TOKEN_KEY": KEY, "NIGHTSCORE_WAREHOUSE": str(warehouse)}

    def run(*command):
        subprocess.run(command, env=environment, cwd=tmp_path, check=True)

    run(BIN / "nightscore", "ingest", "cards.yaml", "--from", str(night(1)), "--to", str(night(12)))
    settings, script = re.findall(r"```\w+\n(.*?)```", MANUAL.replace("5432", str(postgres)), re.S)
    task = yaml.safe_load(lake.task_file.read_text()) | yaml.safe_load(settings)
    saved(yaml.safe_dump(task), lake.task_file)
    run(BIN / "nightscore", "nightly", "cards.yaml", "--date", str(night(13)), "--engine", "local")
    records, exact = table(warehouse, "records", "cards", ["id"]), ["id", "time", "amount"]
    pd.testing.assert_frame_equal(
        records[exact][-120:].reset_index(drop=True), payments(13)[exact], check_exact=True
    )
    run(sys.executable, "-c", script)
    flagged = table(warehouse, "scores", "cards", ["id"]).query("flag == 1").id.astype(str).tolist()
    assert psql("SELECT id FROM flags ORDER BY id").split() == flagged != []
