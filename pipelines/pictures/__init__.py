"""Draws Matplotlib figures for notebooks. It needs the `notebooks` extra."""

from .models import errors, importance, latent_space, scaling, training_curves, tree
from .records import (
    box_plots,
    class_balance,
    correlations,
    distributions,
    explained_variance,
    gaps,
    neighbourhoods,
)
from .studies import confusion_matrices, curves, ranking, trade_off

__all__ = [
    "box_plots",
    "class_balance",
    "confusion_matrices",
    "correlations",
    "curves",
    "distributions",
    "errors",
    "explained_variance",
    "gaps",
    "importance",
    "latent_space",
    "neighbourhoods",
    "ranking",
    "scaling",
    "trade_off",
    "training_curves",
    "tree",
]
