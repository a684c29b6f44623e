"""Defines each model's settings, under the names that its library uses."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt

from .section import Directions, Name, OneOrMany, Section, ShareOrAll, Texts


class ModelParams(Section):
    """The base of every model's settings. Its class variables say what input the model needs."""

    needs_dense: ClassVar[bool] = True  # no missing values and no categories
    needs_scaling: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = True  # if false, it is fitted on the rows that are not adverse

    @property
    def most_rows(self) -> int | None:
        """Return the cap on the rows to fit on, or None if there is no cap."""
        return None


class BoostingParams(ModelParams):
    """XGBoost's settings, except those that would change what its output means."""

    needs_dense = False
    n_estimators: int = Field(2000, ge=1)
    early_stopping_rounds: int = Field(100, ge=0)
    """0 turns it off"""
    folds: int | None = Field(None, ge=0, le=20)
    """[by size](models.md#xgboost)"""
    learning_rate: ShareOrAll = 0.03
    max_depth: int | None = Field(None, ge=0)
    """[found](models.md#xgboost)"""
    max_leaves: int = Field(0, ge=0)
    grow_policy: Literal["depthwise", "lossguide"] = "depthwise"
    min_child_weight: float = Field(1, ge=0)
    subsample: ShareOrAll = 0.8
    colsample_bytree: ShareOrAll = 1
    colsample_bylevel: ShareOrAll = 1
    colsample_bynode: ShareOrAll = 0.3
    gamma: float = Field(0, ge=0)
    reg_alpha: float = Field(0, ge=0)
    reg_lambda: float = Field(10, ge=0)
    max_delta_step: float = Field(0, ge=0)
    max_bin: int = Field(255, ge=2)
    max_cat_to_onehot: int = Field(256, ge=1)
    max_cat_threshold: int = Field(8, ge=1)
    monotone: Directions = {}
    """over those of [`features`](#features)"""


class ScorecardParams(ModelParams):
    needs_dense = False
    max_bins: int = Field(8, ge=2, le=20)
    min_bin_share: float = Field(0.05, gt=0, le=0.5)
    max_features: int = Field(40, ge=1, le=200)
    bins: dict[Name, tuple[float, ...] | tuple[Texts, ...]] = {}
    """[set by hand](scorecards.md#bins-by-hand)"""
    monotone: Directions = {}
    """as for `xgboost`"""


class LogisticParams(ModelParams):
    needs_scaling = True
    C: float = Field(1, gt=0)


class SvmParams(ModelParams):
    needs_scaling = True
    kernel: Literal["linear", "poly", "rbf"] = "rbf"
    C: float = Field(1, gt=0)
    gamma: float | None = Field(None, gt=0)
    """from the variance"""
    degree: int = Field(3, ge=1, le=10)
    coef0: float = 0

    @property
    def most_rows(self) -> int | None:
        """Cap a kernel SVM, whose fitting time grows with at least the square of its rows."""
        return None if self.kernel == "linear" else 10_000


class TreeParams(ModelParams):
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: int | None = Field(5, ge=1)
    min_samples_leaf: int = Field(20, ge=1)


class ForestParams(ModelParams):
    n_estimators: int = Field(100, ge=1)
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: int | None = Field(None, ge=1)
    min_samples_leaf: int = Field(20, ge=1)
    max_features: Literal["sqrt", "log2"] | ShareOrAll = "sqrt"


class AdaBoostParams(ModelParams):
    n_estimators: int = Field(40, ge=1)
    learning_rate: float = Field(0.5, gt=0)
    criterion: Literal["gini", "entropy"] = "entropy"
    max_depth: int = Field(1, ge=1)


Layers = Annotated[tuple[PositiveInt, ...], OneOrMany]


class LayerParams(ModelParams):
    needs_scaling = True
    layers: Layers = (32, 16)
    activation: Literal["relu", "elu"] = "relu"
    epochs: int = Field(40, ge=1)
    patience: int = Field(5, ge=0)
    """0 turns early stopping off"""
    batch_size: int = Field(256, ge=1)
    learning_rate: ShareOrAll = 0.001
    log_dir: str | None = None
    """for TensorBoard"""


class NetworkParams(LayerParams):
    loss: Literal[
        "cross_entropy", "focal", "asymmetric", "cross_entropy_by_amount", "focal_by_amount"
    ] = "cross_entropy"
    gamma: float = Field(2, ge=0)
    miss_weight: float = Field(4, gt=0)
    weighting: Literal["log", "min_max"] = "log"


class AutoencoderParams(LayerParams):
    needs_labels = False
    layers: Layers = Field((16, 8, 4, 2), min_length=1)
    """mirrored on the way out"""
    activation: Literal["relu", "elu"] = "elu"
    epochs: int = Field(100, ge=1)
    patience: int = Field(10, ge=0)
    batch_size: int = Field(512, ge=1)
