"""Tells HMDA's layouts apart. conf/formats/hmda.yaml gives the one schema that they all become."""

import re

from ...udfs.errors import UnreadableFile
from ...udfs.names import NameIndex
from ...udfs.reading.source import Layout
from .layout import TopRow, headerless_layout, widest_row


def _slots(name: str, count: int = 5) -> list[str]:
    return [f"{name}_{slot}" for slot in range(1, count + 1)]


MODIFIED_LAR = (
    *("activity_year", "lei", "loan_type", "loan_purpose", "preapproval", "construction_method"),
    *("occupancy_type", "loan_amount", "action_taken", "state_code", "county_code", "census_tract"),
    *(*_slots("applicant_ethnicity"), *_slots("co_applicant_ethnicity")),
    *("applicant_ethnicity_observed", "co_applicant_ethnicity_observed"),
    *(*_slots("applicant_race"), *_slots("co_applicant_race")),
    *("applicant_race_observed", "co_applicant_race_observed"),
    *("applicant_sex", "co_applicant_sex", "applicant_sex_observed", "co_applicant_sex_observed"),
    *("applicant_age", "applicant_age_above_62", "co_applicant_age", "co_applicant_age_above_62"),
    *("income", "purchaser_type", "rate_spread", "hoepa_status", "lien_status"),
    *("applicant_credit_scoring_model", "co_applicant_credit_scoring_model"),
    *_slots("denial_reason", 4),
    *("total_loan_costs", "total_points_and_fees", "origination_charges", "discount_points"),
    *("lender_credits", "interest_rate", "prepayment_penalty_term", "debt_to_income_ratio"),
    *("combined_loan_to_value_ratio", "loan_term", "intro_rate_period", "balloon_payment"),
    *("interest_only_payment", "negative_amortization", "other_non_amortizing_features"),
    *("property_value", "manufactured_home_secured_property_type"),
    *("manufactured_home_land_property_interest", "total_units", "multifamily_affordable_units"),
    *("submission_of_application", "initially_payable_to_institution", *_slots("aus")),
    *("reverse_mortgage", "open_end_line_of_credit", "business_or_commercial_purpose"),
)
_LEGACY = (
    "has the legacy HMDA layout of 2007 to 2017, whose amounts and codes mean other things. "
    "Nightscore reads HMDA from 2018 on."
)


def recognise(layout: Layout, top: list[TopRow]) -> Layout:
    """Return the layout of a HMDA file, given the one detected in it and its first rows."""
    names = NameIndex(layout.names)
    if names.find("lei"):
        return layout
    if names.find("respondent_id", "agency_code", "as_of_year"):
        raise UnreadableFile(_LEGACY)
    if names.find("action_taken", "loan_type") or not top:
        return layout
    cells = widest_row(top).cells
    if len(cells) == len(MODIFIED_LAR) and re.fullmatch(r"\w{20}", cells[1]):
        return headerless_layout(top, MODIFIED_LAR, layout.encoding)
    if any(re.fullmatch(r"200[7-9]|201[0-7]", cell) for cell in cells[:1]):
        raise UnreadableFile(_LEGACY)
    raise UnreadableFile(
        "is in no HMDA layout: it has neither a header nor the modified LAR's 85 fields."
    )
