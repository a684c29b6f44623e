"""Reads a model that LightGBM saved as text, into a forest that decides as LightGBM does."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
import pyarrow as pa

from ...udfs.encoding import Feature
from ...udfs.models.forest import Forest
from ..errors import InputError
from ..task import Task
from .imported_features import Imported, ModelInput, input_columns, model_input

type Node = dict[str, Any]  # as `dump_model` gives it, with its children's positions


def read_lightgbm(task: Task, name: str, content: bytes) -> Imported:
    booster = _booster(name, content)
    model, params = booster.dump_model(), booster.params
    objective = re.fullmatch(r"binary sigmoid:(\S+)|cross_entropy", model.get("objective", ""))
    if not objective or not model["tree_info"]:
        raise InputError(
            f"{name} has the objective {model.get('objective') or 'custom'}. It must have trees "
            "for `binary` or `cross_entropy`."
        )
    if b"is_linear=1" in content:
        raise InputError(f"{name} has linear trees, which Nightscore cannot reproduce.")
    nodes, roots = _nodes(model)
    splits: list[list[Node]] = [[] for _ in model["feature_names"]]
    for node in (node for node in nodes if "split_feature" in node):
        splits[node["split_feature"]].append(node)
    inputs = list(_inputs(task, model, params, splits))
    rounds = len(roots) if model["average_output"] else 1
    is_bagged_by_label = params.get("pos_bagging_fraction") != params.get("neg_bagging_fraction")
    is_unbalanced = params.get("is_unbalance") or (is_bagged_by_label and params["bagging_freq"])
    return Imported(
        "lightgbm",
        lightgbm.__version__,
        inputs,
        _forest(nodes, roots, [input.feature for input in inputs], rounds),
        lambda values: np.asarray(booster.predict(values, raw_score=True)) / rounds,
        None if is_unbalanced else float(params.get("scale_pos_weight", 1)),
        float(objective[1] or 1),
    )


def _booster(name: str, content: bytes) -> lightgbm.Booster:
    advice = f'{name} is not a whole LightGBM model. Save it with save_model("model.txt").'
    if b"end of trees" not in content:
        raise InputError(advice)
    try:
        # With the trees' sizes, LightGBM would abort the process on a file with other line ends.
        text = re.sub(r"(?m)^tree_sizes=.*\n", "", content.decode().replace("\r\n", "\n"))
        return lightgbm.Booster(model_str=text)
    except lightgbm.basic.LightGBMError, ValueError:
        raise InputError(advice) from None


def _nodes(model: dict[str, Any]) -> tuple[list[Node], list[int]]:
    nodes, roots = [], []
    for tree in model["tree_info"]:
        roots.append(at := len(nodes))
        nodes.append(tree["tree_structure"])
        while at < len(nodes):
            if "split_feature" in (node := nodes[at]):
                node["children"] = len(nodes), len(nodes) + 1
                nodes += node["left_child"], node["right_child"]
            at += 1
    return nodes, roots


def _inputs(
    task: Task, model: dict[str, Any], params: dict[str, Any], splits: list[list[Node]]
) -> Iterator[ModelInput]:
    given = model["feature_names"]
    is_named = given != [f"Column_{at}" for at in range(len(given))]
    names = input_columns(task, given if is_named else None, len(given))
    categorical = {
        at for at, of in enumerate(splits) if any(n["decision_type"] == "==" for n in of)
    }
    categorical |= {at for at in params.get("categorical_feature") or () if isinstance(at, int)}
    texts = {at for at, name in enumerate(names) if task.stored_columns[name].type == "category"}
    saved = _saved_categories(model.get("pandas_categorical") or [], categorical, texts)
    for at, name in enumerate(names):
        is_listed = at in categorical and (at in texts or task.stored_columns[name].allowed)
        input = model_input(task, name, at in saved or bool(is_listed), saved.get(at))
        numeric = [node for node in splits[at] if node["decision_type"] == "<="]
        zeros = {node["missing_type"] == "Zero" for node in numeric}
        if len(zeros) > 1 or (True in zeros and input.stored is not None):
            raise InputError(
                f'Only some of the splits on "{name}" take zero for missing, or it is a category. '
                "Nightscore cannot reproduce zero_as_missing there."
            )
        if numeric and input.stored is None:
            cuts = tuple(sorted({float(np.clip(n["threshold"], -1e38, 1e38)) for n in numeric}))
            input = replace(
                input, feature=replace(input.feature, cuts=cuts, zero_is_missing=True in zeros)
            )
        yield input


def _saved_categories(
    lists: list[list], categorical: set[int], texts: set[int]
) -> dict[int, pa.Array]:
    """The file lists the categories of a data frame's columns, but not which those were."""
    if not lists:
        return {}
    for positions in categorical | texts, texts:
        if len(positions) == len(lists):
            return {
                at: pa.array([*map(str, values)]).cast(pa.large_string())
                for at, values in zip(sorted(positions), lists, strict=True)
            }
    raise InputError(
        f"The model lists the categories of {len(lists)} columns, and it is not clear of which. "
        "Give just those the type `category` in the task."
    )


def _forest(nodes: list[Node], roots: list[int], features: list[Feature], rounds: int) -> Forest:
    size = len(nodes)
    children, feature = np.full((2, size), -1, np.int32), np.zeros(size, np.int32)
    threshold, (missing_left, is_categorical) = np.zeros(size, np.float32), np.ones((2, size), bool)
    sets: list[list[int]] = [[] for _ in nodes]
    for at, node in enumerate(nodes):
        is_categorical[at] = node.get("decision_type") == "=="
        if "split_feature" not in node:
            continue
        children[:, at], feature[at] = node["children"], node["split_feature"]
        if is_categorical[at]:  # its set goes left, and ours right
            children[:, at] = node["children"][::-1]
            sets[at] = [*map(int, str(node["threshold"]).split("||"))]
            continue
        threshold[at] = _threshold(features[feature[at]], node["threshold"])
        # With no missing value in training, LightGBM takes one for zero.
        as_zero = node["threshold"] >= 0
        missing_left[at] = as_zero if node["missing_type"] == "None" else node["default_left"]
    return Forest(
        base=0.0,
        roots=np.array(roots),
        left=children[0],
        right=children[1],
        feature=feature,
        threshold=threshold,
        missing_left=missing_left,
        is_categorical=is_categorical,
        category_starts=np.cumsum([0, *map(len, sets)]),
        categories=np.array([code for members in sets for code in members], np.int32),
        leaf_value=np.array([node.get("leaf_value", 0) for node in nodes], float) / rounds,
        cover=np.array(
            [n.get("internal_count", n.get("leaf_count", 1)) for n in nodes], np.float32
        ),
    )


def _threshold(feature: Feature, cut: float) -> float:
    """Return the least encoded value that is above a cut."""
    if feature.cuts:
        return feature.thresholds[bisect_left(feature.cuts, min(cut, feature.cuts[-1]))]
    return np.floor(min(cut, 1e9)) + 1  # among the codes of an ordered category
