"""A new model takes one module and one line."""

from recipes import FRAME, fitted
from tables import saved

from nightscore.pipelines.task.choices import MODELS, Choice
from nightscore.pipelines.train import methods

MODULE = """
from sklearn.linear_model import RidgeClassifier

from ....udfs.models.linear import Linear
from ...task.model_params import ModelParams
from .method import Learned


class Params(ModelParams):
    needs_scaling = True
    alpha: float = 1


def fit(problem, params):
    ridge = RidgeClassifier(params.alpha).fit(problem.fit.values, problem.fit.label)
    return Learned(Linear(ridge.coef_.reshape(1, -1), ridge.intercept_), ridge.decision_function)
"""


def test_a_new_model_is_fitted_with_its_own_settings(tmp_path, monkeypatch):
    saved(MODULE, tmp_path / "ridge.py")
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    monkeypatch.setitem(MODELS, "ridge", Choice("methods.ridge:fit"))
    loose, tight = (
        abs(
            fitted(FRAME, "model=ridge", f"model.params.alpha={alpha}")[0].scorer.model.weights
        ).sum()
        for alpha in (1, 10_000)
    )
    assert tight < loose / 2
