"""Tells HMDA's layouts apart. conf/formats/hmda.yaml gives the one schema that they all become."""

import re
from dataclasses import replace

from ...udfs.errors import UnreadableFile
from ...udfs.names import NameIndex
from ...udfs.reading.source import Layout
from .layout import TopRow, headerless_layout, padding_of, widest_row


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
FILED_LAR = (
    *("record_identifier", "lei", "uli", "application_date", "loan_type", "loan_purpose"),
    *("preapproval", "construction_method", "occupancy_type", "loan_amount", "action_taken"),
    *("action_taken_date", "street", "city", "state_code", "zip_code", "county_code"),
    "census_tract",
    *(*_slots("applicant_ethnicity"), "applicant_ethnicity_free_text"),
    *(*_slots("co_applicant_ethnicity"), "co_applicant_ethnicity_free_text"),
    *("applicant_ethnicity_observed", "co_applicant_ethnicity_observed"),
    *(*_slots("applicant_race"), *_slots("applicant_race_free_text", 3)),
    *(*_slots("co_applicant_race"), *_slots("co_applicant_race_free_text", 3)),
    *("applicant_race_observed", "co_applicant_race_observed"),
    *("applicant_sex", "co_applicant_sex", "applicant_sex_observed", "co_applicant_sex_observed"),
    *("applicant_exact_age", "co_applicant_exact_age", "income", "purchaser_type", "rate_spread"),
    *("hoepa_status", "lien_status", "applicant_credit_score", "co_applicant_credit_score"),
    *("applicant_credit_score_type", "applicant_credit_score_free_text"),
    *("co_applicant_credit_score_type", "co_applicant_credit_score_free_text"),
    *(*_slots("denial_reason", 4), "denial_reason_free_text"),
    *("total_loan_costs", "total_points_and_fees", "origination_charges", "discount_points"),
    *("lender_credits", "interest_rate", "prepayment_penalty_term", "debt_to_income"),
    *("combined_loan_to_value_ratio", "loan_term", "intro_rate_period", "balloon_payment"),
    *("interest_only_payment", "negative_amortization", "other_nonamortizing_features"),
    *("property_value", "manufactured_home_secured_property_type"),
    *("manufactured_home_land_property_interest", "exact_units", "affordable_units"),
    *("submission_of_application", "initially_payable_to_institution", "nmlsr_id"),
    *(*_slots("aus"), "aus_free_text", *_slots("aus_result"), "aus_result_free_text"),
    *("reverse_mortgage", "open_end_line_of_credit", "business_or_commercial_purpose"),
)
TRANSMITTAL_FIELDS, YEAR, RECORD_COUNT = 15, 2, 12  # the last two are positions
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
    if _transmittal(top):
        raise UnreadableFile("is a register as a lender files it. The task hmda_lender reads it.")
    cells = widest_row(top).cells
    if len(cells) == len(MODIFIED_LAR) and re.fullmatch(r"\w{20}", cells[1]):
        return headerless_layout(top, MODIFIED_LAR, layout.encoding)
    if any(re.fullmatch(r"200[7-9]|201[0-7]", cell) for cell in cells[:1]):
        raise UnreadableFile(_LEGACY)
    raise UnreadableFile(
        "is in no HMDA layout: it has neither a header nor the modified LAR's 85 fields."
    )


def as_filed(top: list[TopRow], encoding: str) -> tuple[Layout, str]:
    """Return the layout of a register as it is filed, and its year."""
    if not (sheet := _transmittal(top)):
        raise UnreadableFile(
            "does not start with a transmittal line of 15 fields, as a register filed from 2018 on "
            "does. The task hmda reads the public files."
        )
    if not sheet.cells[RECORD_COUNT].isdecimal():
        raise UnreadableFile("has no count of records in field 13 of its transmittal line.")
    records = [row for row in top if row.separator == sheet.separator and row.end > sheet.end]
    padding = padding_of(records, len(FILED_LAR))
    layout = Layout("delimited", FILED_LAR, sheet.separator, encoding, sheet.end, padding)
    return replace(layout, stated_rows=int(sheet.cells[RECORD_COUNT])), sheet.cells[YEAR]


def _transmittal(top: list[TopRow]) -> TopRow | None:
    for row in top:
        cells = row.cells
        is_as_wide = len(cells) >= TRANSMITTAL_FIELDS and not any(cells[TRANSMITTAL_FIELDS:])
        if is_as_wide and cells[0] == "1" and re.fullmatch(r"20\d\d", cells[YEAR]):
            return row
    return None
