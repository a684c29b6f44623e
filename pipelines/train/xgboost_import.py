"""Reads a model that XGBoost saved."""

import json
from typing import Any

import numpy as np
import xgboost

from ..errors import InputError
from ..task import Task
from .imported_features import Imported, ModelInput, input_columns, model_input
from .methods.xgboost_export import export_booster

OBJECTIVES = "binary:logistic", "reg:logistic"


def read_xgboost(task: Task, name: str, content: bytes) -> Imported:
    """Only the rounds up to its best one are kept."""
    try:
        booster = xgboost.Booster(model_file=bytearray(content))
    except ValueError, UnicodeError:  # XGBoostError is a ValueError
        raise InputError(
            f'{name} is not a whole XGBoost model. Save it with save_model("model.json") or '
            '"model.ubj".'
        ) from None
    learner = json.loads(booster.save_raw("json"))["learner"]
    kind, objective = learner["gradient_booster"]["name"], learner["objective"]["name"]
    has_one_output = learner["learner_model_param"]["num_target"] == "1"
    is_supported = kind == "gbtree" and objective in OBJECTIVES and has_one_output
    if not is_supported or booster.num_boosted_rounds() == 0:
        raise InputError(
            f"{name} is a {kind} for {objective}. It must be a gbtree with one output, "
            "trained for binary:logistic."
        )
    best_round = booster.attr("best_iteration")
    best = booster if best_round is None else booster[: int(best_round) + 1]

    def margin(values: np.ndarray) -> np.ndarray:
        single = values.astype(np.float32)
        return best.inplace_predict(single, predict_type="margin", validate_features=False)

    return Imported(
        "xgboost",
        xgboost.__version__,
        _inputs(task, booster),
        export_booster(best),
        margin,
        float(learner["objective"]["reg_loss_param"]["scale_pos_weight"]),
        booster=bytes(best.save_raw("ubj")),
    )


def _inputs(task: Task, booster: xgboost.Booster) -> list[ModelInput]:
    names = input_columns(task, booster.feature_names, booster.num_features())
    saved = booster.get_categories(export_to_arrow=True)
    named: dict[int, Any] = {}
    if not saved.empty():
        named = {position: values for position, (_, values) in enumerate(saved.to_arrow() or ())}
    types = booster.feature_types or ["q"] * len(names)
    # A data frame gives XGBoost the codes of its categories, and an array the values themselves.
    is_from_array = not booster.feature_names or "q" in types
    inputs = []
    for position, name in enumerate(names):
        column = task.stored_columns[name]
        is_listed = named.get(position) is not None or column.allowed
        has_codes = bool(is_listed or column.type == "category" or not is_from_array)
        inputs.append(
            model_input(task, name, types[position] == "c" and has_codes, named.get(position))
        )
    return inputs
