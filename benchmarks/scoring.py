"""Delta to Delta, as whole processes, with 300 trees of depth 6."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars

from nightscore.udfs.scorer_format import scorer_from_bytes

from .cards import write_cards, write_task
from .timing import NIGHTSCORE, process, race

ROWS = 10_000_000


def run(rows: int, runs: int, folder: Path) -> None:
    task, tables, theirs = write_task(folder), folder / "cards", folder / "peer"
    process(
        NIGHTSCORE, "ingest", task, write_cards(folder / "csv", rows, 20), "--warehouse", folder
    )
    process(NIGHTSCORE, "train", task, "--warehouse", folder)
    model = polars.read_delta(str(tables / "models")).row(0, named=True)
    scorer, booster = scorer_from_bytes(model["scorer"]), folder / "model.ubj"
    booster.write_bytes(model["booster"])
    about = {"offset": scorer.calibration.offset, "threshold": scorer.cutoff.threshold}
    booster.with_suffix(".json").write_text(json.dumps(about))

    def ours() -> None:
        shutil.rmtree(tables / "scores", ignore_errors=True)
        process(NIGHTSCORE, "score", task, "--warehouse", folder)

    def peer() -> None:
        shutil.rmtree(theirs, ignore_errors=True)
        process(
            sys.executable, "-m", "benchmarks.peers", "score", tables / "records", theirs, booster
        )

    race({"nightscore score": ours, "pandas UDF around inplace_predict": peer}, runs)
    both = (polars.read_delta(str(path)).sort("id") for path in (tables / "scores", theirs))
    np.testing.assert_allclose(*(scores["probability"] for scores in both), atol=1e-6, rtol=0)
