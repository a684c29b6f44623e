"""What rules, grades and a shadow add to a night, and the time to decide on one applicant."""

import shutil
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from nightscore import pipelines
from nightscore.pipelines.score.loaded import LoadedModel

from .shapes import USUAL_CARDS
from .timing import NIGHTSCORE, process, race
from .warehouse import LARGE_DAY, Bench

ROWS, QUICK_ROWS = 10_000_000, None
LISTED, APPLICANTS = 100_000, 500


def run(rows: int, runs: int, folder: Path) -> None:
    """The shadow is a forest as large as the live one."""
    (plain := folder / "plain").mkdir()
    Bench.trained(USUAL_CARDS, plain)
    with_policy, settings = shutil.copytree(plain, folder / "policy"), _policy(folder)
    task = USUAL_CARDS.task(plain, *settings)
    pipelines.revise_model(task, with_policy, promote=True)
    files, tonight = USUAL_CARDS.write_csv(folder / "csv", rows), folder / "tonight"
    before = {"nightly": plain, "with rules, a list, grades and a shadow": with_policy}

    def reset(contender: str) -> None:
        shutil.rmtree(tonight, ignore_errors=True)
        shutil.copytree(before[contender], tonight)

    where = USUAL_CARDS.task_file(plain), "--warehouse", tonight
    night = partial(process, NIGHTSCORE, "nightly", *where, files, "--date", LARGE_DAY)
    overrides = [f"--set={setting}" for setting in settings]
    race(dict(zip(before, (night, partial(night, *overrides)), strict=True)), runs, "", reset)
    commands = {
        "revise": ["revise"],
        "validate": ["validate"],
        "notices": ["notices", "-o", folder / "notices.csv"],
    }
    race(
        {n: partial(process, NIGHTSCORE, *c, *where, *overrides) for n, c in commands.items()},
        1,
        "after that night",
    )
    _one_applicant(pipelines.load_model(task, with_policy))


def _policy(folder: Path) -> list[str]:
    listed = np.random.default_rng(0).choice(100 * ROWS, LISTED, replace=False)
    np.savetxt(blocked := folder / "blocked.txt", listed, "%d")
    rules = [
        f"{{name: blocked, column: id, in: {blocked}, flag: true}}",
        "{name: small, when: amount < 1, flag: false}",
        "{name: large, when: amount > 5000 AND v1 > 0, flag: true}",
    ]
    return [
        f"decision.rules=[{', '.join(rules)}]",
        "decision.scale={points: 600, odds: 50, double: 20}",
        "decision.grades={A: 0.01, B: 0.03, C: 0.1, D: 1}",
        "shadow=[1]",
    ]


def _one_applicant(model: LoadedModel) -> None:
    rows = USUAL_CARDS.rows(0, 100 * APPLICANTS).to_pandas()
    flags = model.score(rows)["flag"]
    for name, flag in {"approved": 0, "flagged, with reasons": 1}.items():
        seconds = []
        for at in rows.index[flags == flag][:APPLICANTS]:
            applicant, started = rows.loc[[at]], time.perf_counter()
            model.score(applicant)
            seconds.append(time.perf_counter() - started)
        print(f"  {f'load_model, one row {name}':44}{1000 * median(seconds):8.2f} ms")
