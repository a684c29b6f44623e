"""Draws pictures of a stored model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from ...udfs.encoding import as_sent
from ...udfs.models.forest import Forest
from ...udfs.models.network import Autoencoder, Network
from ...udfs.scorer import Scorer
from ...udfs.steps import sources, unmixed
from ..errors import InputError
from ..task import Task
from ..train.cutoffs import MAD_OF_NORMAL
from ..warehouse.paths import Warehouse
from ..warehouse.registry import load_scorer, model_detail
from ..warehouse.store import task_store
from .canvas import canvas, histograms, scatter
from .records import Records


def importance(task: Task, version: int, warehouse: Warehouse = None, most: int = 15) -> Figure:
    sizes = list(model_detail(task_store(task, warehouse), version, "importance").items())[:most]
    figure, (panel,) = canvas("Mean contribution to a score, either way")
    panel.barh(*zip(*sizes[::-1], strict=True))
    return figure


def training_curves(task: Task, version: int, warehouse: Warehouse = None) -> Figure:
    epochs = model_detail(task_store(task, warehouse), version, "fitting")["by_epoch"]
    names = [name for name in epochs if f"val_{name}" in epochs]
    figure, panels = canvas("Training, by epoch", len(names), size=(5, 3))
    for panel, name in zip(panels, names, strict=True):
        panel.plot(epochs[name], label="fit rows")
        panel.plot(epochs[f"val_{name}"], "--", label="validation rows")
        panel.set(title=name)
        panel.legend()
    return figure


def tree(task: Task, version: int, warehouse: Warehouse = None, depth: int = 3) -> Figure:
    """Draw the top of a forest's first tree. Thresholds are in the units after preparation."""
    scorer = _scorer(task, version, warehouse, Forest)
    forest: Any = scorer.model
    source = sources(scorer.steps, len(scorer.features))
    is_named = unmixed(scorer.steps) == len(scorer.steps)
    figure, (panel,) = canvas("The first tree: left is yes", size=(13, 5))

    def draw(node: int, x: float, level: int) -> None:
        text, column = f"{forest.leaf_value[node]:.2f}", forest.feature[node]
        if forest.left[node] >= 0:
            name = scorer.features[source[column]].name if is_named else f"component {column + 1}"
            if forest.is_categorical[node]:
                text = f"{name}\nis none of some"
            else:
                text = f"{name}\n< {forest.threshold[node]:.3g}"
            if level < depth:
                for child, side in (forest.left[node], -1), (forest.right[node], 1):
                    panel.plot([x, x + side / 2**level], [-level, -level - 1], color="grey")
                    draw(child, x + side / 2**level, level + 1)
        panel.text(x, -level, text, ha="center", va="center", bbox={"facecolor": "white"})

    draw(forest.roots[0], 0, 0)
    panel.axis("off")
    return figure


def scaling(
    task: Task, version: int, records: Records, columns: Sequence[str], warehouse: Warehouse = None
) -> Figure:
    scorer = _scorer(task, version, warehouse, Autoencoder)
    after = scorer.over_blocks(lambda values: values, _model_inputs(scorer, records))
    names = [scorer.features[at].name for at in sources(scorer.steps, len(scorer.features))]
    figure, panels = canvas("Before and after scaling", 2 * len(columns), len(columns), (3, 2))
    for at, name in enumerate(columns):
        histograms(panels[at], records[name], records["label"], name)
        histograms(panels[at + len(columns)], after[names.index(name)], records["label"], "scaled")
    return figure


def errors(task: Task, version: int, records: Records, warehouse: Warehouse = None) -> Figure:
    """Plot reconstruction errors, and z-scores relative to the given favourable records."""
    scorer = _scorer(task, version, warehouse, Autoencoder)
    error = scorer.margin(_model_inputs(scorer, records))
    favourable = error[records["label"] == 0]
    median = np.median(favourable)
    z = MAD_OF_NORMAL * (error - median) / np.median(np.abs(favourable - median))
    figure, (left, right) = canvas("Reconstruction error by class", 2, size=(5, 3))
    histograms(left, np.log10(error + 1e-12), records["label"], "log10 of the error")
    histograms(right, np.minimum(z, 15), records["label"], "z-score, cut off at 15")
    left.legend()
    return figure


def latent_space(task: Task, version: int, records: Records, warehouse: Warehouse = None) -> Figure:
    scorer = _scorer(task, version, warehouse, Autoencoder)
    autoencoder: Any = scorer.model
    layers = autoencoder.network.layers
    encoder = Network(layers[: len(layers) // 2], autoencoder.network.activation)
    points = scorer.over_blocks(encoder.apply, _model_inputs(scorer, records))
    return scatter("The narrowest layer, before its activation", points.T, records["label"])


def _scorer(task: Task, version: int, warehouse: Warehouse, kind: type) -> Scorer:
    scorer = load_scorer(task_store(task, warehouse), version)
    if not isinstance(scorer.model, kind):
        raise InputError(f"This picture needs a model of the kind {kind.__name__}.")
    return scorer


def _model_inputs(scorer: Scorer, records: Records) -> Records:
    return as_sent(scorer.inputs, pa.Table.from_pandas(records))
