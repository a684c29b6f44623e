"""Registers an XGBoost model that was trained elsewhere."""

import json
import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xgboost

from ...udfs.decisions import Calibration, Cutoff
from ...udfs.encoding import Feature
from ...udfs.models.forest import Forest
from ...udfs.names import NameIndex
from ...udfs.scorer import Scorer
from ...udfs.scorer_format import scorer_to_bytes
from ..errors import InputError, nearest
from ..promotion import promote_within_gates
from ..run import running
from ..task import Task
from ..task.columns import SPARK_TYPES
from ..warehouse.place import Warehouse
from ..warehouse.registry import add_model, find_model
from .methods.xgboost_export import export_booster
from .summary import TrainSummary
from .verification import require_equal

OBJECTIVES = "binary:logistic", "reg:logistic"
MOST_BYTES = 512 * 2**20
CHECKED_ROWS = 2000
ClassWeight = Literal["undo", "keep"]


def import_model(
    task: Task,
    file: str | Path,
    warehouse: Warehouse = None,
    promote: bool = False,
    class_weight: ClassWeight | None = None,
) -> TrainSummary:
    """Its class 1 must be the adverse outcome. Only the rounds up to its best one are kept."""
    booster, learner = _loaded(Path(file))
    features, cutoff = _features(task, booster), _cutoff(task)
    # A slice forgets its categories' names, so the whole is what is read and stored.
    best = booster if (last := booster.attr("best_iteration")) is None else booster[: int(last) + 1]
    forest = export_booster(best)
    _check(forest, best, features)
    scorer = Scorer(features, (), forest, _calibration(learner, class_weight), cutoff)
    names = [feature.name for feature in features]
    with running("import_model", task, warehouse) as run:
        row = {
            "trained_at": datetime.now(UTC),
            "model_name": "xgboost",
            "mitigation": "none",
            "is_scheduled": False,
            "threshold": cutoff.threshold,
            "threshold_on": cutoff.on,
            "protected_features": [
                n for n in names if any(task.is_made_from(n, p) for p in task.protected)
            ],
            **{column: {} for column in ("metrics", "sample", "split", "ingests")},
            "fitting": {
                "imported_from": str(Path(file).resolve()),
                "rounds": best.num_boosted_rounds(),
            },
            "definitions": task.definitions(names),
            "task": task.model_dump(mode="json", exclude={"spark"}),
            "libraries": {"xgboost": xgboost.__version__},
            "scorer": scorer_to_bytes(scorer),
            "booster": bytes(booster.save_raw("ubj")),
            "run_id": run.id,
        }
        version = add_model(run.store, row)
        run.breaches += promote_within_gates(run, version) if promote else []
        return TrainSummary(find_model(run.store, version), [], run.breaches)


def _loaded(path: Path) -> tuple[xgboost.Booster, dict[str, Any]]:
    advice = 'Save it with save_model("model.json") or "model.ubj". A pickle is never opened.'
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over {MOST_BYTES // 2**20} MiB, which is the limit.")
        if not (content := path.read_bytes()).startswith(b"{"):
            raise InputError(f"{path.name} is not XGBoost's JSON or UBJSON. {advice}")
        booster = xgboost.Booster(model_file=bytearray(content))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, UnicodeError):  # XGBoost's own error is one
        raise InputError(f"{path.name} is not a whole XGBoost model. {advice}") from None
    learner = json.loads(booster.save_raw("json"))["learner"]
    kind, objective = learner["gradient_booster"]["name"], learner["objective"]["name"]
    is_single = learner["learner_model_param"]["num_target"] == "1" and booster.num_boosted_rounds()
    if kind != "gbtree" or objective not in OBJECTIVES or not is_single:
        raise InputError(
            f"{path.name} is a {kind} for {objective}. It must be a gbtree with one output, "
            "trained for binary:logistic."
        )
    return booster, learner


def _features(task: Task, booster: xgboost.Booster) -> tuple[Feature, ...]:
    if (
        not (names := booster.feature_names or task.features.include)
        or len(names) != booster.num_features()
    ):
        raise InputError(
            f"The model has no feature names. List its {booster.num_features()} columns, in its "
            "own order, as the task's `features`."
        )
    stored = booster.get_categories(export_to_arrow=True)
    categories: list[Any] = [own for _, own in (not stored.empty() and stored.to_arrow()) or ()]
    types, features = booster.feature_types or ["q"] * len(names), []
    for at, name in enumerate(names):
        column = _column(task, name)
        own = _readable(categories[at]) if categories else None
        features.append(_feature(task, column, types[at] == "c", own))
    return tuple(features)


