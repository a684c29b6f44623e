"""Fits the classifying network and the autoencoder."""

import math

import numpy as np

from ....udfs.models.network import Autoencoder
from ...stats.matrix import Matrix
from ...task.model_params import AutoencoderParams, NetworkParams
from . import dense_layers
from .dense_layers import TOLERANCE, exported, output
from .method import Learned, Problem


def fit_classifier(problem: Problem, params: NetworkParams) -> Learned:
    keras, training = dense_layers.seeded_keras(problem.seed), problem.fit
    rows, validation = (
        (part.values, part.label, loss_weights(part, training, params))
        for part in (training, problem.validation)
    )
    favourable, adverse = np.bincount(training.label, training.weight)
    sizes = training.values.shape[1], *params.layers, 1
    model = dense_layers.stacked(keras, sizes, params.activation, math.log(adverse / favourable))
    if "focal" in params.loss:
        loss = keras.losses.BinaryFocalCrossentropy(gamma=params.gamma, from_logits=True)
    else:
        loss = keras.losses.BinaryCrossentropy(from_logits=True)
    recall = keras.metrics.Recall(thresholds=0, name="recall")
    facts = dense_layers.train(keras, model, params, rows, validation, loss=loss, metrics=[recall])
    network = exported(model, params.activation)
    return Learned(network, lambda values: output(model, values)[:, 0], TOLERANCE, facts=facts)


def loss_weights(rows: Matrix, fitted: Matrix, params: NetworkParams) -> np.ndarray:
    """Return each row's weight in the loss. The rows being `fitted` set the scale of amounts."""
    if params.loss == "asymmetric":
        weight = rows.weight * np.where(rows.label, params.miss_weight, 1)
    elif not params.loss.endswith("by_amount"):
        weight = rows.weight
    elif params.weighting == "min_max":
        span = np.ptp(fitted.exposure) or 1
        weight = rows.weight * (rows.exposure - fitted.exposure.min()) / span
    else:
        mean_amount = np.abs(fitted.exposure).mean() or 1
        weight = rows.weight * np.log2(2 + np.abs(rows.exposure) / mean_amount)
    if rows is fitted:
        return weight
    # Validation rows must mix their labels as the fit rows do, or the best epoch is the first.
    mix = [np.bincount(part.label, part.weight) / part.weight.sum() for part in (fitted, rows)]
    return np.maximum(weight, 0) * (mix[0] / mix[1])[rows.label]


def fit_autoencoder(problem: Problem, params: AutoencoderParams) -> Learned:
    """Fit an autoencoder on the favourable rows, so that adverse ones reconstruct badly."""
    keras, width = dense_layers.seeded_keras(problem.seed), problem.fit.values.shape[1]
    inputs, held = (part.values[part.label == 0] for part in (problem.fit, problem.validation))
    sizes = width, *params.layers, *params.layers[-2::-1], width
    model = dense_layers.stacked(keras, sizes, params.activation)
    facts = dense_layers.train(keras, model, params, (inputs, inputs), (held, held), loss="mse")
    return Learned(
        Autoencoder(exported(model, params.activation)),
        lambda values: np.square(values - output(model, values)).mean(axis=1),
        TOLERANCE,
        scale="error",
        facts=facts,
    )
