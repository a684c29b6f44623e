"""Registers a model that was trained elsewhere: by XGBoost or LightGBM, or in another warehouse."""

import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ...udfs.decisions import Calibration, Cutoff
from ...udfs.scorer import Scorer
from ...udfs.scorer_format import scorer_to_bytes
from ..errors import InputError
from ..ingest.value_lists import read_rules
from ..runs.run import running
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.registry import add_model, find_model, stored_task
from ..warehouse.store import Row
from .archive import MOST_BYTES, archived_model
from .cutoffs import stated_cutoff
from .imported_features import Imported, check_scorer
from .promotion import promote_within_gates
from .rule_checks import try_rules
from .summary import TrainSummary

ClassWeight = Literal["undo", "keep"]


def import_model(
    task: Task,
    file: str | Path,
    warehouse: Warehouse = None,
    promote: bool = False,
    class_weight: ClassWeight | None = None,
) -> TrainSummary:
    """Register a `.zip` from `export_model`, or boosted trees whose class 1 is adverse."""
    path = Path(file)
    with running("import_model", task, warehouse) as run:
        if path.suffix.lower() == ".zip":
            row, rules = archived_model(run, path)
        else:
            row, rules = _library_model(task, path, class_weight), read_rules(run)
        notes = try_rules(run, rules)
        row |= {"is_scheduled": False, "run_id": run.id}
        version = add_model(run.store, row, rules.list_rows)
        if promote:
            run.breaches += promote_within_gates(run, version)
        return TrainSummary(find_model(run.store, version), notes, run.breaches)


def _library_model(task: Task, file: Path, class_weight: ClassWeight | None) -> Row:
    imported, cutoff = _read(task, file), _cutoff(task)
    features = tuple(input.feature for input in imported.inputs)
    scorer = Scorer(features, (), imported.forest, _calibration(imported, class_weight), cutoff)
    check_scorer(scorer, imported)
    names = list(dict.fromkeys([*(feature.name for feature in features), *task.rule_columns]))
    return {
        "trained_at": datetime.now(UTC),
        "model_name": imported.library,
        "mitigation": "none",
        "threshold": cutoff.threshold,
        "threshold_on": cutoff.on,
        "protected_features": [name for name in names if name in task.protected_columns],
        **{column: {} for column in ("metrics", "sample", "split", "ingests")},
        "fitting": {
            "imported_from": str(file.resolve()),
            "rounds": len(imported.forest.roots),
        },
        "definitions": task.definitions(names),
        "task": stored_task(task),
        "libraries": {imported.library: imported.version},
        "scorer": scorer_to_bytes(scorer),
        "booster": imported.booster,
    }


def _read(task: Task, path: Path) -> Imported:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over {MOST_BYTES // 2**20} MiB, which is the limit.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if content.startswith(b"{"):
        from .xgboost_import import read_xgboost

        return read_xgboost(task, path.name, content)
    if content.startswith(b"tree"):
        from .lightgbm_import import read_lightgbm

        return read_lightgbm(task, path.name, content)
    raise InputError(
        f"{path.name} is not XGBoost's JSON or UBJSON, or LightGBM's text. Save it with "
        "save_model. A pickle is never opened."
    )


def _cutoff(task: Task) -> Cutoff:
    cutoff = stated_cutoff(task.decision, None, Calibration())
    if not cutoff or cutoff.on != "probability" or task.decision.as_fitted:
        raise InputError(
            "An imported model needs its cut-off, such as --set decision.threshold=0.2"
        )
    return cutoff


def _calibration(imported: Imported, class_weight: ClassWeight | None) -> Calibration:
    weight = imported.class_weight
    if weight is None:
        if class_weight != "keep":
            raise InputError(
                "The model was fitted with is_unbalance, or with bagging by label, so its output "
                "is no probability. Give --class-weight keep to store that output all the same."
            )
        return Calibration(imported.slope)
    if weight != 1 and not class_weight:
        raise InputError(
            f"The model was fitted with scale_pos_weight {weight:g}, so its output is no "
            "probability. Give --class-weight undo to make it one, and a threshold on that scale; "
            "or --class-weight keep to store its own output."
        )
    return Calibration(imported.slope, -math.log(weight) if class_weight == "undo" else 0)
