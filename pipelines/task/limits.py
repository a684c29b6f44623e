"""The part of a task that says what is audited and watched, and what stops a run or a promotion."""

from typing import Annotated, Literal

from pydantic import Field

from .section import Name, Names, Section, Share


class RaceEstimate(Section):
    surname: Name
    """The column of surnames."""
    zip: Name
    """The column of US ZIP codes."""
    reference: Literal["white", "black", "hispanic", "asian_pacific", "native", "multiracial"] = (
        "white"
    )
    """The group that the others are compared with."""


class Pricing(Section):
    column: Name
    """A rate or a fee, of which more is worse for the borrower."""
    controls: Names = ()
    """The factors that may set it; by default those of `audit.controls`."""
    max_gap: float = Field(0, ge=0)
    """A group that pays more than this over the reference, in the column's unit, needs review."""


class Audit(Section):
    where: str | None = None
    """A Spark SQL condition that narrows what is audited."""
    intersections: tuple[Annotated[Names, Field(min_length=2)], ...] = ()
    """Protected columns to audit together too, as in `[[race, sex]]`."""
    controls: Names = ()
    """The credit factors for the controlled odds ratio, and for `matches`."""
    pricing: Pricing | None = None
    """Compares what groups [pay](fair-lending.md#pricing)."""
    estimate_race: RaceEstimate | None = None
    """Also audits by [estimated race and ethnicity](fair-lending.md#estimated-race)."""
    proxies: bool = False
    """Also measure proxies and counterfactuals, as `audit --proxies` does."""
    sample_rows: int = Field(100_000, ge=100)
    """The sample for those. All else counts every row."""
    min_disparate_impact: Share = 0.8
    """The limit on the ratio of favourable rates, but not for fraud."""
    max_flag_ratio: Annotated[float, Field(gt=1)] | None = None
    """The limit on the ratio of adverse rates: 1.25 for fraud and otherwise 1.5, unless given.
    Those are Nightscore's defaults, and no law's."""
    max_difference: Share | None = 0.1
    """The limit on how far a group may fall below the reference in the two differences. `null` sets
    none."""
    min_rows: int = Field(30, ge=1)
    """With fewer on either side, the status is `insufficient_data`."""
    false_discovery_rate: Share = 0.05
    """A finding needs a `q_value` of at most this."""

    @property
    def estimated_from(self) -> tuple[str, ...]:
        return (self.estimate_race.surname, self.estimate_race.zip) if self.estimate_race else ()

    @property
    def columns(self) -> tuple[str, ...]:
        """Name the columns that it reads beside the protected ones."""
        priced = (self.pricing.column, *self.pricing.controls) if self.pricing else ()
        return *self.controls, *priced, *self.estimated_from

    @property
    def floor(self) -> float | None:
        """Return the lowest allowed value of a group's rate minus the reference's."""
        return None if self.max_difference is None else -self.max_difference


class Monitor(Section):
    ignore: Names = ()
    """Features that are meant to change from night to night, such as the weekday."""
    sample_rows: int = Field(50_000, ge=100)
    """The sample for all readings of features, and for the score's PSI."""
    warn_psi: float = Field(0.1, gt=0)
    """A PSI above this is one to watch."""
    max_psi: float = Field(0.25, gt=0)
    """One above this is an alarm."""
    max_rate_change: Share = 0.05
    """For missing and unseen values, as a share of all rows."""
    max_ratio: float = Field(2, gt=1)
    """For the row count and the flag rate, either way."""
    max_auc_drop: Share = 0.05
    """Below the model's own at training."""


class Gates(Section):
    audit: bool = False
    """An audit's finding breaches it, and a model whose own audit has one is not promoted."""
    monitors: bool = False
    """An alarm breaches it."""
    quality: bool = False
    """A model is promoted only if it is as good as the champion."""
    metric: Literal["roc_auc", "average_precision"] = "roc_auc"
    """What that is judged by: `roc_auc` or `average_precision`."""
    max_loss: float = Field(0, ge=0, lt=1)
    """How much less will do."""


class Retention(Section):
    days: int | None = Field(None, ge=1, le=36_500)
    """`maintain` [removes](maintenance.md#retention) the batches dated more days ago than this."""


class Retrain(Section):
    every_days: int | None = Field(None, ge=1)
    """`nightly` trains a challenger so many days after the latest model."""
