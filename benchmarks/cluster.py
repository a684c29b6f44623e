"""`score` by spark-submit on a standalone cluster on this machine, with one worker and with two."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from datetime import date
from functools import partial
from pathlib import Path

import pyspark

from nightscore.jobs import submit

from .scoring import score_command
from .shapes import CARDS
from .timing import per_row, process, race
from .warehouse import LARGE_DAY, SMALL_DAY, SMALL_ROWS, Bench

ROWS, QUICK_ROWS = 50_000_000, None
SPARK = Path(pyspark.__file__).parent


def run(rows: int, runs: int, folder: Path) -> None:
    bench, sizes = Bench.trained(CARDS, folder), {SMALL_DAY: SMALL_ROWS, LARGE_DAY: rows}
    for day, size in sizes.items():
        bench.generate(day, size)
    os.environ |= {
        "SPARK_HOME": str(SPARK),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    master = f"spark://127.0.0.1:{port}"

    def score(workers: int, day: date) -> None:
        options = "--master", master, "--total-executor-cores", workers
        process(
            SPARK / "bin/spark-submit", *options, submit.__file__, *score_command(bench, day)[1:]
        )

    daemons = [["master.Master", "-h", "127.0.0.1", "-p", str(port)]]
    daemons += [
        ["worker.Worker", master, "-c", "1", "-m", "2g", "-d", folder / f"worker{n}"]
        for n in (1, 2)
    ]
    with ExitStack() as started:
        for name, *arguments in daemons:
            command = [
                SPARK / "bin/spark-class",
                f"org.apache.spark.deploy.{name}",
                "--webui-port",
                "0",
            ]
            daemon = subprocess.Popen(
                [*command, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            started.callback(daemon.terminate)
        timed = []
        for day, size in sizes.items():
            contenders = {"two workers": partial(score, 2, day), "one": partial(score, 1, day)}
            timed.append(race(contenders, runs, f"{size:,} rows"))
    per_row(*timed, rows - SMALL_ROWS)