def _readable(categories: Any) -> list[Any] | None:
    """XGBoost 3.2 cuts names at the wrong bytes once one has a letter beyond ASCII."""
    if categories is None or (
        categories.type == "string" and not bytes(categories.buffers()[2]).isascii()
    ):
        return None
    return categories.to_pylist()


def _column(task: Task, name: str) -> str:
    """By its name in the task or, failing that, in the input file."""
    columns = list(task.stored_columns)
    found = [columns[at] for at in NameIndex(columns).find(name)]
    found = found or [own for own, c in task.columns.items() if NameIndex(c.from_).find(name)]
    if len(found) != 1:
        advice = nearest(name, columns)
        raise InputError(f'The model reads "{name}", which is not one column of the task. {advice}')
    if objection := task.objection(found[0]):
        raise InputError(f'The model reads "{name}", which cannot be a feature: {objection}.')
    return found[0]


def _feature(task: Task, name: str, is_categorical: bool, categories: list[Any] | None) -> Feature:
    column = task.stored_columns[name]
    if not is_categorical:
        if column.type == "category":
            raise InputError(f'The model reads "{name}" as a number, but the task as a category.')
        return Feature(name, SPARK_TYPES[column.type])
    if categories is None and column.type != "category":
        return Feature(name, SPARK_TYPES[column.type])  # its values are the codes themselves
    known = tuple(str(value).strip().casefold() for value in categories or column.allowed)
    if not known:
        raise InputError(
            f'The model does not say what its codes for "{name}" stand for. List the categories '
            f"in their codes' order as columns.{name}.allowed."
        )
    if recoded := {*map(str.casefold, column.recode.keys() - {*column.recode.values()})} & {*known}:
        raise InputError(f'The model knows "{min(recoded)}" of "{name}", which the task recodes.')
    if len(set(known)) < len(known):
        raise InputError(f'Two categories of "{name}" differ only in letter case or in spaces.')
    if column.type not in ("category", "code", "integer"):
        raise InputError(
            f'The model reads "{name}" as a category, but the task as a {column.type}.'
        )
    return Feature(name, SPARK_TYPES[column.type], known)


def _cutoff(task: Task) -> Cutoff:
    decision = task.decision
    if decision.by_cost and decision.review_cost and decision.miss_cost:
        return Cutoff(decision.review_cost / (decision.review_cost + decision.miss_cost))
    if not decision.threshold:
        raise InputError(
            "An imported model needs its cut-off, such as --set decision.threshold=0.2"
        )
    return Cutoff(decision.threshold)


def _calibration(learner: dict[str, Any], class_weight: ClassWeight | None) -> Calibration:
    weight = float(learner["objective"]["reg_loss_param"]["scale_pos_weight"])
    if weight != 1 and not class_weight:
        raise InputError(
            f"The model was fitted with scale_pos_weight {weight:g}, so its output is no "
            "probability. Give --class-weight undo to make it one, and a threshold on that scale; "
            "or --class-weight keep to store its own output."
        )
    return Calibration(offset=-math.log(weight) if class_weight == "undo" else 0)


def _check(forest: Forest, booster: xgboost.Booster, features: tuple[Feature, ...]) -> None:
    """There may be no records, so rows are made from the forest's own cuts and categories."""
    random, columns = np.random.default_rng(0), []
    for at in range(len(features)):
        own = (forest.feature == at) & (forest.left >= 0)
        cuts = forest.threshold[own & ~forest.is_categorical]
        codes = np.unique(forest.categories) if (own & forest.is_categorical).any() else []
        choices = np.concatenate([cuts, np.nextafter(cuts, -np.inf), codes, [0, np.nan]])
        columns.append(random.choice(choices, CHECKED_ROWS))
    values = np.array(columns, np.float32)
    theirs = booster.inplace_predict(values.T, predict_type="margin", validate_features=False)
    require_equal(forest.margin(values), theirs, 4e-6)
