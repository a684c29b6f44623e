"""Says in words what a validation has found wanting."""

from collections.abc import Iterable, Iterator

from ..errors import listed
from .figures import ALL, Figure

type BySegment = dict[str, dict[str, Figure]]  # and then by metric


def by_section(figures: Iterable[Figure]) -> dict[str, BySegment]:
    sections: dict[str, BySegment] = {}
    for figure in figures:
        sections.setdefault(figure.section, {}).setdefault(figure.segment, {})[figure.metric] = (
            figure
        )
    return sections


def findings(figures: Iterable[Figure]) -> Iterator[str]:
    sections, moved = by_section(figures), {}
    for segment, of in sections["discrimination"].items():
        if (auc := of["roc_auc"]).status == "fail":
            yield f"ROC AUC has fallen since training, to {auc.value:.3f} {_where(segment)}."
    for segment, of in sections.get("calibration", {}).items():
        if of["jeffreys_p"].status == "fail":
            yield (
                f"Probabilities are too low {_where(segment)}: {of['mean_probability'].value:.2%} "
                f"on average, where {of['adverse_rate'].value:.2%} were adverse."
            )
    for segment, of in sections.get("stability", {}).items():
        for metric in (metric for metric, figure in of.items() if figure.status == "fail"):
            name = metric.partition(":")[2].replace("_", " ") or "the score"
            moved.setdefault(name, []).append(segment.removeprefix("period="))
    for name, periods in moved.items():
        yield f"The distribution of {name} has moved since training, in {listed(periods, 3)}."


def _where(segment: str) -> str:
    return "over all records" if segment == ALL else f"in {segment.replace('=', ' ', 1)}"
