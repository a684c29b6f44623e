import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from tables import LOANS, fingerprint, loans, saved
from typer.testing import CliRunner

from nightscore.jobs.cli import app

NIGHTSCORE = Path(sys.executable).with_name("nightscore")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A task, its file, and a warehouse after one night."""
    folder = tmp_path_factory.mktemp("cli")
    saved(LOANS, folder / "loans.yaml")
    saved(loans().replace("car", "=cmd()\x1b[2J"), folder / "loans.csv")
    result = run(folder, "nightly", "loans.yaml", "loans.csv", "--date", "2026-01-01")
    assert result.exit_code == 0, result.stderr
    saved(result.stdout, folder / "summary.txt")
    return folder


def run(folder, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return CliRunner().invoke(app, arguments, env={"NIGHTSCORE_WAREHOUSE": None})


def as_json(folder, *arguments):
    result = run(folder, *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_a_night_ends_with_a_short_summary(folder):
    lines = (folder / "summary.txt").read_text().splitlines()
    headings = [line.split()[0] for line in lines if not line.startswith(" ")]
    assert headings == ["Ingest", "Model", "Scores", "Audit", "Monitors", "Report", "Tables"]
    assert "1,500 rows read, 1,500 records, 0 rejects" in lines[0]
    assert lines[-1].endswith(str(folder / "warehouse" / "loans"))


def test_each_stage_is_a_command(folder):
    saved(loans(200, seed=1).drop(columns="defaulted"), folder / "new.csv")
    saved(
        loans(200, seed=1)[["id", "defaulted"]].assign(batch_date="2026-02-01"), folder / "late.csv"
    )
    assert as_json(folder, "ingest", "loans", "new.csv", "--date=2026-02-01")["records"] == 200
    assert "200 stored" in run(folder, "ingest", "loans", "late.csv", "--labels").stdout
    trained = as_json(folder, "train", "loans", "--set", "decision.threshold=0.2")["model"]
    assert (trained["model_version"], trained["is_champion"], trained["threshold"]) == (
        2,
        False,
        0.2,
    )
    assert as_json(folder, "promote", "loans", "2")["model"]["is_champion"]
    assert run(folder, "models", "loans").stdout.splitlines()[2].endswith("champion")
    scored = as_json(folder, "score", "loans")
    assert (scored["batch_date"], scored["model_version"], scored["scores"]) == (
        "2026-02-01",
        2,
        200,
    )
    assert as_json(folder, "audit", "loans", "--date", "2026-01-01")["model_versions"] == [1]
    drafted = as_json(folder, "init", "loans.csv", "--label", "defaulted", "-o", "draft.yaml")
    assert drafted["protected"] == {"sex": "male"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nightly", "loans", "loan.csv"], 'no such file or folder. The nearest is "loans.csv"'),
        (["nightly", "loans", "narrow.csv"], 'narrow.csv: column "income" is missing'),
        (["nightly", "loans", "empty.csv"], "empty.csv is empty"),
        (["train", "loans", "--set", "train.where=label = 1"], "of one class"),
        (["score", "loans", "--date", "2020-01-01"], "no records for 2020-01-01"),
        (["models", "loans", "--warehouse", "a[1]"], "cannot have [, ] or |"),
        (["score", "hmda"], "no records yet"),
        (["ingest", "loans", "loans.csv", "--replace", "--append"], "not both"),
        (["sql", "SELECT * FROM loans.score"], 'The nearest is "loans.scores"'),
        (["sql", "DELETE FROM loans.scores"], "only reads"),
        (["sql", "SELECT 1; COPY (SELECT 1) TO 'out.csv'"], "only reads"),
        (["sql", "SELECT * FROM 'loans.csv'"], "disabled"),
        (["sql", "SELEC 1"], "syntax error"),
    ],
)
def test_bad_input_gives_code_2_and_one_message_and_changes_nothing(arguments, message, folder):
    saved(loans().drop(columns="income"), folder / "narrow.csv")
    saved("", folder / "empty.csv")
    before = fingerprint(folder)
    result = run(folder, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert fingerprint(folder) == before


def test_sql_for_people_and_programs(folder):
    count = "SELECT count(*) AS n, sum(label) AS bad, max(batch_date) AS day FROM loans.records"
    count += " WHERE batch_date = '2026-01-01'"
    bad = int(loans().defaulted.sum())
    assert as_json(folder, "sql", count)["rows"] == [{"n": 1500, "bad": bad, "day": "2026-01-01"}]
    assert run(folder, "sql", count).stdout == f"   n  bad  day\n1500  {bad}  2026-01-01\n"
    run(folder, "sql", count, "-o", "count.parquet")
    assert pd.read_parquet(folder / "count.parquet").n.tolist() == [1500]
    assert as_json(folder, "sql", "SELECT 1 AS a, 2 AS a")["rows"] == [{"a": 1, "a_1": 2}]
    ordered = as_json(folder, "sql", "SELECT id FROM loans.scores ORDER BY id DESC LIMIT 1000")[
        "rows"
    ]
    assert ordered == sorted(ordered, key=lambda row: -row["id"])
    assert "scores" in run(folder, "sql", "SHOW ALL TABLES").stdout


def test_text_from_a_file_stays_text(folder):
    hostile = "SELECT DISTINCT purpose, -1 AS n FROM loans.records WHERE purpose LIKE '=%'"
    assert r"=cmd()\x1b[2J" in run(folder, "sql", hostile).stdout
    run(folder, "sql", hostile, "-o", "export.csv")
    assert pd.read_csv(folder / "export.csv").values.tolist() == [["'=cmd()\x1b[2J", -1]]


def test_a_missing_java_gets_one_line(folder, tmp_path):
    command = [
        NIGHTSCORE,
        "ingest",
        "loans.yaml",
        "loans.csv",
        "--engine",
        "spark",
        "--warehouse",
        tmp_path,
    ]
    environment = {**os.environ, "JAVA_HOME": str(tmp_path)}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    *progress, message = result.stderr.splitlines()
    assert message.startswith("Java 25 or later is needed: install it with")
    assert all(line.split()[1] == "s" for line in progress)  # such as "1 s  Cleaning loans.csv"


def test_the_demo_in_its_own_process_prints_one_object_and_no_chatter(demo):
    nights = json.loads((demo / "out").read_text())["nights"]
    queues = [night["queue"]["entries"] for night in nights[:3]]
    assert [sum(not entry["is_update"] for entry in queue) for queue in queues] == [20] * 3
    assert nights[3]["score"]["shadows"] == [2]
    page = (demo / "w/_reports/demo_loans/validation-1.html").read_text()
    assert "Many late payments" in page
    assert "Against version 2" in page
    assert nights[3]["report"]["attention"][0].startswith("People whose age is “under 26”")
    assert all(" s  " in line for line in (demo / "err").read_text().splitlines())
    assert "log level" in next((demo / "logs").iterdir()).read_text()
    assert sorted(path.name for path in demo.iterdir()) == ["err", "logs", "out", "w"]
