"""A network that learns to keep an adversary from guessing the group (Zhang and others, 2018)."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from ...stats.matrix import Matrix
from ..methods import dense_layers
from ..methods.method import Learned
from .unmitigated import Unmitigated, of_both_sides

CHECK_EVERY, HELD_ROWS = 10, 20_000


def fit(unmitigated: Unmitigated) -> Learned:
    from fairlearn.adversarial import AdversarialFairnessClassifier

    params, problem = unmitigated.params, unmitigated.problem
    rows = of_both_sides(problem.fit.in_proportion(len(problem.fit)))
    held = of_both_sides(problem.validation.in_proportion(HELD_ROWS))
    keras, rate = dense_layers.seeded_keras(problem.seed), rows.label.mean()
    sizes = rows.values.shape[1], *params.layers, 1
    model = dense_layers.stacked(keras, sizes, "relu", math.log(rate / (1 - rate)))
    # For equalized odds, the adversary sees the label beside the output.
    seen = 2 if params.constraint == "equalized_odds" else 1
    share = rows.side.mean()
    adversary = dense_layers.stacked(keras, (seen, 8, 1), "elu", math.log(share / (1 - share)))

    def as_chance(network: Any) -> Any:
        return keras.Sequential([network, keras.layers.Activation("sigmoid")])

    def adam(network: Any) -> Any:
        """fairlearn steps eagerly, and spends most of its time here unless this is compiled."""
        import tensorflow

        optimizer = keras.optimizers.Adam(params.learning_rate)
        optimizer.build(network.trainable_variables)
        step: Any = tensorflow.function(optimizer.apply)
        return SimpleNamespace(apply_gradients=lambda pairs: step([each for each, _ in pairs]))

    checkpoints = []

    def checkpoint(_: Any, step: int, **__: Any) -> None:
        if step % CHECK_EVERY == 0:
            margin = dense_layers.output(model, held.values)[:, 0]
            checkpoints.append((_regret(unmitigated, held, margin), model.get_weights()))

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
        rows.values.astype("float32"), rows.label, sensitive_features=rows.side
    )
    # The game circles round its balance, so where it happens to end is seldom its best.
    model.set_weights(min(checkpoints, key=lambda kept: kept[0])[1])
    return Learned(
        dense_layers.exported(model, "relu"),
        lambda values: dense_layers.output(model, values)[:, 0],
        dense_layers.TOLERANCE,
    )


def _regret(unmitigated: Unmitigated, held: Matrix, margin: np.ndarray) -> float:
    """The gap between the sides' flag rates, overall or for each label, less the ROC AUC."""
    flagged = margin > np.quantile(margin, 1 - unmitigated.flag_rate)
    cell = held.side + 2 * held.label * (unmitigated.params.constraint == "equalized_odds")
    rates = (np.bincount(cell, flagged) / np.bincount(cell)).reshape(-1, 2)
    return float(np.ptp(rates, axis=1).mean() - roc_auc_score(held.label, margin))
