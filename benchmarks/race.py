"""What an audit by estimated race adds to a usual night, as whole processes."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from nightscore.pipelines.workflows.demo.loans import census_people

from .shapes import USUAL_TASK, Shape, cards
from .timing import NIGHTSCORE, process, race
from .warehouse import LARGE_DAY, Bench

ROWS, QUICK_ROWS = 10_000_000, None


def run(rows: int, runs: int, folder: Path) -> None:
    """Both nights store the surnames and ZIP codes. All listed surnames are equally common."""
    shape = Shape(
        "cards", USUAL_TASK.replace("  sex:", "  surname: text\n  zip: text\n  sex:", 1), _named
    )
    (before := folder / "before").mkdir()
    Bench.trained(shape, before)
    files, tonight = shape.write_csv(folder / "csv", rows), folder / "tonight"

    def reset(_: str) -> None:
        shutil.rmtree(tonight, ignore_errors=True)
        shutil.copytree(before, tonight)

    options = "--date", LARGE_DAY, "--warehouse", tonight
    night = partial(process, NIGHTSCORE, "nightly", shape.task_file(before), files, *options)
    estimated = partial(night, "--set=audit.estimate_race={surname: surname, zip: zip}")
    race({"nightly": night, "with estimated race": estimated}, runs, "", reset)


def _named(first: int, rows: int) -> pa.Table:
    people = census_people(rows, np.random.default_rng(first))
    named = cards(first, rows).append_column("surname", pa.array(people["surname"]))
    return named.append_column("zip", pa.array(people["zip_code"]))
