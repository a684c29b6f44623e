"""Adversarial debiasing (Zhang and others, 2018).

A network learns to predict the label while keeping an adversary from predicting the group.
"""

import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from ...stats.matrix import Matrix
from ..methods import dense_layers
from ..methods.method import Learned
from .unmitigated import Unmitigated, compared_rows

CHECK_EVERY, HELD_ROWS = 10, 20_000


class Checkpoint(NamedTuple):
    loss: float
    weights: list[np.ndarray]


def fit(unmitigated: Unmitigated) -> Learned:
    """Train with fairlearn, and keep the checkpoint that does best on validation rows."""
    from fairlearn.adversarial import AdversarialFairnessClassifier

    params, problem = unmitigated.params, unmitigated.problem
    rows = compared_rows(problem.fit.in_proportion(len(problem.fit)))
    held = compared_rows(problem.validation.in_proportion(HELD_ROWS))
    keras, rate = dense_layers.seeded_keras(problem.seed), rows.label.mean()
    sizes = rows.values.shape[1], *params.layers, 1
    model = dense_layers.stacked(keras, sizes, "relu", math.log(rate / (1 - rate)))
    # For equalized odds, the adversary sees the label beside the output.
    adversary_inputs = 2 if params.constraint == "equalized_odds" else 1
    protected_share = rows.group.mean()
    adversary = dense_layers.stacked(
        keras, (adversary_inputs, 8, 1), "elu", math.log(protected_share / (1 - protected_share))
    )

    def as_chance(network: Any) -> Any:
        return keras.Sequential([network, keras.layers.Activation("sigmoid")])

    def adam(network: Any) -> Any:
        """Return a compiled Adam. fairlearn steps eagerly, and would spend most time here."""
        import tensorflow

        optimizer = keras.optimizers.Adam(params.learning_rate)
        optimizer.build(network.trainable_variables)
        step: Any = tensorflow.function(optimizer.apply)
        return SimpleNamespace(
            apply_gradients=lambda pairs: step([gradient for gradient, _ in pairs])
        )

    checkpoints = []

    def checkpoint(_: Any, step: int, **__: Any) -> None:
        if step % CHECK_EVERY == 0:
            margin = dense_layers.output(model, held.values)[:, 0]
            loss = _checkpoint_loss(unmitigated, held, margin)
            checkpoints.append(Checkpoint(loss, model.get_weights()))

    settings: dict[str, Any] = {
        "backend": "tensorflow",
        "predictor_model": as_chance(model),
        "adversary_model": as_chance(adversary),
        "predictor_optimizer": adam,
        "adversary_optimizer": adam,
        "callbacks": [checkpoint],
        "constraints": params.constraint,
        "epochs": math.ceil(params.steps / math.ceil(len(rows) / params.batch_size)),
        **params.model_dump(include={"alpha", "batch_size"}),
    }
    AdversarialFairnessClassifier(**settings, shuffle=True, random_state=problem.seed).fit(
        rows.values.astype("float32"), rows.label, sensitive_features=rows.group
    )
    # Training oscillates around its equilibrium, so the last step is seldom the best.
    model.set_weights(min(checkpoints, key=lambda saved: saved.loss).weights)
    return Learned(
        dense_layers.exported(model, "relu"),
        lambda values: dense_layers.output(model, values)[:, 0],
        dense_layers.TOLERANCE,
    )


def _checkpoint_loss(unmitigated: Unmitigated, held: Matrix, margin: np.ndarray) -> float:
    """Return the gap between the groups' flag rates, overall or by label, minus the ROC AUC."""
    flagged = margin > np.quantile(margin, 1 - unmitigated.flag_rate)
    is_by_label = unmitigated.params.constraint == "equalized_odds"
    cell = held.group + 2 * held.label if is_by_label else held.group
    rates = (np.bincount(cell, flagged) / np.bincount(cell)).reshape(-1, 2)
    return float(np.ptp(rates, axis=1).mean() - roc_auc_score(held.label, margin))
