import os
import resource
import signal
import subprocess
import time
from datetime import timedelta

import pytest
from tables import BIN, JAN, table

from nightscore.pipelines import IngestOptions, batch_status, load_task, run_night

# A night is killed as soon as each of these appears: before, within and after every write.
TRACES = [
    "_work/loans.running/*",
    "_work/loans.scratch/*/*/*",
    *(
        f"loans/{name}/{trace}"
        for name, traces in {
            "records": ["**/part-*", "_delta_log/*0.json", "_delta_log/*1.json"],
            "rejects": ["**/part-*", "_delta_log/*0.json", "_delta_log/*1.json"],
            "ingests": ["_delta_log/*0.json", "_delta_log/*1.json"],
            "runs": ["_delta_log/*1.json"],
            "models": ["_delta_log/*0.json", "_delta_log/*1.json"],
            "scores": ["_delta_log", "**/part-*", "_delta_log/*0.json", "_delta_log/*1.json"],
            "audits": ["_delta_log/*0.json", "_delta_log/*1.json"],
            "monitors": ["_delta_log/*0.json", "_delta_log/*1.json"],
            "batches": ["_delta_log/*0.json", "_delta_log/*1.json"],
        }.items()
        for trace in traces
    ),
]


def assert_readable(night, warehouse):
    for log in warehouse.glob("loans/*/_delta_log/00000000000000000000.json"):
        rows = table(warehouse, log.parents[1].name)
        if log.parents[1].name in ("records", "scores"):
            assert len(rows) in (0, 3996)
    if batch_status(load_task(night.task), warehouse, JAN).is_complete:
        assert len(table(warehouse, "audits"))


def assert_finished_by_a_rerun(night, warehouse):
    run_night(load_task(night.task), [night.input], warehouse, IngestOptions(JAN))
    night.assert_equalled_by(warehouse)


QUICK = {
    ("local", "loans/records/**/part-*"),
    ("local", "loans/records/_delta_log/*1.json"),
    ("local", "loans/scores/_delta_log/*1.json"),
}
KILLS = [
    pytest.param(engine, trace, marks=() if (engine, trace) in QUICK else pytest.mark.slow)
    for engine in ("local", "spark")
    for trace in TRACES
]


@pytest.mark.parametrize(("engine", "trace"), KILLS)
def test_a_night_killed_at_any_point(engine, trace, night, warehouse, monkeypatch):
    monkeypatch.setenv("NIGHTSCORE_ENGINE", engine)
    command = [BIN / "nightscore", *night.arguments(warehouse)]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(warehouse.glob(trace)):
            time.sleep(0.001)
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    assert_readable(night, warehouse)
    assert_finished_by_a_rerun(night, warehouse)
    for name in "records", "rejects", "scores":  # nothing that was never committed is left
        folder = warehouse / "loans" / name
        logged = "".join(log.read_text() for log in folder.glob("_delta_log/*.json"))
        assert all(file.name in logged for file in folder.rglob("part-*"))


@pytest.mark.slow
def test_a_write_that_finds_no_room(engine, night, warehouse):
    def limit():  # Spark unpacks libraries of about a megabyte, so the data must be larger
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 * 2**20, 3 * 2**20))

    assert_finished_by_a_rerun(night, warehouse)
    header, *rows = night.input.read_text().splitlines()
    large = warehouse.parent / "large.csv"
    copies = (f"{n},{n / 7},{row.split(',', 2)[2]}" for n, row in enumerate(rows * 200))
    large.write_text("\n".join([header, *copies]))
    command = [BIN / "nightscore", "nightly", night.task, large, "--warehouse", warehouse]
    command += ["--date", str(day := JAN + timedelta(1))]
    result = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "File too large" in result.stderr
    assert "failed" in set(table(warehouse, "runs").status)
    night.assert_equalled_by(warehouse)
    summary = run_night(load_task(night.task), [large], warehouse, IngestOptions(day))
    assert summary.score.scores == len(rows) * 200
