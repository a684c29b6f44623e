"""The part of a task that says how a model's score becomes a decision, and how that is worded."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from .columns import names_in
from .section import Name, Names, Section, Share, ShareOrAll

Code = Annotated[str, Field(min_length=1)]


class Sentences(Section):
    high: str | None = None
    """The sentence for a value above the median at training."""
    low: str | None = None
    """For any other value."""
    missing: str | None = None
    """For none."""


class ReasonCode(Sentences):
    features: Names = Field(min_length=1)
    """The features that count as one reason."""


class ReasonSettings(Section):
    count: int = Field(4, ge=0, le=4)
    """The most [reasons](decisions.md#reasons) for a flag. 0 turns them off."""
    codes: dict[Code, ReasonCode] = {}
    """By its code, each group of related features, with the keys below."""
    words: dict[Name, Sentences | str] = {}
    """A [sentence](decisions.md#wording) for each column, as in `{utilisation: Balances are high
    for their limits}`. Or one each for `high`, `low` and `missing` values."""

    @model_validator(mode="after")
    def _gives_each_feature_one_code(self) -> Self:
        codes: dict[str, str] = {}
        for code, reason in self.codes.items():
            for name in reason.features:
                if codes.setdefault(name, code) != code:
                    raise ValueError(f'"{name}" is under both {codes[name]} and {code}')
        return self


class DecisionRule(Section):
    name: Code
    """What `scores.rule` calls it."""
    when: str | None = None
    """A Spark SQL condition on the record. One that is null does not hold."""
    column: Name | None = None
    """With `in`: the column to look up."""
    in_: str | None = Field(None, alias="in")
    """A file, a Delta table or a catalog name that lists values of that column."""
    flag: bool
    """`true` flags the record, and `false` clears it."""
    code: Code | None = None
    """Its reason's code; by default its name."""
    wording: str | None = None
    """Its reason's sentence; by default its name, in words."""

    @property
    def uses(self) -> set[str]:
        """Return the words that may name the columns which it reads."""
        return names_in(self.when or "") | {*filter(None, [self.column])}

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if bool(self.column) != bool(self.in_) or not (self.when or self.column):
            raise ValueError("give `when`, or `column` with `in`, or all three")
        return self


class PointScale(Section):
    points: float = 600
    """The points at `odds`."""
    odds: float = Field(50, gt=0)
    """Of a favourable outcome, to one."""
    double: float = Field(20, gt=0)
    """So many more points double those odds."""
    range: tuple[float, float] | None = None
    """The fewest and the most points that anyone gets, as in `[300, 850]`."""

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must rise, such as [300, 850]")
        return self


class Decision(Section):
    threshold: Share | None = None
    """Flags a record when its probability is at least this."""
    precision: Share | None = None
    """Flags a record when its probability is at least the lowest that gives this precision on
    held-out training rows."""
    flag_rate: Share | None = None
    """Flags a record when its probability is among this share of the highest, on held-out training
    rows."""
    z_score: float | None = Field(None, gt=0)
    """Flags a record when its `anomaly_score` is so far above the median: 0.6745 (error - median)
    / MAD, both fixed from legitimate training rows."""
    as_fitted: bool = False
    """Flags a record when its library's own `predict` would, before calibration. After rebalancing
    that flags far more."""
    by_cost: bool = False
    """Flags a record when that is the cheaper choice. With `miss_cost`: from a probability of
    `review_cost / (review_cost + miss_cost)`. Without: from an expected loss of `review_cost`, an
    empty amount counting as the median."""
    review_cost: float | None = Field(None, gt=0)
    """What a flag costs. Under any cut-off it gives the metric `total_cost`."""
    miss_cost: float | None = Field(None, gt=0)
    """What a missed case costs. Without it, that is the amount."""
    rules: tuple[DecisionRule, ...] = ()
    """[Rules](decisions.md#rules) that decide before the model. The first that holds decides."""
    scale: PointScale | None = None
    """Gives `scores` its [points](decisions.md#points-and-grades)."""
    grades: dict[str, ShareOrAll] = {}
    """Each grade's highest probability, as in `{A: 0.01, B: 0.1, C: 1}`."""

    @property
    def cutoffs(self) -> list[str]:
        """Name the ways of setting the cut-off that are given."""
        names = "threshold", "precision", "flag_rate", "z_score", "as_fitted", "by_cost"
        return [name for name in names if getattr(self, name)]

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if len(self.cutoffs) > 1:
            raise ValueError(f"give only one of {' and '.join(self.cutoffs)}")
        if (self.by_cost or self.miss_cost) and not self.review_cost:
            raise ValueError("by_cost and miss_cost need review_cost")
        names = [rule.name for rule in self.rules]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f'two rules are called "{repeated[0]}"')
        limits = self.grades.values()
        if self.grades and (max(limits) != 1 or len(set(limits)) < len(limits)):
            raise ValueError("each grade needs a limit of its own, and the worst one's must be 1")
        return self
