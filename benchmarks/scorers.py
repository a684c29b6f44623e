"""Each other scorer, encoding included, beside its library's own pipeline, on one thread."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from nightscore.pipelines.train.fitting import fit_recipe
from nightscore.pipelines.train.folds import Fold
from nightscore.pipelines.train.methods.dense_layers import seeded_keras, stacked
from nightscore.pipelines.train.roles import choose_split
from nightscore.pipelines.train.sample import Sample

from .shapes import CARDS, NUMBERS, cards
from .timing import race

ROWS, QUICK_ROWS, FITTED_ROWS = 200_000, 50_000, 20_000
LIBRARIES = {
    "logistic_regression": LogisticRegression(),
    "decision_tree": DecisionTreeClassifier(max_depth=5, min_samples_leaf=20),
    "random_forest": RandomForestClassifier(min_samples_leaf=20),
    "adaboost": AdaBoostClassifier(n_estimators=40),
    "svm": SVC(),
    "neural_network": (32, 16, 1),
    "autoencoder": (16, 8, 4, 2, 4, 8, 16),
}


def run(rows: int, runs: int, folder: Path) -> None:
    """Each side fits a model of the same size. Training checks that the two agree, row by row."""
    for name, library in LIBRARIES.items():
        is_slow, is_network = name == "svm", isinstance(library, tuple)
        fit = cards(0, FITTED_ROWS // (4 if is_slow else 1)).to_pandas()
        scored = cards(FITTED_ROWS, rows // (20 if is_slow else 1)).to_pandas()
        task = CARDS.task(folder, f"model={name}", *["model.params.epochs=1"] * is_network)
        label, lots = fit.is_fraud.to_numpy(), np.linspace(0, 1, len(fit), endpoint=False)
        sample = Sample(fit.assign(_decision_draw=lots), label, lots * np.nan, lots, (1, 1))
        fold = Fold.of(sample, choose_split(sample, task.train, may_stratify=False))
        ours = partial(fit_recipe(task, fold).scorer.probability, scored)
        theirs = partial(_pipeline(library, fold.fit.records, fold.fit.label), scored)
        with threadpool_limits(1):
            ours(), theirs()
            race({f"{name}, {len(scored):,} rows": ours, "its library": theirs}, runs)


def _pipeline(library: Any, fit: pd.DataFrame, label: np.ndarray) -> Any:
    is_tree = hasattr(library, "min_samples_leaf") or isinstance(library, AdaBoostClassifier)
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True), *[StandardScaler()] * (not is_tree)
    )
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (numbers, [*NUMBERS, "amount"]), (categories, ["channel", "country"])
    )
    if not isinstance(library, tuple):
        pipeline = make_pipeline(encoder, library).fit(fit, label)
        return getattr(pipeline, "predict_proba", None) or pipeline.decision_function
    width = encoder.fit_transform(fit).shape[1]
    is_classifier = library[-1] == 1
    model = stacked(
        seeded_keras(0),
        (width, *library, *[width] * (not is_classifier)),
        "relu" if is_classifier else "elu",
    )

    def predict(records: pd.DataFrame) -> np.ndarray:
        values = encoder.transform(records).astype(np.float32)
        output = model.predict(values, batch_size=16_384, verbose=0)
        return output if is_classifier else np.square(values - output).mean(axis=1)

    return predict
