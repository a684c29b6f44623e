"""The scorecard's ROC AUC beside XGBoost's and OptBinning's, on the public tables' folds."""

import os
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from nightscore import pipelines
from nightscore.pipelines import Task
from nightscore.pipelines.records.features import declared_features, sampled_columns
from nightscore.pipelines.runs.run import running
from nightscore.pipelines.train.fitting import fit_recipe
from nightscore.pipelines.train.folds import Fold, folds
from nightscore.pipelines.train.training_data import draw_training_data

from .timing import process

ROWS, QUICK_ROWS = 500_000, None
FILES = {
    "german_credit": "german.data",
    "taiwan_default": "UCI_Credit_Card.csv.gz",
    "give_me_some_credit": "cs-training.csv.gz",
}


def run(rows: int, runs: int, folder: Path) -> None:
    """Each is the mean of five folds, with every contender's default settings."""
    for name, file in FILES.items():
        if not (path := Path(os.environ.get("NIGHTSCORE_DATA", ""), name, file)).exists():
            print(f"  {name} is not under $NIGHTSCORE_DATA")
            continue
        task = pipelines.load_task(name, [f"train.max_rows={rows}"])
        pipelines.ingest_files(task, [path], folder)
        with running("benchmark", task, folder) as run:
            data = draw_training_data(run, sampled_columns(task), None)
        tasks = pipelines.load_task(name, ["model=scorecard"]), task
        aucs = []
        for fold in folds(data.sample, task.train, data.split.method, 5):
            scores = [fit_recipe(own, fold).scorer.probability(fold.test.records) for own in tasks]
            aucs.append(
                [
                    roc_auc_score(fold.test.label, s)
                    for s in (*scores, _optbinning(task, fold, folder))
                ]
            )
        ours, boosted, theirs = np.mean(aucs, axis=0)
        print(
            f"  {name:24}scorecard {ours:.4f}  XGBoost {boosted:.4f}  OptBinning {theirs:.4f}",
            flush=True,
        )


def _optbinning(task: Task, fold: Fold, folder: Path) -> np.ndarray:
    names = list(task.feature_names)
    categories = [f.name for f in declared_features(task) if f.categories is not None]
    files = folder / "training.csv", folder / "test.csv", folder / "predicted.npy"
    fold.training.records[names].assign(label=fold.training.label).to_csv(files[0], index=False)
    fold.test.records[names].to_csv(files[1], index=False)
    script = Path(__file__).with_name("optbinning_scorecard.py")
    isolated = (
        "run",
        "--no-project",
        "--isolated",
        "--python",
        sys.executable,
        "--with",
        "optbinning",
    )
    process(
        Path(sys.executable).with_name("uv"), *isolated, "python", "-P", script, *files, *categories
    )
    return np.load(files[2])
