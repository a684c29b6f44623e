"""Draws pictures of a sample of records, as `sample_records` returns it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale, scale

from .canvas import CLASSES, canvas, histograms, scatter

Records = Any  # a pandas frame, whose own types defeat a checker


def class_balance(records: Records) -> Figure:
    figure, (panel,) = canvas("Records by class", size=(6, 1.6))
    counts = [(records["label"] == label).sum() for label in CLASSES]
    names, colours = zip(*CLASSES.values(), strict=True)
    panel.bar_label(
        panel.barh(names, counts, color=colours),
        [f" {n:,} ({n / sum(counts):.2%})" for n in counts],
    )
    return figure


def distributions(records: Records, columns: Sequence[str]) -> Figure:
    figure, panels = canvas("Distributions by class", len(columns), size=(3, 2))
    for panel, name in zip(panels, columns, strict=True):
        histograms(panel, records[name], records["label"], name)
    panels[0].legend()
    return figure


def box_plots(records: Records, columns: Sequence[str]) -> Figure:
    figure, panels = canvas(
        "Outliers, beyond 1.5 interquartile ranges", len(columns), size=(3, 1.5)
    )
    for panel, name in zip(panels, columns, strict=True):
        drawn = panel.boxplot(records[name].dropna(), orientation="horizontal", sym=".", widths=0.6)
        panel.set(title=f"{name}: {len(drawn['fliers'][0].get_xdata()):,}", yticks=[])
    return figure


def correlations(records: Records, columns: Sequence[str]) -> Figure:
    figure, (panel,) = canvas("Pearson correlations", size=(8, 7))
    names = [*columns, "label"]
    figure.colorbar(
        panel.imshow(records[names].astype(float).corr(), cmap="RdBu_r", vmin=-1, vmax=1)
    )
    panel.set_xticks(range(len(names)), names, rotation=90)
    panel.set_yticks(range(len(names)), names)
    return figure


def explained_variance(records: Records, columns: Sequence[str]) -> Figure:
    figure, (panel,) = canvas("Variance explained, after min-max scaling")
    shares = PCA().fit(minmax_scale(_filled(records, columns))).explained_variance_ratio_
    panel.bar(range(1, len(shares) + 1), shares, label="by each")
    panel.plot(range(1, len(shares) + 1), np.cumsum(shares), "k.-", label="in all")
    panel.set(xlabel="principal components")
    panel.legend()
    return figure


def gaps(records: Records, columns: Sequence[str]) -> Figure:
    figure, (panel,) = canvas("How empty the columns are")
    panel.hist(records[list(columns)].isna().mean(), np.linspace(0, 1, 21))
    panel.set(xlabel="share of values missing", ylabel="columns")
    return figure


def neighbourhoods(records: Records, columns: Sequence[str], ratio: int = 15) -> Figure:
    """Plot a t-SNE of the adverse records, with `ratio` favourable records for each."""
    adverse = records[records["label"] == 1][:300]
    favourable_index = records.index[records["label"] == 0][: ratio * len(adverse)]
    drawn = records.loc[[*favourable_index, *adverse.index]]
    points = TSNE(random_state=0, max_iter=500).fit_transform(scale(_filled(drawn, columns)))
    return scatter(f"t-SNE of a {ratio}:1 sample", points, drawn["label"])


def _filled(records: Records, columns: Sequence[str]) -> np.ndarray:
    numbers = records[list(columns)].astype(float)
    return numbers.fillna(numbers.median()).fillna(0).to_numpy()
