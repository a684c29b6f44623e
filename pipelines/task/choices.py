"""Lists the models and mitigations that a task can name. To add one, add a module and a line."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from . import mitigation_params as mitigations
from . import model_params as models

TRAIN = f"{__name__.rsplit('.', 2)[0]}.train"


@dataclass(frozen=True)
class Choice:
    """A method whose module is imported on first use, since most jobs need no training library."""

    function: str  # as `module:name`, under pipelines/train
    settings: Any = None  # the class of its `params`; by default `Params` in that module

    @property
    def fit(self) -> Callable[..., Any]:
        return resolve_name(f"{TRAIN}.{self.function}")

    @property
    def params(self) -> Any:
        return self.settings or resolve_name(f"{TRAIN}.{self.function.split(':')[0]}:Params")


MODELS = {
    "xgboost": Choice("methods.boosting:fit", models.BoostingParams),
    "scorecard": Choice("methods.scorecard:fit", models.ScorecardParams),
    "logistic_regression": Choice("methods.linear:fit_logistic", models.LogisticParams),
    "decision_tree": Choice("methods.trees:fit_tree", models.TreeParams),
    "random_forest": Choice("methods.trees:fit_forest", models.ForestParams),
    "adaboost": Choice("methods.trees:fit_adaboost", models.AdaBoostParams),
    "svm": Choice("methods.linear:fit_svm", models.SvmParams),
    "neural_network": Choice("methods.networks:fit_classifier", models.NetworkParams),
    "autoencoder": Choice("methods.networks:fit_autoencoder", models.AutoencoderParams),
}
MITIGATIONS = {
    "none": Choice("", mitigations.MitigationParams),
    "reweighing": Choice("mitigations.inputs:reweighing", mitigations.MitigationParams),
    "lfr": Choice("mitigations.inputs:fair_representation", mitigations.LfrParams),
    "disparate_impact_remover": Choice("mitigations.inputs:repaired", mitigations.RepairParams),
    "exponentiated_gradient": Choice(
        "mitigations.reductions:exponentiated_gradient", mitigations.GradientParams
    ),
    "grid_search": Choice("mitigations.reductions:grid_search", mitigations.GridParams),
    "gerryfair": Choice("mitigations.gerryfair:fit", mitigations.GerryFairParams),
    "prejudice_remover": Choice("mitigations.prejudice:fit", mitigations.PrejudiceParams),
    "adversarial_debiasing": Choice("mitigations.adversary:fit", mitigations.AdversaryParams),
    "fair_boosting": Choice("mitigations.fair_boosting:fit", mitigations.FairBoostingParams),
    "equalized_odds": Choice("mitigations.thresholds:equalized_odds", mitigations.AfterParams),
    "calibrated_equalized_odds": Choice(
        "mitigations.thresholds:calibrated_equalized_odds", mitigations.CalibratedOddsParams
    ),
    "reject_option": Choice("mitigations.thresholds:reject_option", mitigations.RejectOptionParams),
    "hybrid": Choice("mitigations.reductions:hybrid", mitigations.HybridParams),
}
