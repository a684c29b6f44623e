"""A scorer as bytes: a NumPy `.npz` archive of plain arrays and one JSON text, with no pickle.

`PARTS` is the stored schema. A change to a stored name needs the next `VERSION`, and a step in
pipelines/warehouse/migrations.py. Classes and their attributes may be renamed freely.
"""

import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from . import decisions, steps
from .encoding import Feature
from .models.ensemble import Ensemble
from .models.forest import Forest
from .models.kernel_machine import KernelMachine
from .models.linear import Linear
from .models.network import Autoencoder, Network
from .models.scorecard import Cells, Characteristic, Scorecard
from .scorer import GroupPair, Scorer

VERSION = 2
type Manifest = dict[str, Any]


class Part:
    """A class, with the attribute for each of its stored fields. Most are named alike."""

    def __init__(self, type: type, *alike: str, **attributes: str) -> None:
        self.type = type
        self.attributes = {name: name for name in alike} | attributes


PARTS = {
    "scorer": Part(
        Scorer,
        *("features", "steps", "model", "calibration", "baseline_row", "random_draw"),
        decision="cutoff",
        by_group="group_pair",
    ),
    "feature": Part(
        Feature, "name", "stored_as", "categories", "is_pooled", "cuts", "zero_is_missing"
    ),
    "by_group": Part(GroupPair, "group", "scorers"),
    # From a margin to a decision.
    "calibration": Part(decisions.Calibration, "slope", "offset", "scale"),
    "threshold": Part(decisions.Cutoff, "threshold", "on", "exposure"),
    "random_thresholds": Part(decisions.RandomThresholds, "thresholds", "chances"),
    "exposure": Part(decisions.Exposure, "columns", "share", "if_missing"),
    "random_draw": Part(decisions.RandomDraw, "seed", "columns"),
    # Models.
    "forest": Part(
        Forest,
        *("base", "roots", "left", "right", "feature", "threshold", "missing_left"),
        *("is_categorical", "category_starts", "categories", "leaf_value", "cover"),
    ),
    "linear": Part(Linear, "weights", "bias"),
    "kernel_svm": Part(
        KernelMachine, "support_vectors", "combination", "gamma", "degree", "constant"
    ),
    "network": Part(Network, "layers", "activation"),
    "autoencoder": Part(Autoencoder, "network"),
    "scorecard": Part(Scorecard, "base", "characteristics"),
    "characteristic": Part(Characteristic, "cells", "bins", "effects", "counts"),
    "cells": Part(Cells, "position", "edges", "values", "special", "special_codes"),
    "ensemble": Part(Ensemble, "members", "weights", vote_threshold="cut"),
    # Preparation.
    "log": Part(steps.Logarithm, "positions"),
    "impute_and_encode": Part(
        steps.Densify, "numbers", "fills", "gaps", "categorical", "codes", imputers="estimates"
    ),
    "imputer": Part(steps.Estimate, "positions", "model"),
    "scale": Part(steps.Rescale, "factors", "shifts"),
    "unit_length": Part(steps.UnitLength),
    "select": Part(steps.Keep, "positions"),
    "quantile_map": Part(steps.Remap, "positions", "before", "after"),
    "prototypes": Part(steps.Prototypes, "points"),
}
_STORED_NAMES = {part.type: name for name, part in PARTS.items()}


def scorer_to_bytes(scorer: Scorer) -> bytes:
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}  # the two groups of a mitigation share most of their arrays

    def describe(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            name = names.setdefault(id(value), f"array_{len(names)}")
            arrays[name] = value
            return {"array": name}
        name = _STORED_NAMES[type(value)]
        attributes = PARTS[name].attributes.items()
        return {"part": name} | {field: getattr(value, source) for field, source in attributes}

    manifest = json.dumps({"version": VERSION, "scorer": scorer}, default=describe).encode()
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, json=np.frombuffer(manifest, "u1"), **arrays)
    return archive.getvalue()


def scorer_from_bytes(
    stored: bytes, migrate: Callable[[Manifest], Manifest] = lambda manifest: manifest
) -> Scorer:
    """Read a scorer. `migrate` brings the JSON of another version to this one."""
    with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:

        def build(value: Any) -> Any:
            if isinstance(value, list):
                return tuple(map(build, value))
            if not isinstance(value, dict):
                return value
            if "array" in value:
                return arrays[value["array"]]
            part = PARTS[value["part"]]
            fields = part.attributes.items()
            return part.type(**{attribute: build(value[field]) for field, attribute in fields})

        return build(migrate(json.loads(arrays["json"].tobytes()))["scorer"])
