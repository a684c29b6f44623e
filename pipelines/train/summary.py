"""What training reports."""

from dataclasses import dataclass

from ..warehouse.registry import ModelCard


@dataclass(frozen=True)
class TrainSummary:
    model: ModelCard
    notes: list[str]
    breaches: list[str]  # the gates that kept it from being promoted
    refusal: str | None = None  # why a scheduled retraining made no model; `model` is the champion
