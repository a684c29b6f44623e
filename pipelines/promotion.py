"""Makes a model the champion, unless a gate of the task stands in the way."""

from .run import Run
from .warehouse.registry import find_model, model_detail, set_champion


def promote_within_gates(run: Run, version: int) -> list[str]:
    """The gates that it breaches. With none, it has been promoted."""
    if find_model(run.store, version).is_champion:
        return []
    if not (breaches := _failed_audit(run, version) if run.task.gates.audit else []):
        set_champion(run.store, version)
    return breaches


def _failed_audit(run: Run, version: int) -> list[str]:
    """Judged by the task's present limits, on the counts taken when the model was trained."""
    import pandas as pd

    from .audit.metrics import measure_groups
    from .audit.verdicts import findings

    counts = pd.DataFrame(model_detail(run.store, version, "group_counts") or {"attribute": []})
    if unaudited := [name for name in run.task.protected if name not in set(counts["attribute"])]:
        return [
            f"Model {version} was trained before {unaudited[0]} was protected, so is unaudited."
        ]
    failed = findings(measure_groups(counts, run.task, notes=[]))
    return [finding.sentence for finding in failed if finding.subject == "model"]
