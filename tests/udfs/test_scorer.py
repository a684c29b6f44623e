import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from nightscore.pipelines.engine.cluster import zipped_udfs
from nightscore.udfs.decisions import Calibration, Cutoff
from nightscore.udfs.encoding import Feature
from nightscore.udfs.models.forest import Forest
from nightscore.udfs.scorer import Scorer
from nightscore.udfs.scorer_format import scorer_from_bytes, scorer_to_bytes


@pytest.fixture
def scorer():
    """A stump whose log-odds are 0 for an income that is missing or below 10, or else ln 3."""
    stump = Forest(
        base=0.0,
        roots=np.array([0]),
        left=np.array([1, -1, -1]),
        right=np.array([2, -1, -1]),
        feature=np.array([1, 0, 0]),
        threshold=np.array([10, 0, 0], np.float32),
        missing_left=np.array([True, False, False]),
        is_categorical=np.zeros(3, bool),
        category_starts=np.zeros(4, int),
        categories=np.empty(0, int),
        leaf_value=np.array([0, 0, np.log(3)], np.float32),
        cover=np.array([4, 3, 1], np.float32),
    )
    features = Feature("purpose", "string", ("car", "home")), Feature("income", "double")
    return Scorer(features, (), stump, Calibration(), Cutoff(0.75))


RECORDS = pd.DataFrame({"income": [9.99, 10, None], "purpose": ["car", None, "boat"]})


def test_a_hand_worked_case_survives_storage(scorer):
    scores = scorer_from_bytes(scorer_to_bytes(scorer)).score(RECORDS)
    assert scores.probability.tolist() == pytest.approx([0.5, 0.75, 0.5])
    assert scores.flag.tolist() == [0, 1, 0]


def test_the_stored_form_holds_only_plain_arrays(scorer):
    with np.load(io.BytesIO(scorer_to_bytes(scorer)), allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} <= set("biuf")


def test_categories_match_in_any_case_and_unseen_ones_are_missing():
    purpose = Feature("purpose", "string", ("car", "home"))
    codes = purpose.encode(pd.Series(["HOME", "\uff43ar", "boat", None]))
    np.testing.assert_array_equal(codes, [1, 0, np.nan, np.nan])


def test_the_shipped_zip_scores_with_no_installed_copy_and_no_home(scorer, tmp_path):
    (tmp_path / "scorer").write_bytes(scorer_to_bytes(scorer))
    script = """
import pandas
from nightscore.udfs import scorer_format
scorer = scorer_format.scorer_from_bytes(open("scorer", "rb").read())
scores = scorer.score(pandas.DataFrame({"income": [11], "purpose": "a"}))
print(".zip" in scorer_format.__file__, *scores.flag)
"""
    environment = {**os.environ, "PYTHONPATH": str(zipped_udfs()), "HOME": os.devnull}
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment)
    assert output.split() == [b"True", b"1"]


def test_numeric_categories_match_by_value():
    branch = Feature("branch", "string", ("05", "1", "12.50", "01"))
    codes = branch.encode(pd.Series(["5", "5.0", "005", "12.5", "1", "01", "50", "1,000"]))
    np.testing.assert_array_equal(codes, [0, 0, 0, 2, 1, 3, np.nan, np.nan])
