import contextlib
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from tables import LOANS, loans, saved


@pytest.mark.slow
def test_a_terminal_is_shown_each_stage_after_spark_has_started(tmp_path):
    task, file = saved(LOANS, tmp_path / "loans.yaml"), saved(loans(), tmp_path / "loans.csv")
    command = [
        Path(sys.executable).with_name("nightscore"),
        "ingest",
        task,
        file,
        "--engine",
        "spark",
        "--warehouse",
        tmp_path,
    ]
    screen, terminal = pty.openpty()
    environment, shown = {**os.environ, "TERM": "xterm"}, b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert b"Cleaning loans.csv" in shown.rpartition(b"Starting Spark")[2]
    assert b"1,500 records, 0 rejects" in shown


@pytest.mark.slow
def test_only_a_first_run_says_that_it_compiles(tmp_path):
    task, file = saved(LOANS, tmp_path / "loans.yaml"), saved(loans(), tmp_path / "loans.csv")
    command = [Path(sys.executable).with_name("nightscore"), "ingest", task, file, "--warehouse"]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    first, second = (
        subprocess.run(
            [*command, tmp_path / name], capture_output=True, env=environment, check=True
        )
        for name in ("first", "second")
    )
    assert b"Compiling a kernel" in first.stderr
    assert b"Compiling" not in second.stderr
