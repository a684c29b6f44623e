"""Each method's settings, under its library's own names."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from .section import Name, OneOrMany, Section, ShareOrAll


class BoostingParams(Section):
    """Those that would change what XGBoost's output means are not offered."""

    n_estimators: int = Field(2000, ge=1)
    early_stopping_rounds: int = Field(100, ge=0)
    folds: int | None = Field(None, ge=0, le=20)
    learning_rate: ShareOrAll = 0.03
    max_depth: int | None = Field(None, ge=0)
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
    monotone: dict[Name, Literal["rising", "falling"]] = {}


class LogisticParams(Section):
    C: float = Field(1, gt=0)


class SvmParams(Section):
    kernel: Literal["linear", "poly", "rbf"] = "rbf"
    C: float = Field(1, gt=0)
    gamma: float | None = Field(None, gt=0)
    degree: int = Field(3, ge=1, le=10)
    coef0: float = 0


class TreeParams(Section):
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: int | None = Field(5, ge=1)
    min_samples_leaf: int = Field(20, ge=1)


class ForestParams(Section):
    n_estimators: int = Field(100, ge=1)
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: int | None = Field(None, ge=1)
    min_samples_leaf: int = Field(20, ge=1)
    max_features: Literal["sqrt", "log2"] | ShareOrAll = "sqrt"


class AdaBoostParams(Section):
    n_estimators: int = Field(40, ge=1)
    learning_rate: float = Field(0.5, gt=0)
    criterion: Literal["gini", "entropy"] = "entropy"
    max_depth: int = Field(1, ge=1)


Layers = Annotated[tuple[PositiveInt, ...], OneOrMany]


class LayerParams(Section):
    layers: Layers = (32, 16)
    activation: Literal["relu", "elu"] = "relu"
    epochs: int = Field(40, ge=1)
    patience: int = Field(5, ge=0)
    batch_size: int = Field(256, ge=1)
    learning_rate: ShareOrAll = 0.001
    log_dir: str | None = None


class NetworkParams(LayerParams):
    loss: Literal[
        "cross_entropy", "focal", "asymmetric", "cross_entropy_by_amount", "focal_by_amount"
    ] = "cross_entropy"
    gamma: float = Field(2, ge=0)
    miss_weight: float = Field(4, gt=0)
    weighting: Literal["log", "min_max"] = "log"


class AutoencoderParams(LayerParams):
    """`layers` lead down to the narrowest, and are mirrored on the way back."""

    layers: Layers = Field((16, 8, 4, 2), min_length=1)
    activation: Literal["relu", "elu"] = "elu"
    epochs: int = Field(100, ge=1)
    patience: int = Field(10, ge=0)
    batch_size: int = Field(512, ge=1)


MODEL_PARAMS: dict[str, type[Section]] = {
    "xgboost": BoostingParams,
    "logistic_regression": LogisticParams,
    "decision_tree": TreeParams,
    "random_forest": ForestParams,
    "adaboost": AdaBoostParams,
    "svm": SvmParams,
    "neural_network": NetworkParams,
    "autoencoder": AutoencoderParams,
}
