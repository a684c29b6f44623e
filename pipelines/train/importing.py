"""Registers a model that was trained elsewhere: by XGBoost, or in another warehouse."""

import json
import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import xgboost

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
from .imported_features import check_scorer, imported_inputs
from .methods.xgboost_export import export_booster
from .promotion import promote_within_gates
from .rule_checks import try_rules
from .summary import TrainSummary

OBJECTIVES = "binary:logistic", "reg:logistic"
ClassWeight = Literal["undo", "keep"]


def import_model(
    task: Task,
    file: str | Path,
    warehouse: Warehouse = None,
    promote: bool = False,
    class_weight: ClassWeight | None = None,
) -> TrainSummary:
    """Register a `.zip` from `export_model`, or an XGBoost model whose class 1 is adverse."""
    path = Path(file)
    with running("import_model", task, warehouse) as run:
        if path.suffix.lower() == ".zip":
            row, rules = archived_model(run, path)
        else:
            row, rules = _xgboost_model(task, path, class_weight), read_rules(run)
        notes = try_rules(run, rules)
        row |= {"is_scheduled": False, "run_id": run.id}
        version = add_model(run.store, row, rules.list_rows)
        if promote:
            run.breaches += promote_within_gates(run, version)
        return TrainSummary(find_model(run.store, version), notes, run.breaches)


def _xgboost_model(task: Task, file: Path, class_weight: ClassWeight | None) -> Row:
    """Only the rounds up to its best one are kept."""
    booster, learner = _load_booster(file)
    inputs, cutoff = imported_inputs(task, booster), _cutoff(task)
    features = tuple(input.feature for input in inputs)
    best_round = booster.attr("best_iteration")
    best = booster if best_round is None else booster[: int(best_round) + 1]
    scorer = Scorer(features, (), export_booster(best), _calibration(learner, class_weight), cutoff)
    check_scorer(scorer, inputs, best)
    names = list(dict.fromkeys([*(feature.name for feature in features), *task.rule_columns]))
    return {
        "trained_at": datetime.now(UTC),
        "model_name": "xgboost",
        "mitigation": "none",
        "threshold": cutoff.threshold,
        "threshold_on": cutoff.on,
        "protected_features": [
            name
            for name in names
            if any(task.is_made_from(name, attribute) for attribute in task.protected)
        ],
        **{column: {} for column in ("metrics", "sample", "split", "ingests")},
        "fitting": {
            "imported_from": str(file.resolve()),
            "rounds": best.num_boosted_rounds(),
        },
        "definitions": task.definitions(names),
        "task": stored_task(task),
        "libraries": {"xgboost": xgboost.__version__},
        "scorer": scorer_to_bytes(scorer),
        "booster": bytes(best.save_raw("ubj")),
    }


def _load_booster(path: Path) -> tuple[xgboost.Booster, dict[str, Any]]:
    """Return the booster in a file, and the `learner` section of its JSON."""
    advice = 'Save it with save_model("model.json") or "model.ubj". A pickle is never opened.'
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over {MOST_BYTES // 2**20} MiB, which is the limit.")
        content = path.read_bytes()
        if not content.startswith(b"{"):
            raise InputError(f"{path.name} is not XGBoost's JSON or UBJSON. {advice}")
        booster = xgboost.Booster(model_file=bytearray(content))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError, UnicodeError:  # XGBoostError is a ValueError
        raise InputError(f"{path.name} is not a whole XGBoost model. {advice}") from None
    learner = json.loads(booster.save_raw("json"))["learner"]
    kind, objective = learner["gradient_booster"]["name"], learner["objective"]["name"]
    has_one_output = learner["learner_model_param"]["num_target"] == "1"
    is_supported = kind == "gbtree" and objective in OBJECTIVES and has_one_output
    if not is_supported or booster.num_boosted_rounds() == 0:
        raise InputError(
            f"{path.name} is a {kind} for {objective}. It must be a gbtree with one output, "
            "trained for binary:logistic."
        )
    return booster, learner


def _cutoff(task: Task) -> Cutoff:
    cutoff = stated_cutoff(task.decision, None, Calibration())
    if not cutoff or cutoff.on != "probability" or task.decision.as_fitted:
        raise InputError(
            "An imported model needs its cut-off, such as --set decision.threshold=0.2"
        )
    return cutoff


def _calibration(learner: dict[str, Any], class_weight: ClassWeight | None) -> Calibration:
    weight = float(learner["objective"]["reg_loss_param"]["scale_pos_weight"])
    if weight != 1 and not class_weight:
        raise InputError(
            f"The model was fitted with scale_pos_weight {weight:g}, so its output is no "
            "probability. Give --class-weight undo to make it one, and a threshold on that scale; "
            "or --class-weight keep to store its own output."
        )
    return Calibration(offset=-math.log(weight) if class_weight == "undo" else 0)
