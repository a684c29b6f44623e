"""Applies the one HMDA cleaning rule that spans several columns."""

import pyarrow as pa

from ..arrow import pc

CENSUS_FIGURES = (
    *("tract_population", "tract_minority_population_percent", "tract_to_msa_income_percentage"),
    *("ffiec_msa_md_median_family_income", "tract_owner_occupied_units"),
    *("tract_one_to_four_family_homes", "tract_median_age_of_housing_units"),
)


def without_unknown_tracts(values: dict[str, pa.Array]) -> dict[tuple[str, str], int]:
    """Make missing, in place, the zeros that HMDA publishes for an unknown tract's figures.

    Returns how many cells of each column were changed.
    """
    figures = [
        name for name in CENSUS_FIGURES if name in values and values[name].type == pa.float64()
    ]
    if "tract_population" not in figures or "census_tract" not in values:
        return {}
    is_unknown = pc.or_kleene(
        values["census_tract"].is_null(), pc.equal(values["tract_population"], 0)
    )
    changes = {}
    for name in figures:
        is_filler = pc.fill_null(pc.and_(is_unknown, pc.equal(values[name], 0)), False)
        values[name] = pc.if_else(is_filler, None, values[name])
        changes[name, "0 of an unknown tract read as missing"] = is_filler.true_count
    return changes
