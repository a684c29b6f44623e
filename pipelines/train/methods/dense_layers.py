"""Builds, trains and exports Keras networks of dense layers."""

import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....udfs.models.linear import Linear
from ....udfs.models.network import Activation, Network
from ...engine.logs import children_write_to_log
from ...task.model_params import LayerParams

# Keras computes in float32, and the scorer in float64.
TOLERANCE = 1e-4


def seeded_keras(seed: int) -> Any:
    """Import and seed Keras, sending TensorFlow's start-up messages to the log."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with children_write_to_log():
        import keras
        import tensorflow

        tensorflow.config.list_logical_devices()
    keras.utils.clear_session()
    keras.utils.set_random_seed(seed)
    tensorflow.config.experimental.enable_op_determinism()
    return keras


def stacked(keras: Any, sizes: Sequence[int], activation: Activation, bias: float = 0) -> Any:
    """Build a network with these layer sizes, inputs first. The output layer starts at `bias`."""
    inputs, *hidden, outputs = sizes
    layers = [keras.layers.Dense(size, activation) for size in hidden]
    last = keras.layers.Dense(outputs, bias_initializer=keras.initializers.Constant(bias))
    return keras.Sequential([keras.Input((inputs,)), *layers, last])


def train(
    keras: Any,
    model: Any,
    params: LayerParams,
    rows: tuple[np.ndarray, ...],
    validation: tuple[np.ndarray, ...],
    **compile_args: Any,
) -> dict[str, Any]:
    """Fit with Adam, and return each epoch's history.

    `rows` and `validation` each hold inputs, targets and optionally weights.
    """
    callbacks = [keras.callbacks.TensorBoard(params.log_dir)] if params.log_dir else []
    if params.patience:
        stop = keras.callbacks.EarlyStopping(patience=params.patience, restore_best_weights=True)
        callbacks.append(stop)
    model.compile(
        keras.optimizers.Adam(params.learning_rate), steps_per_execution=64, **compile_args
    )
    started = time.perf_counter()
    history = model.fit(
        rows[0],
        rows[1],
        sample_weight=rows[2] if len(rows) > 2 else None,
        validation_data=validation,
        validation_batch_size=8192,
        batch_size=params.batch_size,
        epochs=params.epochs,
        callbacks=callbacks,
        verbose=0,
    ).history
    seconds = (time.perf_counter() - started) / len(history["loss"])
    return {"seconds_per_epoch": seconds, "by_epoch": history}


def exported(model: Any, activation: Activation) -> Network:
    """Convert a Keras model to a `Network`."""
    kernels, biases = model.get_weights()[::2], model.get_weights()[1::2]
    layers = (Linear(kernel.T.copy(), bias) for kernel, bias in zip(kernels, biases, strict=True))
    return Network(tuple(layers), activation)


def output(model: Any, values: np.ndarray) -> np.ndarray:
    return np.asarray(model(values.astype(np.float32)), float)
