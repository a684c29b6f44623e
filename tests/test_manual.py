"""The README's commands, the manual's queries and the notebooks, run as they are written."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from tables import BIN, loans, public, saved, table

from nightscore import pipelines
from nightscore.pipelines.engine.jars import DELTA_PACKAGE

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for file, heading in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), (page.name, file)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert heading in slugs, (page.name, heading)


def test_the_manual_names_the_installed_delta():
    named = re.findall(r"io\.delta:[\w.:-]+\d", (ROOT / "docs/operations.md").read_text())
    assert set(named) == {DELTA_PACKAGE}


def test_make_explains_a_python_that_cannot_work(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    saved("3.0", tmp_path / ".python-version")
    command = ["make", f"PYTHON={sys.executable}", ".venv/bin/uv"]
    made = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert made.returncode != 0
    assert made.stderr.startswith("Python 3.0 is needed, since TensorFlow has no build")


def test_the_readmes_commands(tmp_path):
    saved(loans().rename(columns={"id": "loan_id"}), tmp_path / "loans.csv")
    (own,) = (block for block in blocks("README.md", "sh") if block.startswith("nightscore"))
    settings = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "NIGHTSCORE_WAREHOUSE": ""}
    printed = subprocess.check_output(["sh", "-ec", own], cwd=tmp_path, env=settings, text=True)
    assert len(table(tmp_path / "warehouse", "scores")) == 1500
    assert Path(re.search(r"^Report +(.*)", printed, re.MULTILINE)[1]).is_file()


@pytest.mark.slow
def test_the_everyday_queries(demo, spark, monkeypatch):
    lenders = sorted(public("hmda").glob("ny_*"))
    pipelines.ingest_files(pipelines.load_task("hmda"), lenders, demo / "w")
    queue, history, denials, changes = (
        pipelines.query_frame(sql, demo / "w") for sql in blocks("docs/queries.md", "sql")
    )
    scores, records = (table(demo / "w", name, "demo_cards") for name in ("scores", "records"))
    assert queue["rank"][~queue.is_update].tolist() == list(range(1, 21))
    assert set(history.transaction_id) == set(
        records[records.card == queue.entity[0]].transaction_id
    )
    assert changes.flagged.tolist() == scores.groupby("batch_date").flag.sum()[::-1][:2].tolist()
    decided = pd.concat(map(pd.read_csv, lenders)).query("action_taken <= 3")
    rates = (decided.action_taken == 3).groupby([decided.lei, decided.derived_race]).mean()
    assert denials.denial_rate.tolist() == pytest.approx(
        rates[zip(denials.lei, denials.derived_race, strict=True)].tolist()
    )
    monkeypatch.chdir(demo)
    for code in blocks("docs/queries.md", "python"):
        exec(code.replace('"warehouse/', f'"{demo}/w/'), found := {"spark": spark})
        assert found["flags"] == scores.flag.sum()


@pytest.fixture(scope="module")
def thinned(tmp_path_factory):
    """A part of each public table, so that its study takes a minute or two."""
    folder = tmp_path_factory.mktemp("data")
    for task, pattern, kept in (
        ("taiwan_default", "UCI_Credit_Card.csv.gz", lambda at, line: at % 25 == 0),
        (
            "ulb_card_fraud",
            "creditcard.csv.gz",
            lambda at, line: at % 150 == 0 or line.rstrip(b'"\r\n').endswith(b"1"),
        ),
        ("kdd2009_churn", "orange_subset*", lambda at, line: at < 400 + line.count(b"\t") // 200),
        ("german_credit", "german.data", lambda at, line: True),
    ):
        (folder / task).mkdir()
        for file in public(task).glob(pattern):
            with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as lines:
                part = b"".join(line for at, line in enumerate(lines) if kept(at, line))
            saved(part, folder / task / file.name.removesuffix(".gz"))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_runs_and_shows_its_pictures(path, request, tmp_path, monkeypatch):
    if is_tour := path.stem == "analysts_tour":
        monkeypatch.setenv("NIGHTSCORE_WAREHOUSE", str(request.getfixturevalue("demo") / "w"))
    else:
        monkeypatch.setenv("NIGHTSCORE_WAREHOUSE", str(tmp_path))
        monkeypatch.setenv("NIGHTSCORE_DATA", str(request.getfixturevalue("thinned")))
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / path.name)
    for cell in [cell for cell in notebook.cells if cell.cell_type == "code"][1:]:
        assert ("text/html" if is_tour else "image/png") in cell.outputs[-1]["data"], cell.source
