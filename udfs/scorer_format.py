"""A scorer as bytes: a NumPy `.npz` archive of plain arrays and one JSON text, with no pickle.

The JSON mirrors the scorer's dataclasses, so their names and fields are a stored format.
"""

import io
import json
from dataclasses import fields, is_dataclass
from typing import Any, get_args

import numpy as np

from .decisions import Blend, Calibration, Cutoff, Lottery, Stake
from .encoding import Feature
from .scorer import Model, Scorer, Sides
from .steps import Estimate, Step

_PARTS = (
    *(Scorer, Sides, Feature, Estimate, Calibration, Cutoff, Blend, Stake, Lottery),
    *get_args(Model),
    *get_args(Step),
)
PARTS: dict[str, Any] = {part.__name__: part for part in _PARTS}


def scorer_to_bytes(scorer: Scorer) -> bytes:
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}  # the two sides of a mitigation share most of their arrays

    def describe(value: Any) -> Any:
        if is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"part": type(value).__name__, **members}
        if not isinstance(value, np.ndarray):
            return value.item()  # a NumPy scalar
        name = names.setdefault(id(value), f"array_{len(names)}")
        arrays[name] = value
        return {"array": name}

    manifest = json.dumps(scorer, default=describe).encode()
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, json=np.frombuffer(manifest, "u1"), **arrays)
    return archive.getvalue()


def scorer_from_bytes(stored: bytes) -> Scorer:
    with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:

        def build(members: dict[str, Any]) -> Any:
            if "array" in members:
                return arrays[members["array"]]
            part = PARTS[members.pop("part")]
            return part(**{k: tuple(v) if isinstance(v, list) else v for k, v in members.items()})

        return json.loads(arrays["json"].tobytes(), object_hook=build)
