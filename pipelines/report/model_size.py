"""Says how large a model is, in the terms of its kind."""

from ...udfs.models.ensemble import Ensemble, Model
from ...udfs.models.forest import Forest
from ...udfs.models.forest_plan import depth
from ...udfs.models.kernel_machine import KernelMachine
from ...udfs.models.linear import Linear
from ...udfs.models.network import Autoencoder, Network
from ...udfs.models.scorecard import Scorecard


def model_size(model: Model) -> str:
    match model:
        case Forest():
            return f"{len(model.roots):,} trees (rounds), of depth up to {depth(model)}"
        case Scorecard():
            bins = sum(len(part.effects) for part in model.characteristics)
            return f"{bins:,} bins of {len(model.characteristics):,} features"
        case Linear():
            return f"{model.weights.size:,} weights"
        case KernelMachine():
            return f"{len(model.support_vectors):,} support vectors"
        case Network():
            weights = sum(layer.weights.size for layer in model.layers)
            return f"{weights:,} weights in {len(model.layers)} layers"
        case Autoencoder():
            return model_size(model.network)
        case Ensemble():
            return f"{len(model.members)} models, the first of {model_size(model.members[0])}"
