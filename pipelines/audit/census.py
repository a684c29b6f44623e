"""Loads the Census tables from which race and ethnicity are estimated."""

from functools import cache
from typing import Any

import numpy as np
from pyarrow import parquet

from ...udfs.arrow import pc
from ...udfs.estimated_race import GROUPS, ZIP_CODES, Census
from ...udfs.policy import ValueList
from ..task.load import CONF

UNLISTED = "ALL OTHER NAMES"
PUERTO_RICO = 600, 999  # its ZIP codes


@cache
def load_census() -> Census:
    names = parquet.read_table(CONF / "census" / "surnames_2010.parquet")
    is_rest = pc.equal(names["surname"], UNLISTED).to_numpy()
    shares = np.column_stack([names[group] for group in GROUPS]) / 10_000
    return Census(
        ValueList(names["surname"].filter(~is_rest).combine_chunks()),
        np.vstack([shares[~is_rest], shares[is_rest], np.zeros(len(GROUPS))]),
        shares_by_zip(parquet.read_table(CONF / "census" / "zip_adults_2020.parquet").to_pandas()),
    )


def shares_by_zip(adults: Any) -> np.ndarray:
    """Return, for each ZIP code and group, its share of the nation's adults of that group."""
    adults = adults[~adults["zip"].between(*PUERTO_RICO)]
    # Whoever gave one race and "some other race" counts as of that one.
    also = {
        "white": adults["nh_white_other"],
        "black": adults["nh_black_other"],
        "native": adults["nh_aian_other"],
        "asian_pacific": adults[["nh_api_other", "nh_asian_hpi", "nh_asian_hpi_other"]].sum(axis=1),
    }
    counts = {
        "white": adults["nh_white_alone"] + also["white"],
        "black": adults["nh_black_alone"] + also["black"],
        "native": adults["nh_aian_alone"] + also["native"],
        "asian_pacific": adults["nh_api_alone"] + also["asian_pacific"],
        "multiracial": adults["nh_mult_total"] - sum(also.values()),
    }
    total: Any = sum(counts.values())
    for group, count in counts.items():
        counts[group] = count + adults["nh_other_alone"] * (count / total).fillna(1 / len(counts))
    counts["hispanic"] = adults["hispanic_total"]
    shares = np.zeros((ZIP_CODES, len(GROUPS)))
    shares[adults["zip"]] = np.column_stack([counts[g] / counts[g].sum() for g in GROUPS])
    return shares
