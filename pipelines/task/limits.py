"""The part of a task that says what is audited, and what stops a run or a promotion."""

from typing import Annotated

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


class Gates(Section):
    audit: bool = False
