"""Makes a model the champion, unless a gate stands in the way."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..runs.run import Run
from ..warehouse.registry import ModelCard, find_model, model_detail, set_champion

if TYPE_CHECKING:
    from ..audit.verdicts import Finding


def promote_within_gates(run: Run, version: int, is_scheduled: bool = False) -> list[str]:
    """The gates that it breaches. With none, it has been promoted.

    Going back to a former champion passes no gate, since it may be needed in a hurry.
    """
    model, gates, breaches = find_model(run.store, version), run.task.gates, []
    if not model.promoted_at:
        champion = find_model(run.store)
        if gates.quality or is_scheduled:
            breaches += _of_quality(run, model, champion)
        if run.task.protected and (gates.audit or is_scheduled):
            breaches += _of_fairness(run, model, None if gates.audit else champion)
    if not breaches:
        set_champion(run.store, version)
    return breaches


def _of_quality(run: Run, model: ModelCard, champion: ModelCard) -> Iterator[str]:
    found, gates = model.challenge or {}, run.task.gates
    if found.get("champion") != champion.model_version:
        yield f"It has not been compared with the champion, model {champion.model_version}."
    elif "obstacle" in found:
        yield f"It could not be compared with the champion: {found['obstacle']}."
    elif (own := found[gates.metric])["challenger"] < own["champion"] - gates.max_loss:
        ours, theirs = own["challenger"], own["champion"]
        yield f"Its {gates.metric} is {ours:.4f}, and the champion's {theirs:.4f}."


def _of_fairness(run: Run, model: ModelCard, excused_by: ModelCard | None) -> Iterator[str]:
    """With a champion to excuse it, only the checks count that the champion does not fail too."""
    if (failed := _failed_checks(run, model)) is None:
        yield f"Model {model.model_version} was not audited by all of the task's protected columns."
        return
    known = (excused_by and _failed_checks(run, excused_by)) or {}
    yield from (
        f"Needs review: {own.sentence}" for check, own in failed.items() if check not in known
    )


def _failed_checks(run: Run, model: ModelCard) -> dict[tuple, Finding] | None:
    """Judged by the task's present limits, on the counts taken when the model was trained."""
    import pandas as pd

    from ..audit.metrics import measure_groups
    from ..audit.verdicts import findings

    counts = model_detail(run.store, model.model_version, "group_counts")
    if not counts or run.task.protected.keys() - set(counts["attribute"]):
        return None
    failed = findings(measure_groups(pd.DataFrame(counts), run.task, notes=[]))
    return {f.check: f for f in failed if f.subject == "model"}
