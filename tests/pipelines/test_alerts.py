import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from time import sleep

import pytest
from tables import FEB, JAN, LOANS, MAR, free_port, loans, saved
from typer.testing import CliRunner

from nightscore import pipelines
from nightscore.jobs.cli import app

SECRET = "s3cretToken"


@pytest.fixture
def messages(monkeypatch):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("NIGHTSCORE_NOTIFY", f"json://127.0.0.1:{server.server_port}/{SECRET}")
        yield received
        server.shutdown()


@pytest.fixture
def run(tmp_path, warehouse):
    task = str(saved(LOANS, tmp_path / "loans.yaml"))
    return lambda command, *words: CliRunner().invoke(
        app, [command, task, *map(str, words), "--warehouse", str(warehouse)]
    )


def test_one_message_for_each_night_that_needs_someone(messages, run, tmp_path, warehouse):
    assert run("status", "--max-age", "26h").exit_code == 1
    assert "No night has completed" in messages.pop()["message"]
    assert run("nightly", saved(loans(), tmp_path / "1.csv"), "--date", JAN).exit_code == 0
    assert (run("status", "--max-age", "26h").exit_code, messages) == (0, [])

    drifted = saved(loans(seed=1).assign(income=500), tmp_path / "2.csv")
    assert run("nightly", drifted, "--date", FEB, "--set", "gates.monitors=true").exit_code == 3
    (message,) = messages
    assert message["title"] == "Nightscore: loans 2026-02-01"
    assert message["message"].startswith("Gates breached: 1. Alarms: psi of score")
    assert "psi of income" in message["message"]

    unreadable = saved(loans().assign(amount="Jane Roe"), tmp_path / "3.csv")
    assert "Jane Roe" in run("nightly", unreadable, "--date", MAR).stderr
    assert run("nightly", unreadable, "--set", "no.such=1").exit_code == 2
    with pytest.raises(pipelines.InputError):
        pipelines.run_night(pipelines.load_task(tmp_path / "loans.yaml"), [unreadable], warehouse)
    said = [
        message["message"].removesuffix(" its input. Its output says why.") for message in messages
    ]
    assert said[1:] == ["ingest refused", "nightly refused", "ingest refused"]

    sleep(1)
    late = run("status", "--max-age", "1s")
    assert (late.exit_code, late.stderr[:8], len(messages)) == (1, "Overdue.", 5)
    assert run("status", "--max-age", "soon").exit_code == 2


@pytest.mark.parametrize("url", ["json://127.0.0.1:{}/{}", "nonsense://{}{}"])
def test_a_message_that_cannot_be_sent_fails_nothing_and_logs_no_url(
    url, run, tmp_path, monkeypatch
):
    monkeypatch.setenv("NIGHTSCORE_NOTIFY", url.format(free_port(), SECRET))
    monkeypatch.setenv("NIGHTSCORE_LOG_DIR", str(tmp_path / "logs"))
    run("nightly", saved(loans(), tmp_path / "1.csv"), "--date", JAN)
    result = run("nightly", saved(loans(seed=1).assign(income=500), tmp_path / "2.csv"))
    assert (result.exit_code, "could not be sent" in result.stderr) == (0, True)
    logs = "".join(log.read_text() for log in (tmp_path / "logs").iterdir())
    assert SECRET not in result.output + logs
