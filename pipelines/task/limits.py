"""The part of a task that says what is audited and watched, and what stops a run or a promotion."""

from typing import Annotated, Literal

from pydantic import Field

from .section import Names, Section, Share


class Audit(Section):
    where: str | None = None
    intersections: tuple[Annotated[Names, Field(min_length=2)], ...] = ()
    controls: Names = ()
    proxies: bool = False
    sample_rows: int = Field(100_000, ge=100)
    min_disparate_impact: Share = 0.8
    max_flag_ratio: float = Field(1.25, gt=1)
    max_difference: Share | None = 0.1
    min_rows: int = Field(30, ge=1)
    false_discovery_rate: Share = 0.05

    @property
    def floor(self) -> float | None:
        """For a group's rate minus the reference's."""
        return None if self.max_difference is None else -self.max_difference


class Monitor(Section):
    ignore: Names = ()
    sample_rows: int = Field(50_000, ge=100)
    warn_psi: float = Field(0.1, gt=0)
    max_psi: float = Field(0.25, gt=0)
    max_rate_change: Share = 0.05
    max_ratio: float = Field(2, gt=1)
    max_auc_drop: Share = 0.05


class Gates(Section):
    audit: bool = False
    monitors: bool = False
    quality: bool = False
    metric: Literal["roc_auc", "average_precision"] = "roc_auc"
    max_loss: float = Field(0, ge=0, lt=1)


class Retrain(Section):
    every_days: int | None = Field(None, ge=1)
