"""The driver's peak memory while it samples the card table and trains, on Linux."""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from .cards import write_cards, write_task
from .timing import NIGHTSCORE, process

ROWS = 10_000_000


def run(rows: int, runs: int, folder: Path) -> None:
    task = write_task(folder)
    process(
        NIGHTSCORE, "ingest", task, write_cards(folder / "csv", rows, 20), "--warehouse", folder
    )
    command = [NIGHTSCORE, "train", task, "--warehouse", folder, "--set", "train={}"]
    peaks, started = {}, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with suppress(OSError):  # a child may end between two looks
                children = Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text()
                peaks |= dict(filter(None, map(_peak, [driver.pid, *children.split()])))
            time.sleep(0.1)
    if driver.returncode:
        raise SystemExit("Training failed.")
    sizes = ", ".join(f"{name} {peaks[name]:.2f} GB" for name in ("nightscore", "java"))
    print(f"  nightscore train: {time.perf_counter() - started:.0f} s, {sizes}")


def _peak(process_id: object) -> tuple[str, float] | None:
    status = Path(f"/proc/{process_id}/status").read_text()
    found = re.search(r"Name:\s+(\S+).*VmHWM:\s+(\d+)", status, re.DOTALL)
    return found and (found[1], int(found[2]) * 1024 / 1e9)
