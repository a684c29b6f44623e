"""Defines each mitigation's settings, and what it needs of the rest of the recipe."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from .model_params import Layers
from .section import Section, Share, ShareOrAll

Parity = Literal["demographic_parity", "equalized_odds", "equal_opportunity"]


class MitigationParams(Section):
    stage: ClassVar[Literal["before", "during", "after", "hybrid"]] = "before"
    needs_group: ClassVar[bool] = False  # reads the group when scoring, not only when fitting
    needs_dense: ClassVar[bool] = False
    has_own_model: ClassVar[bool] = False


class LfrParams(MitigationParams):
    needs_dense = True
    k: int = Field(5, ge=2, le=50)
    Ax: float = Field(0.01, ge=0)
    Ay: float = Field(1, ge=0)
    Az: float = Field(1, ge=0)
    maxfun: int = Field(5000, ge=1)


class RepairParams(MitigationParams):
    needs_group = True
    repair_level: ShareOrAll = 1


class GradientParams(MitigationParams):
    stage = "during"
    constraint: Parity = "demographic_parity"
    difference_bound: Share = 0.01
    max_iter: int = Field(10, ge=1)


class HybridParams(RepairParams, GradientParams):
    stage = "hybrid"


class GridParams(MitigationParams):
    stage = "during"
    constraint: Parity = "demographic_parity"
    constraint_weight: Share = 0.5
    grid_size: int = Field(11, ge=2)


class OwnModelParams(MitigationParams):
    stage, needs_dense, has_own_model = "during", True, True


class GerryFairParams(OwnModelParams):
    C: float = Field(10, gt=0)
    gamma: Share = 0.001
    max_iters: int = Field(30, ge=2)


class PrejudiceParams(OwnModelParams):
    needs_group = True
    eta: float = Field(25, ge=0)
    C: float = Field(1, gt=0)


class AdversaryParams(OwnModelParams):
    constraint: Literal["demographic_parity", "equalized_odds"] = "demographic_parity"
    alpha: float = Field(0.5, ge=0)
    layers: Layers = (32,)
    steps: int = Field(500, ge=10)
    batch_size: int = Field(512, ge=1)
    learning_rate: ShareOrAll = 0.003


class FairBoostingParams(MitigationParams):
    stage = "during"
    min_disparate_impact: ShareOrAll | None = None
    max_auc_loss: Share | None = None
    """0.008 unless one of the three is given"""
    strength: float | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if len(self.model_dump(exclude_none=True)) > 1:
            raise ValueError("give only one of min_disparate_impact, max_auc_loss and strength")
        return self


class AfterParams(MitigationParams):
    stage, needs_group = "after", True


class CalibratedOddsParams(AfterParams):
    cost_constraint: Literal["fnr", "fpr", "weighted"] = "weighted"
    """or fnr, fpr, where positive means favourable"""


class RejectOptionParams(AfterParams):
    constraint: Parity = "demographic_parity"
    difference_bound: Share = 0.02
