"""Makes a model the champion, unless a gate stands in the way."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..runs.run import Run
from ..warehouse.registry import ModelCard, find_model, model_detail, set_champion

if TYPE_CHECKING:
    from ..audit.findings import Finding


def promote_within_gates(run: Run, version: int, is_scheduled: bool = False) -> list[str]:
    """Promote a model unless it breaches a gate, and return the breaches.

    A rollback to a former champion skips the gates, since it may be needed in a hurry.
    """
    model, gates, breaches = find_model(run.store, version), run.task.gates, []
    if not model.promoted_at:
        champion = find_model(run.store)
        if gates.quality or is_scheduled:
            breaches += _quality_breaches(run, model, champion)
        if run.task.protected and (gates.audit or is_scheduled):
            breaches += _fairness_breaches(run, model, None if gates.audit else champion)
    if not breaches:
        set_champion(run.store, version)
    return breaches


def _quality_breaches(run: Run, model: ModelCard, champion: ModelCard) -> Iterator[str]:
    challenge, gates = model.challenge or {}, run.task.gates
    if model.fitted_version == champion.fitted_version:
        return  # a revision ranks records exactly as the champion does
    rival = find_model(run.store, challenge["champion"]) if challenge else None
    if not rival or rival.fitted_version != champion.fitted_version:
        yield f"It has not been compared with the champion, model {champion.model_version}."
    elif "obstacle" in challenge:
        yield f"It could not be compared with the champion: {challenge['obstacle']}."
    else:
        new, current = challenge[gates.metric]["challenger"], challenge[gates.metric]["champion"]
        if new < current - gates.max_loss:
            yield f"Its {gates.metric} is {new:.4f}, and the champion's {current:.4f}."


def _fairness_breaches(run: Run, model: ModelCard, excused_by: ModelCard | None) -> Iterator[str]:
    """Yield the audit checks that the model fails, except those that `excused_by` fails too."""
    failed = _failed_checks(run, model)
    if failed is None:
        yield f"Model {model.model_version} was not audited by all of the task's protected columns."
        return
    excused = _failed_checks(run, excused_by) if excused_by else None
    for check, finding in failed.items():
        if not excused or check not in excused:
            yield f"Needs review: {finding.sentence}"


def _failed_checks(run: Run, model: ModelCard) -> dict[tuple, Finding] | None:
    """Judge the counts stored at training by the task's present limits, and return the failures.

    Return None if the counts lack one of the task's protected columns.
    """
    import pandas as pd

    from ..audit.findings import findings
    from ..audit.metrics import measure_groups

    counts = model_detail(run.store, model.model_version, "group_counts")
    if not counts or run.task.protected.keys() - set(counts["attribute"]):
        return None
    failed = findings(measure_groups(pd.DataFrame(counts), run.task, notes=[]))
    return {finding.check: finding for finding in failed if finding.subject == "model"}
