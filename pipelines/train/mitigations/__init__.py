"""The choices of `mitigation.name`. Each one's settings are in `task/mitigation_params.py`."""

from collections.abc import Callable

from ..methods.method import Learned
from . import adversary, fair_boosting, gerryfair, inputs, prejudice, reductions, thresholds
from .plain import Plain

MITIGATIONS: dict[str, Callable[[Plain], Learned]] = {
    "reweighing": inputs.reweighing,
    "lfr": inputs.fair_representation,
    "disparate_impact_remover": inputs.repaired,
    "exponentiated_gradient": reductions.exponentiated_gradient,
    "grid_search": reductions.grid_search,
    "gerryfair": gerryfair.fit,
    "prejudice_remover": prejudice.fit,
    "adversarial_debiasing": adversary.fit,
    "fair_boosting": fair_boosting.fit,
    "equalized_odds": thresholds.equalized_odds,
    "calibrated_equalized_odds": thresholds.calibrated_equalized_odds,
    "reject_option": thresholds.reject_option,
    "hybrid": reductions.hybrid,
}
