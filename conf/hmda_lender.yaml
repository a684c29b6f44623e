# A lender's own HMDA register, as it is filed, from 2018 on (docs/fair-lending.md).
# The label is the lender's decision: a model of it predicts denial, not default.
kind: denial
key: uli
source:
  format: hmda_lender  # declares the register's own columns: see formats/hmda_lender.yaml

label:
  column: action_taken
  adverse: 3                # denied
  favourable: [1, 2]        # originated, or approved but not accepted
  unknown: [4, 5, 6, 7, 8]  # withdrawn, incomplete, purchased, or a preapproval

columns:
  credit_score:
    about: The lower of the applicants' scores.
    sql: least(applicant_credit_score, co_applicant_credit_score)
  loan_to_income: {sql: "if(income > 0, loan_amount / (1000 * income), NULL)"}

# Only these. Prices, denial reasons, the purchaser, the underwriting system's result and the dates
# give the decision away, even by being missing. Places and loan officers stand in for race.
features:
  - credit_score
  - debt_to_income
  - combined_loan_to_value_ratio
  - loan_amount
  - income
  - loan_to_income
  - property_value
  - loan_term
  - loan_type
  - loan_purpose
  - lien_status
  - occupancy_type
  - construction_method
  - total_units
  - open_end_line_of_credit
  - business_or_commercial_purpose

protected:  # each with its reference group
  derived_race: White
  derived_ethnicity: Not Hispanic or Latino
  derived_sex: Male
  applicant_age_above_62: "No"

audit:
  controls: [credit_score, debt_to_income, combined_loan_to_value_ratio, loan_type, loan_purpose,
    lien_status, occupancy_type]
  pricing: {column: rate_spread}
