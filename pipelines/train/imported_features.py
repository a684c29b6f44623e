"""Matches an imported model's inputs to the task's columns, and checks that the two agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import xgboost

from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import Rule, Spelling
from ...udfs.encoding import Feature, as_sent
from ...udfs.models.forest import Forest
from ...udfs.names import NameIndex
from ...udfs.scorer import Scorer
from ..errors import InputError, nearest
from ..task import Task
from ..task.columns import SPARK_TYPES
from .verification import require_equal

CHECKED_ROWS = 2000


@dataclass(frozen=True)
class ModelInput:
    feature: Feature
    stored: pa.Array | None = None  # the category of each code, as `records` would hold it


def imported_inputs(task: Task, booster: xgboost.Booster) -> list[ModelInput]:
    """Return the feature that each of the booster's inputs is, in the booster's order."""
    names = booster.feature_names or task.features.include
    if len(names) != booster.num_features():
        raise InputError(
            f"The model has no feature names. List its {booster.num_features()} columns, in its "
            "own order, as the task's `features`."
        )
    saved = booster.get_categories(export_to_arrow=True)
    named: dict[int, Any] = {}
    if not saved.empty():
        named = {position: values for position, (_, values) in enumerate(saved.to_arrow() or ())}
    types = booster.feature_types or ["q"] * len(names)
    # A data frame gives XGBoost the codes of its categories, and an array the values themselves.
    is_from_array = not booster.feature_names or "q" in types
    inputs = []
    for position, name in enumerate(_column(task, name) for name in names):
        column = task.stored_columns[name]
        is_text = column.type == "category"
        has_codes = (
            named.get(position) is not None or column.allowed or is_text or not is_from_array
        )
        if types[position] == "c" and has_codes:
            inputs.append(_categorical(task, name, _categories(task, name, named.get(position))))
        elif is_text:
            raise InputError(f'The model reads "{name}" as a number, but the task as a category.')
        else:
            inputs.append(ModelInput(Feature(name, SPARK_TYPES[column.type])))
    return inputs


def check_scorer(scorer: Scorer, inputs: Sequence[ModelInput], booster: xgboost.Booster) -> None:
    """Score synthetic records, with values as the task stores them, and compare with XGBoost.

    There may be no real records, so the rows hold each category and both sides of each split.
    """
    forest = scorer.model
    assert isinstance(forest, Forest)
    random, records, for_xgboost = np.random.default_rng(0), {}, []
    for position, input in enumerate(inputs):
        splits = (forest.feature == position) & (forest.left >= 0)
        codes = forest.categories[np.repeat(splits, np.diff(forest.category_starts))]
        if input.stored is None:
            cuts = forest.threshold[splits & ~forest.is_categorical]
            choices = np.concatenate([cuts, np.nextafter(cuts, -np.inf), codes, [0, np.nan]])
            values = random.choice(choices, CHECKED_ROWS)
            records[input.feature.name] = pa.array(values, from_pandas=True)
        else:
            if codes.max(initial=0) >= len(input.stored):
                raise _codes_unknown(input.feature.name)
            values = random.choice([*range(len(input.stored)), np.nan], CHECKED_ROWS)
            records[input.feature.name] = input.stored.take(
                pa.array(values, pa.int64(), from_pandas=True)
            )
        for_xgboost.append(values)
    expected = booster.inplace_predict(
        np.array(for_xgboost, np.float32).T, predict_type="margin", validate_features=False
    )
    require_equal(scorer.margin(as_sent(scorer.features, pa.table(records))), expected, 4e-6)


def _column(task: Task, name: str) -> str:
    """Return the column that a model's feature names, in the task or else in the input file."""
    columns = list(task.stored_columns)
    matches = [columns[position] for position in NameIndex(columns).find(name)]
    if not matches:
        matches = [
            key for key, column in task.columns.items() if NameIndex(column.from_).find(name)
        ]
    if len(matches) != 1:
        advice = nearest(name, columns)
        raise InputError(f'The model reads "{name}", which is not one column of the task. {advice}')
    if objection := task.objection(matches[0]):
        raise InputError(f'The model reads "{name}", which cannot be a feature: {objection}.')
    return matches[0]


def _categories(task: Task, name: str, saved: Any) -> Sequence[str]:
    """Return the category of each code, from the model or else from the column's `allowed`."""
    allowed = task.stored_columns[name].allowed
    if saved is None:
        if not allowed:
            raise _codes_unknown(name)
        return allowed
    if saved.type != pa.string() or bytes(saved.buffers()[2]).isascii():
        return [str(value) for value in saved.to_pylist()]
    # Before 3.4, XGBoost cut names at the wrong bytes once one had a letter beyond ASCII.
    names = saved.view(pa.binary()).to_pylist()
    spelled = [value.encode().lower() for value in allowed]
    if {value.lower() for value in names} <= set(spelled):
        return saved.to_pylist()
    if len(names) == len(allowed) and b"".join(spelled).startswith(b"".join(names).lower()):
        return allowed
    raise _codes_unknown(name)


def _categorical(task: Task, name: str, categories: Sequence[str]) -> ModelInput:
    column = task.stored_columns[name]
    if column.type not in ("category", "code", "integer"):
        raise InputError(
            f'The model reads "{name}" as a category, but the task as a {column.type}.'
        )
    recoded = {*map(str.casefold, column.recode.keys() - {*column.recode.values()})}
    if known := recoded & {category.strip().casefold() for category in categories}:
        raise InputError(f'The model knows "{min(known)}" of "{name}", which the task recodes.')
    rule = Rule(name, column.type, allowed=column.allowed, outside="keep", digits=column.digits)
    stored = clean(pa.array(categories, pa.string()), rule, Spelling()).values
    if stored.null_count:
        invalid = categories[stored.to_pylist().index(None)]
        raise InputError(f'The model knows "{invalid}" of "{name}", which is no {column.type}.')
    texts = tuple(str(value).casefold() for value in stored.to_pylist())
    if len(set(texts)) < len(texts):
        raise InputError(f'Two categories of "{name}" differ only in how they are spelled.')
    return ModelInput(Feature(name, SPARK_TYPES[column.type], texts), stored)


def _codes_unknown(name: str) -> InputError:
    return InputError(
        f'The model does not say what its codes for "{name}" stand for. List all the categories, '
        f"in their codes' order, as columns.{name}.allowed."
    )
