"""Matches an imported model's inputs to the task's columns, and checks that the two agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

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
LEAST_CHECKED = 1e-30  # LightGBM stands in for zero and infinity with values beyond this


@dataclass(frozen=True)
class ModelInput:
    feature: Feature
    stored: pa.Array | None = None  # the category of each code, as `records` would hold it


@dataclass(frozen=True)
class Imported:
    """Another library's boosted trees."""

    library: str
    version: str
    inputs: list[ModelInput]
    forest: Forest
    margin: Callable[[np.ndarray], np.ndarray]  # the library's own, with a row for each record
    class_weight: float | None  # of an adverse row, if the file tells
    slope: float = 1  # of the log-odds on the margin
    booster: bytes | None = None


def input_columns(task: Task, names: Sequence[str] | None, count: int) -> list[str]:
    """Return the column that each of a model's inputs is, in the model's order."""
    names = names or task.features.include
    if len(names) != count:
        raise InputError(
            f"The model has no feature names. List its {count} columns, in its own order, as the "
            "task's `features`."
        )
    return [_column(task, name) for name in names]


def model_input(task: Task, name: str, has_codes: bool, saved: pa.Array | None) -> ModelInput:
    """With `has_codes` the model reads positions among categories, which it may have `saved`."""
    column = task.stored_columns[name]
    if has_codes:
        return _categorical(task, name, _categories(task, name, saved))
    if column.type == "category":
        raise InputError(f'The model reads "{name}" as a number, but the task as a category.')
    return ModelInput(Feature(name, SPARK_TYPES[column.type]))


def check_scorer(scorer: Scorer, imported: Imported) -> None:
    """Score synthetic records, with values as the task stores them, and compare with the library.

    There may be no real records, so the rows hold each category and both sides of each split.
    """
    forest = scorer.model
    assert isinstance(forest, Forest)
    random, records, for_library = np.random.default_rng(0), {}, []
    for position, input in enumerate(imported.inputs):
        splits = (forest.feature == position) & (forest.left >= 0)
        codes = forest.categories[np.repeat(splits, np.diff(forest.category_starts))]
        if input.stored is None:
            cuts = forest.threshold[splits & ~forest.is_categorical & np.isfinite(forest.threshold)]
            cuts = np.array(input.feature.cuts) if input.feature.cuts else cuts
            near = (np.nextafter(cuts, side) for side in (-np.inf, np.inf))
            choices = np.concatenate([cuts, *near, codes, [0, np.nan]])
            sizes = np.abs(choices)
            choices = choices[
                (sizes == 0) | ~((sizes < LEAST_CHECKED) | (sizes > 1 / LEAST_CHECKED))
            ]
            values = random.choice(choices, CHECKED_ROWS)
            records[input.feature.name] = pa.array(values, from_pandas=True)
        else:
            if codes.max(initial=0) >= len(input.stored):
                raise _codes_unknown(input.feature.name)
            values = random.choice([*range(len(input.stored)), np.nan], CHECKED_ROWS)
            records[input.feature.name] = input.stored.take(
                pa.array(values, pa.int64(), from_pandas=True)
            )
        for_library.append(values)
    expected = imported.margin(np.array(for_library).T)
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
